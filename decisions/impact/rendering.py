"""`--render`: adds each Application's objects to a preview's reply."""

from collections import defaultdict

from decisions.appset.findings import REPLICAS_NO_TARGET, no_target_finding
from decisions.base.errors import ArgoError, Unknown
from decisions.git.tree import Repositories
from decisions.impact.reply import PreviewReply, RenderedReply, UnknownRow
from decisions.impact.report import finding_row
from decisions.render.kustomize import Kustomize, NoReplicaTarget, NotRendered
from inventory.argocd.finding import Subject
from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import APPLICATION_SET, Object, object_name
from inventory.warnings import WarningCode
from inventory.wording import listed

NOT_RENDERED = WarningCode("not-rendered")


def with_manifests(reply: PreviewReply, instance: str, repositories: Repositories, argo: ArgoSettings) -> RenderedReply:
    """Gives a new reply that also has the rendered objects. It needs only the reply, which may be a server's."""
    manifests: dict[str, list[Object]] = {}
    errors = list(reply["errors"])
    left_out: dict[str, list[str]] = defaultdict(list)
    unknown: dict[tuple[str, str], list[str]] = defaultdict(list)
    without_target: dict[tuple[Subject, str], list[str]] = defaultdict(list)
    with Kustomize.session(repositories, argo) as kustomize:
        for application, origin in zip(reply["applications"], reply["generated"], strict=True):
            namespace, name = object_name(application)
            try:
                manifests[name] = kustomize.render(application)
            except NotRendered as why:
                left_out[str(why)].append(name)
            except Unknown as why:
                unknown[origin["appset"], str(why)].append(name)
            except ArgoError as error:
                errors.append(f"Application {name}: {error}")
                if isinstance(error, NoReplicaTarget):
                    without_target[Subject(APPLICATION_SET.kind, namespace, origin["appset"]), error.name].append(name)
    warnings = [NOT_RENDERED.warning(f"Not rendered: {listed(names)}; {why}.") for why, names in left_out.items()]
    unknown_rows: list[UnknownRow] = [
        {"appset": appset, "reason": f"{listed(names)} cannot be rendered: {reason}"}
        for (appset, reason), names in unknown.items()
    ]
    # What kustomize reports replaces what the live resources suggested.
    findings = [each for each in reply["findings"] if not without_target or each["code"] != REPLICAS_NO_TARGET]
    for (subject, target), names in without_target.items():
        findings.append(finding_row(instance, no_target_finding(subject, names, target, []).finding))
    return {
        **reply,
        "errors": errors,
        "unknown": [*reply["unknown"], *unknown_rows],
        "warnings": [*reply["warnings"], *warnings],
        "findings": findings,
        "manifests": manifests,
    }
