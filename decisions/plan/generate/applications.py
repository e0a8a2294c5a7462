"""Generates the ApplicationSets that a change reaches, with and without it, and lists what it does to Applications."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from decisions.appset.change import ApplicationChange
from decisions.appset.compare import Comparer, plain_differences
from decisions.appset.evaluate import Evaluation, evaluate, under_policy_of
from decisions.appset.findings.policy import SYNC_POLICY_IGNORED, policy_findings
from decisions.appset.generators.clusters import AMBIGUOUS_CLUSTER
from decisions.appset.generators.context import Environment
from decisions.appset.model import AppSet
from decisions.appset.policy import POLICY
from decisions.appset.reconcile import LiveState, Reconciler, Reconciliation, due_for_deletion
from decisions.base.errors import ArgoError, Unknown
from decisions.base.snapshot import LiveApplications
from decisions.forges.services import Services
from decisions.ocm.change import Redecision
from decisions.plan.generate.affected import AffectedAppSets, readers_of_placement
from decisions.plan.generate.grounding import Grounding
from decisions.plan.generate.mistakes import report_new_mistakes
from decisions.plan.generate.previews import report_previewed
from decisions.plan.generate.problems import UNKNOWN_FIELD, readers_of_config_maps, report_mistake, report_problems
from decisions.plan.generate.removal import owner_of, removal_of_appset
from decisions.plan.hub import HubChange
from decisions.plan.inputs.overlay import Overlay
from decisions.plan.judge.objects import ObjectKey
from decisions.plan.model import doubt
from decisions.plan.report import Report
from inventory.argocd.settings import PARAMS_CONFIG_MAP, ArgoSettings
from inventory.formats.documents import InputError
from inventory.kube.objects import APPLICATION, APPLICATION_SET, ObjectName, dig, object_name
from inventory.warnings import WarningCode
from inventory.wording import listed

ALREADY_DUE = WarningCode("already-due")
APPSET_FROZEN = WarningCode("appset-frozen")
MAY_BE_DELETED = WarningCode("may-be-deleted")
MISSING_FIELD = WarningCode("missing-field")
POLICY_IGNORED = WarningCode(SYNC_POLICY_IGNORED)
POLICY_NOT_READ = WarningCode("policy-not-read")


def application_changes(
    report: Report,
    before: Environment,
    after: Environment,
    hub: HubChange,
    given: Overlay,
    previewed: Collection[ObjectName],
    also: Collection[ObjectName],
    now: datetime,
) -> list[ApplicationChange]:
    """Lists what the change itself and the ApplicationSet controller do to Applications.

    `also` are reached in any case. Of `previewed`, all that the controller would do counts, not only what is new.
    """
    live, snapshot = report.present.live, after.snapshot
    # Without an instance, or the right to its clusters, a preview is of its own ApplicationSets alone.
    is_narrow = bool(previewed) and not (report.access.all_clusters and after.has_instance)
    report.require_readable(APPLICATION)
    if not previewed or (not is_narrow and any(key.group_kind != APPLICATION_SET for key in hub.objects)):
        report.require_readable(APPLICATION_SET)
    grounding, affected = Grounding(report, before, live), AffectedAppSets(before, after, live)
    if after.has_instance or not previewed:
        grounding.require_appsets(
            before.snapshot.changed(map(report.given.__getitem__, previewed)) if is_narrow else snapshot
        )
    others = (
        ()
        if is_narrow
        else (*affected.appsets(), *grounding.also_reached(snapshot), *readers_of_config_maps(report, given, snapshot))
    )
    reached = sorted({*previewed, *others, *also})
    stored = before.snapshot.of(APPLICATION_SET)
    removed = [name for name in reached if name in stored and name not in snapshot.of(APPLICATION_SET)]
    staying = [name for name in reached if name not in removed and (name not in previewed or report.sees_stored(name))]
    # A removal takes the apps that exist, whatever a service would say now.
    olds = evaluated(staying, before, None) | evaluated(removed, replace(before, services=Services()), None)
    alike = (affected.only_by_policy() & olds.keys()) - report.given.keys()
    fresh = evaluated([name for name in reached if name not in alike], after, report)
    news = dict(sorted((fresh | {name: under_policy_of(snapshot.argo, olds[name]) for name in alike}).items()))
    state = LiveState.load(live, reached, [*olds.values(), *news.values()])
    grounding.compare(olds, state)
    grounding.compare_tokens(news)
    earlier, later = ({name: side[name] for name in side if name not in previewed} for side in (olds, news))
    report_new_mistakes(report, earlier, later, after, live)
    report_problems(report, olds, news, previewed, snapshot, now)
    if previewed:
        report_previewed(report, [news[name] for name in previewed if name in news], after, now)

    changes = _direct_changes(hub, live)
    for name in removed:
        key, apps = ObjectKey(*APPLICATION_SET, *name), list(state.owned.get(name, {}).values())
        followers = removal_of_appset(stored[name], apps, snapshot, key in hub.in_foreground)
        changes += (replace(each, via=hub.parents.get(key, "")) for each in followers)
    vacated = {each.name for each in changes if each.action == "delete"} | due_for_deletion(news.values(), state)
    orphaned = {each.name for each in changes if each.action == "keep"}
    without = Reconciler(state, before.snapshot, due_for_deletion(olds.values(), state))
    with_change = Reconciler(state, snapshot, vacated, orphaned)
    released = vacated | orphaned
    for name, new in news.items():
        old, comparer = None if name in previewed else olds.get(name), Comparer(new.appset, snapshot.argo)
        is_same_controller = before.snapshot.argo == snapshot.argo or (
            name in alike and _updates_alike(olds[name], Comparer(new.appset, before.snapshot.argo), new, comparer)
        )
        only = _differing(old, new, released) if is_same_controller else None
        old_plan, new_plan = without.plan(old, only) if old else Reconciliation(), with_change.plan(new, only)
        if name in previewed:
            _report_previewed_failures(report, state, new, new_plan)
            changes += grounding.supported(list(new_plan.changes.values()))
            continue
        _report_failures(report, state, old, old_plan, new, new_plan)
        if not new.generation.unknown or new.generation.errors:
            changes += grounding.supported(_caused_by_change(report, old_plan, new_plan, new, snapshot.argo))
    for change in changes:
        _doubt_what_keeps(report, change, snapshot.argo)
    # A deletion overtakes whatever else was in store for that Application, and counts once.
    deleted = {each.name: each for each in reversed(changes) if each.action == "delete"}
    return grounding.with_finalizers(
        [each for each in changes if each.action == "create" or deleted.get(each.name, each) is each]
    )


def _doubt_what_keeps(report: Report, change: ApplicationChange, argo: ArgoSettings) -> None:
    """Doubts a change that is harmless only by a policy or a version that the controller may not have."""
    is_read = argo.params_known or POLICY in argo.params or not (report.before.imported or argo.params_are_hidden)
    if change.held_by_policy and not is_read:
        cause = f"Only `applicationsSync` protects the Applications of {change.appset}. The controller can override it"
        where, remedy = (
            ("with a flag of the operator's", f"Give `{POLICY}` in the instance's `params`, even if it is empty")
            if argo.is_run_by_operator
            else (f"in {PARAMS_CONFIG_MAP}, which was not read", "Import it or put it under `objects`, even empty")
        )
        report.add_doubt(doubt(f"{cause} {where}", remedy, "gates", POLICY_NOT_READ), app=change.live)
    if change.version_doubt:
        cause = f"The Applications of {change.appset} may be deleted"
        report.add_doubt(doubt(cause, change.version_doubt, "gates", MAY_BE_DELETED), app=change.live)


def report_placements(report: Report, redecision: Redecision) -> None:
    for placement, why in redecision.unknown.items():
        reason = f"Placement `{placement}` cannot be decided: {why}"
        readers = readers_of_placement(redecision.snapshot, placement)
        for appset in readers:
            report.add_unknown(appset, Unknown(reason))
        if not readers:
            report.add_doubt(doubt(reason, "Compare with the PlacementDecision that OCM makes"))


def evaluated(names: list[ObjectName], environment: Environment, report: Report | None) -> dict[ObjectName, Evaluation]:
    """Evaluates those of the ApplicationSets that exist and are not being deleted."""
    found, for_manifest = {}, environment.for_manifest()
    for name in names:
        obj = environment.snapshot.get(APPLICATION_SET, *name)
        if obj is None or dig(obj, "metadata", "deletionTimestamp"):
            continue
        try:
            is_given = report is not None and name in report.given
            found[name] = evaluate(AppSet.read(obj), for_manifest if is_given else environment)
        except ArgoError as error:
            if report and name in report.given:
                error.reason += "; the API server would refuse the ApplicationSet"
                report.add_error(name, error)
            elif report:
                report.add_unknown(name, Unknown(f"it cannot be read: {error}"))
    return found


def _direct_changes(hub: HubChange, live: LiveApplications) -> list[ApplicationChange]:
    """Lists the changes to Applications that the manifest or a parent gives or removes."""
    applications = hub.of(APPLICATION)
    existing, changes = live.get(applications), []
    for name, given in applications.items():
        app = existing.get(name)
        if app is None:
            changes += [ApplicationChange("", "create", given)] if given else []
            continue
        change = ApplicationChange(owner_of(app), "update" if given else "delete", given or app, app)
        change.via = "" if given else hub.parents.get(ObjectKey(*APPLICATION, *name), "")
        try:
            change.differences = plain_differences(app, given) if given else []
        except Unknown as problem:
            raise InputError(f"Application {name}: {problem}") from None
        if change.appset:
            change.notes.append("Its ApplicationSet will put it back as the template has it, if its policy allows.")
        if change.differences or not given:
            changes.append(change)
    return changes


def _updates_alike(old: Evaluation, old_comparer: Comparer, new: Evaluation, new_comparer: Comparer) -> bool:
    """Whether an Application that is generated as before is also updated as before.

    Ignore rules are always tried, since one that cannot be evaluated is to be reported.
    """
    return (
        old.policy.updates == new.policy.updates and old_comparer.is_like(new_comparer) and not new_comparer.has_rules
    )


def _differing(old: Evaluation | None, new: Evaluation, released: set[ObjectName]) -> set[str] | None:
    """The generated Applications whose fate can differ; None for all."""
    if old is None or old.halted or new.halted or old.appset.spec != new.appset.spec:
        return None
    namespace = new.appset.name.namespace
    return {
        name
        for name in old.valid.keys() | new.valid.keys()
        if name not in old.valid
        or name not in new.valid
        or old.valid[name].application != new.valid[name].application
        or (namespace, name) in released
    }


def _report_previewed_failures(report: Report, state: LiveState, new: Evaluation, plan: Reconciliation) -> None:
    name = new.appset.name
    for error in new.errors:
        report.add_error(name, error)
    _report_warnings(report, new)
    for app, error in plan.errors.items() if report.present.has_instance else ():
        report.add_error(name, error, state.by_name.get(ObjectName(name.namespace, app)))
    for unknown in plan.unknown:
        report.add_unknown(name, unknown)


def _report_failures(
    report: Report,
    state: LiveState,
    old: Evaluation | None,
    old_plan: Reconciliation,
    new: Evaluation,
    new_plan: Reconciliation,
) -> None:
    name = new.appset.name
    known = {str(error) for error in (*old.errors, *old_plan.errors.values())} if old else set()
    for app, error in (*(("", each) for each in new.generation.errors), *new.invalid.items(), *new_plan.errors.items()):
        if str(error) not in known or (name in report.given and _is_edited(old, new)):
            report.add_error(name, error, state.by_name.get(ObjectName(name.namespace, app)))
    if not new.generation.errors:
        _report_warnings(report, new)
    for unknown in new_plan.unknown:
        report.add_unknown(name, unknown)
    if new.generation.errors and str(error := new.generation.errors[0]) in known and name.name not in report.doubted:
        message = f"ApplicationSet {name.name} already fails, so it changes nothing for now: {error}"
        report.warn(APPSET_FROZEN, message.removesuffix(".") + ".", name)
        report.is_frozen = True
    if any(change.action in ("delete", "keep") for change in new_plan.changes.values()):
        for each in policy_findings(new):
            report.add_finding(each.finding, name)
            report.warn(POLICY_IGNORED, f"ApplicationSet {name.name}: {each.finding.message}", name)


def _report_warnings(report: Report, evaluation: Evaluation) -> None:
    appset, name = evaluation.appset, evaluation.appset.name
    for unknown in evaluation.generation.unknown:
        report.add_unknown(name, unknown)
    for warning in evaluation.generation.warnings:
        if warning["code"] == AMBIGUOUS_CLUSTER.code and report.present.has_instance:
            report.add_unknown(name, Unknown(warning["message"]), "Give each cluster a name of its own")
        else:
            report.warn(WarningCode(warning["code"]), f"ApplicationSet {name.name}: {warning['message']}", name)
    if name in report.given and appset.unknown_fields:
        message = f"Argo CD has no field {listed(appset.unknown_fields)}."
        report_mistake(report, UNKNOWN_FIELD, appset.subject, message, "Check its spelling.")
    if name in report.given and (
        fields := [each for each in appset.missing_fields if each.startswith("spec.template.")]
    ):
        report.warn(MISSING_FIELD, f"ApplicationSet {name.name}: the API server refuses it without {listed(fields)}.")


def _is_edited(old: Evaluation | None, new: Evaluation) -> bool:
    """Tells whether the change edits an ApplicationSet that fails. Its error is then reported even if it is old."""
    return bool(new.generation.errors) and (old is None or old.appset.spec != new.appset.spec)


def _caused_by_change(
    report: Report, old_plan: Reconciliation, new_plan: Reconciliation, new: Evaluation, argo: ArgoSettings
) -> list[ApplicationChange]:
    """Lists the changes in which the plans with and without the change differ."""
    changes, overdue, comparer = [], [], Comparer(new.appset, argo)
    for name in old_plan.changes.keys() | new_plan.changes.keys():
        was, now = old_plan.changes.get(name), new_plan.changes.get(name)
        old_action = was.action if was else "unchanged"
        if now is None:
            if was and old_action == "create" and not new.halted and name not in (*new.invalid, *new_plan.errors):
                note = "It does not exist yet; without the change it would be created."
                changes.append(replace(was, action="delete" if new.policy.deletes else "keep", notes=[note]))
        elif now.action in ("delete", "keep") and old_action == now.action:
            if now.action == "delete" and dig(now.live, "metadata", "deletionTimestamp"):
                overdue.append(now)
        elif was and old_action == now.action and now.action in ("create", "update"):
            try:
                differences = comparer.differences(was.application, now.application)
            except Unknown as unknown:
                report.add_unknown(new.appset.name, unknown)
                continue
            if differences:
                changes.append(replace(now, action="update", differences=differences))
        elif now.action != "unchanged":
            changes.append(now)
        elif not (was and was.held_by_policy):
            _doubt_what_keeps(report, now, argo)
    if new_plan.errors and new.policy.deletes and any(change.action == "keep" for change in changes):
        failure = next(iter(new_plan.errors.values()))
        report.add_unknown(new.appset.name, Unknown(f"it deletes Applications as soon as this is fixed: {failure}"))
    visible = [object_name(each.application).name for each in overdue if report.access.application(each.application)]
    if visible:
        report.warn(ALREADY_DUE, f"Even without the change, Argo CD is deleting {listed(sorted(visible))}.")
    return changes
