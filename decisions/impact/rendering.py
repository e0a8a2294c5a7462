"""`--render`: adds each Application's objects to a preview's reply."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from decisions.appset.findings.replicas import REPLICAS_NO_TARGET, no_target_finding, replicas_refusal
from decisions.base.errors import Unknown
from decisions.git.tree import Repositories
from decisions.impact.losses import data_among, kind_of_entry, name_of_entry
from decisions.impact.reply import ChangeRow, PreviewReply, RenderedReply, UnknownRow
from decisions.impact.report import finding_row, unjudged_warnings
from decisions.render.jobs import Rendered, RenderJob
from decisions.render.kustomize import NoReplicaTarget
from decisions.render.renderer import SourceRenderer
from inventory.argocd.application import sources_of
from inventory.argocd.finding import Subject
from inventory.argocd.settings import ArgoSettings
from inventory.argocd.sync_policy import prunes_automatically
from inventory.kube.objects import (
    APPLICATION,
    APPLICATION_SET,
    GroupKind,
    Object,
    ObjectName,
    dig,
    group_kind,
    object_name,
    text_at,
)
from inventory.secrets.concealer import Concealer
from inventory.warnings import WarningCode
from inventory.wording import listed

NOT_RENDERED = WarningCode("not-rendered")

# The resources of those Applications whose list can be trusted, hooks aside.
LiveResources = Mapping[ObjectName, list[Object]]


def _judged(
    change: ChangeRow,
    application: Object,
    rendered: list[Object],
    live: list[Object],
    data_kinds: Collection[GroupKind],
) -> ChangeRow:
    """Replaces what was assumed of an Application's next sync with what its rendered objects show."""
    default_namespace = text_at(application, "spec", "destination", "namespace")
    wanted = {
        (group_kind(obj), ObjectName(namespace, object_name(obj).name))
        for obj in rendered
        for namespace in (object_name(obj).namespace or default_namespace, "")
    }
    pruned = [each for each in live if (kind_of_entry(each), name_of_entry(each)) not in wanted]
    if not rendered and not dig(application, "spec", "syncPolicy", "automated", "allowEmpty"):
        pruned = []
    names = listed(f"{each['kind']} {name_of_entry(each)}" for each in pruned)
    note = f"Its next sync prunes {names}." if pruned else ""
    return {
        **change,
        "resources": len(pruned),
        "precious": data_among(pruned, data_kinds),
        "note": f"{change['note']} {note}".strip(),
        "may_prune": False,
        "may_lose_data": any(kind_of_entry(each) in (APPLICATION, APPLICATION_SET) for each in pruned),
    }


def with_manifests(
    reply: PreviewReply,
    instance: str,
    renderer: SourceRenderer,
    repositories: Repositories,
    argo: ArgoSettings,
    concealer: Concealer,
    live: LiveResources,
    data_kinds: Collection[GroupKind] = (),
) -> RenderedReply:
    """Gives a new reply with the rendered objects and what their sync prunes. The reply may be a server's."""
    manifests: dict[str, list[Object]] = {}
    errors = list(reply["errors"])
    left_out: list[str] = []
    unknown: dict[tuple[str, str], list[str]] = defaultdict(list)
    without_target: dict[tuple[Subject, str], list[str]] = defaultdict(list)
    outcomes = renderer.render_all(
        [RenderJob(each, repositories, argo, concealer=concealer) for each in reply["applications"]]
    )
    for application, origin, outcome in zip(reply["applications"], reply["generated"], outcomes, strict=True):
        namespace, name = object_name(application)
        if not sources_of(application):
            left_out.append(name)
        elif isinstance(outcome, Rendered):
            manifests[name] = outcome.objects
            errors += (f"Application {name}: {why}" for why in map(replicas_refusal, outcome.objects) if why)
        elif isinstance(outcome, Unknown):
            unknown[origin["appset"], str(outcome)].append(name)
        else:
            errors.append(f"Application {name}: {outcome}")
            if isinstance(outcome, NoReplicaTarget):
                without_target[Subject(APPLICATION_SET.kind, namespace, origin["appset"]), outcome.name].append(name)
    warnings = [NOT_RENDERED.warning(f"Not rendered: {listed(left_out)}; it has no source.")] if left_out else []
    unknown_rows: list[UnknownRow] = [
        {"appset": appset, "reason": f"{listed(names)} cannot be rendered: {reason}"}
        for (appset, reason), names in unknown.items()
    ]
    # What kustomize reports replaces what the live resources suggested.
    findings = [each for each in reply["findings"] if not without_target or each["code"] != REPLICAS_NO_TARGET]
    for (subject, target), names in without_target.items():
        findings.append(finding_row(instance, no_target_finding(subject, names, target, []).finding))
    applications, changes = {object_name(each): each for each in reply["applications"]}, []
    for change in reply["changes"]:
        key = ObjectName(change["app_namespace"], change["app"])
        is_known = change["action"] in ("update", "unchanged") and key.name in manifests and key in live
        if is_known and prunes_automatically(applications[key], argo):
            change = _judged(change, applications[key], manifests[key.name], live[key], data_kinds)
        changes.append(change)
    earlier = [each for each in reply["warnings"] if each not in unjudged_warnings(reply["changes"])]
    return {
        **reply,
        "changes": changes,
        "errors": list(dict.fromkeys(errors)),
        "unknown": [*reply["unknown"], *unknown_rows],
        "warnings": [*earlier, *warnings, *unjudged_warnings(changes)],
        "findings": findings,
        "manifests": manifests,
    }
