"""Evaluates the fleet with and without a change, and reports the difference."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from decisions.appset.change import Change
from decisions.appset.compare import Comparer, plain_differences
from decisions.appset.evaluate import Evaluation, evaluate, under_policy_of
from decisions.appset.findings.policy import SYNC_POLICY_IGNORED, policy_findings
from decisions.appset.generators.context import Environment
from decisions.appset.model import AppSet
from decisions.appset.reconcile import LiveState, Plan, Reconciler, due_for_deletion
from decisions.base.errors import ArgoError, Unknown
from decisions.base.snapshot import LiveApplications, Snapshot, changed_names
from decisions.impact.affected import AffectedAppSets, readers_of_placement, readers_of_repositories
from decisions.impact.deletion import owner_of, removal_of_appset
from decisions.impact.gate import APPSET_FROZEN
from decisions.impact.grounding import Grounding
from decisions.impact.manifest import Manifest
from decisions.impact.mistakes import report_invalid, report_new_mistakes
from decisions.impact.overlay import ObjectToRemove, Overlay, lay_over
from decisions.impact.postponed import with_postponed
from decisions.impact.reply import RemovedObject, WhatIfReply
from decisions.impact.report import Report
from decisions.ocm.change import DecisionMove, Redecision, redecide
from inventory.argocd.application import sources_of
from inventory.argocd.repositories import repository_key
from inventory.argocd.resource_rows import ForbiddenResource
from inventory.formats.documents import InputError
from inventory.kube.objects import APPLICATION, APPLICATION_SET, SECRET, ObjectName, dig, object_name, text_at
from inventory.warnings import WarningCode
from inventory.wording import listed

ALREADY_DUE = WarningCode("already-due")

POLICY_IGNORED = WarningCode(SYNC_POLICY_IGNORED)


@dataclass
class WhatIf:
    report: Report
    after: Snapshot
    moves: list[DecisionMove]
    violations: list[ForbiddenResource] = field(default_factory=list)

    def reply(self, instance: str) -> WhatIfReply:
        removed = [
            RemovedObject(kind=kind.kind, namespace=name.namespace, name=name.name)
            for kind, name in self.report.overlay.removed
        ]
        return {
            "decisions": self.moves,
            "violations": self.violations,
            "removed": removed,
            **self.report.reply(instance),
        }


def what_if(
    environment: Environment, live: LiveApplications, manifest: Manifest, removals: list[ObjectToRemove], now: datetime
) -> WhatIf:
    """Predicts what the change does. Raises InputError if it is empty or invalid."""
    if not manifest.objects and not removals:
        raise InputError("there is no change: give a manifest, or something to remove")
    overlay = lay_over(environment.snapshot, manifest.objects, removals, live, environment.access)
    if len(overlay.ignored) == len(manifest.objects) and not removals:
        raise InputError(
            f"nothing can be said about {listed(overlay.ignored)}: it is not of a kind, or not in a namespace, that "
            "ApplicationSets depend on (a cluster secret needs its `argocd.argoproj.io/secret-type` label)"
        )
    for name, obj in overlay.appsets.items():
        try:
            AppSet.read(obj)
        except ArgoError as error:
            line, source = manifest.line_of(obj, error.path), manifest.source_of(obj)
            raise InputError(f"ApplicationSet {name.name}: {error}", line, source) from None
    redecision = redecide(environment.snapshot, overlay.snapshot, now)
    racing = _deleted_even_with_old_secrets(environment, live, manifest, overlay, redecision.snapshot)
    report = difference(environment, live, manifest, overlay, redecision, racing)
    report_invalid(report, environment, replace(environment, snapshot=redecision.snapshot), live)
    return WhatIf(report, redecision.snapshot, redecision.moves)


def _deleted_even_with_old_secrets(
    before: Environment, live: LiveApplications, manifest: Manifest, overlay: Overlay, after: Snapshot
) -> set[ObjectName]:
    """Finds apps that may be deleted before their cluster is unregistered: a change lands in parts."""
    if not changed_names(before.snapshot, after, SECRET):
        return set()
    halfway = replace(after, objects={**after.objects, SECRET: before.snapshot.of(SECRET)})
    changes = difference(before, live, manifest, overlay, Redecision(halfway)).changes
    return {change.name for change in changes if change.resources}


def difference(
    before: Environment,
    live: LiveApplications,
    manifest: Manifest,
    overlay: Overlay,
    redecision: Redecision,
    racing: Collection[ObjectName] = (),
) -> Report:
    report = Report(manifest, overlay, before.snapshot, before.access, before.data_kinds)
    report_placements(report, redecision)
    changes = with_postponed(
        report,
        redecision,
        lambda snapshot: application_changes(report, before, replace(before, snapshot=snapshot), live),
    )
    report.add_changes(changes, redecision.snapshot, live, racing)
    return report


def application_changes(
    report: Report,
    before: Environment,
    after: Environment,
    live: LiveApplications,
    also: Collection[ObjectName] = (),
    in_foreground: bool = False,
) -> list[Change]:
    """Lists what the manifest and the ApplicationSet controller do to Applications.

    `also` are reached in any case. `in_foreground` is how a prune removes an ApplicationSet.
    """
    report.require_readable(APPLICATION_SET)
    report.require_readable(APPLICATION)
    grounding = Grounding(report, before, live)
    grounding.require_appsets(after.snapshot)
    affected = AffectedAppSets(before, after, live)
    reached = sorted({*affected.appsets(), *grounding.also_reached(after.snapshot), *also})
    olds = evaluated(reached, before, None)
    alike = (affected.only_by_policy() & olds.keys()) - report.overlay.appsets.keys()
    fresh = evaluated([name for name in reached if name not in alike], after, report)
    fresh |= {name: under_policy_of(after.snapshot.argo, olds[name]) for name in alike}
    news = dict(sorted(fresh.items()))
    state = LiveState.load(live, reached, [*olds.values(), *news.values()])
    grounding.compare(olds, state)
    report_new_mistakes(report, olds, news, after, live)

    changes = _direct_changes(report, live)
    for name in reached:
        if name not in after.snapshot.of(APPLICATION_SET):
            apps = list(state.owned.get(name, {}).values())
            changes += removal_of_appset(before.snapshot.of(APPLICATION_SET)[name], apps, after.snapshot, in_foreground)
    vacated = {each.name for each in changes if each.action == "delete"} | due_for_deletion(news.values(), state)
    orphaned = {each.name for each in changes if each.action == "keep"}
    without = Reconciler(state, before.snapshot, due_for_deletion(olds.values(), state))
    with_change = Reconciler(state, after.snapshot, vacated, orphaned)
    released = vacated | orphaned
    for name, new in news.items():
        old, comparer = olds.get(name), Comparer(new.appset, after.snapshot.argo)
        is_same_controller = before.snapshot.argo == after.snapshot.argo or (
            name in alike and _updates_alike(olds[name], Comparer(new.appset, before.snapshot.argo), new, comparer)
        )
        only = _differing(old, new, released) if is_same_controller else None
        old_plan, new_plan = without.plan(old, only) if old else Plan(), with_change.plan(new, only)
        _report_problems(report, state, old, old_plan, new, new_plan)
        if not new.generation.unknown or new.generation.errors:
            changes += grounding.supported(_caused_by_change(report, old_plan, new_plan, new, comparer))
    return grounding.with_finalizers(changes)


def report_folders(report: Report, environment: Environment, live: LiveApplications, urls: Collection[str]) -> None:
    """Records an unknown for deletions that a `--repo` folder causes, since both sides read that folder."""
    evaluations = evaluated(readers_of_repositories(environment.snapshot, urls), environment, None)
    state = LiveState.load(live, evaluations, ())
    for name, evaluation in evaluations.items():
        if due := sorted(app.name for app in due_for_deletion([evaluation], state)):
            report.add_unknown(name, Unknown(f"with the folder given for its repository, it deletes {listed(due)}"))


def report_missing_paths(report: Report, environment: Environment) -> None:
    """Records an error for an update that points a source at a directory which its `--repo` folder lacks."""
    for change in (each for each in report.changes if each.action == "update" and each.live):
        old = {(text_at(each, "repoURL"), text_at(each, "path")) for each in sources_of(change.live or {})}
        for url, path in {
            (text_at(each, "repoURL"), text_at(each, "path")) for each in sources_of(change.application)
        } - old:
            if repository_key(url) in environment.changed_repositories:
                with suppress(Unknown):
                    tree = environment.repositories.tree(url, "HEAD")
                    if tree.resolve(path.lstrip("/")) not in {"", *tree.directories}:
                        report.errors.append(
                            f"Application {change.name.name}: the repository has no directory `{path}`"
                        )


def report_placements(report: Report, redecision: Redecision) -> None:
    for placement, why in redecision.unknown.items():
        reason = f"Placement `{placement}` cannot be decided: {why}"
        readers = readers_of_placement(redecision.snapshot, placement)
        for appset in readers:
            report.add_unknown(appset, Unknown(reason))
        if not readers:
            report.record_unknown("", Unknown(reason))


def evaluated(names: list[ObjectName], environment: Environment, report: Report | None) -> dict[ObjectName, Evaluation]:
    """Evaluates those of the ApplicationSets that exist and are not being deleted."""
    found, for_manifest = {}, environment.for_manifest()
    for name in names:
        obj = environment.snapshot.get(APPLICATION_SET, *name)
        if obj is None or dig(obj, "metadata", "deletionTimestamp"):
            continue
        try:
            is_given = report is not None and name in report.overlay.appsets
            found[name] = evaluate(AppSet.read(obj), for_manifest if is_given else environment)
        except ArgoError as error:
            if report:
                report.add_unknown(name, Unknown(f"it cannot be read: {error}"))
    return found


def _direct_changes(report: Report, live: LiveApplications) -> list[Change]:
    """Lists the changes to Applications that the manifest itself gives or removes."""
    existing, changes = live.get(report.overlay.applications), []
    for name, given in report.overlay.applications.items():
        app = existing.get(name)
        if app is None:
            changes += [Change("", "create", given)] if given else []
            continue
        change = Change(owner_of(app), "update" if given else "delete", given or app, app)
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


def _report_problems(
    report: Report, state: LiveState, old: Evaluation | None, old_plan: Plan, new: Evaluation, new_plan: Plan
) -> None:
    name = new.appset.name
    known = {str(error) for error in (*old.errors, *old_plan.errors.values())} if old else set()
    for app, error in (*(("", each) for each in new.generation.errors), *new.invalid.items(), *new_plan.errors.items()):
        if str(error) not in known or (name in report.overlay.appsets and _is_edited(old, new)):
            report.add_error(name, error, state.by_name.get(ObjectName(name.namespace, app)))
    if not new.generation.errors:
        report.add_warnings(new, against_live=True)
    for unknown in new_plan.unknown:
        report.add_unknown(name, unknown)
    is_doubted = any(appset == name.name for appset, _ in report.unknown)
    if (
        new.generation.errors
        and str(error := new.generation.errors[0]) in known
        and report.may_name(name)
        and not is_doubted
    ):
        message = f"ApplicationSet {name.name} already fails, so it changes nothing for now: {error}"
        report.warn(APPSET_FROZEN, message.removesuffix(".") + ".")
    if report.may_name(name) and any(change.action in ("delete", "keep") for change in new_plan.changes.values()):
        for each in policy_findings(new):
            report.findings.append(each.finding)
            report.warn(POLICY_IGNORED, f"ApplicationSet {name.name}: {each.finding.message}")


def _is_edited(old: Evaluation | None, new: Evaluation) -> bool:
    """Tells whether the change edits an ApplicationSet that fails. Its error is then reported even if it is old."""
    return bool(new.generation.errors) and (old is None or old.appset.spec != new.appset.spec)


def _caused_by_change(
    report: Report, old_plan: Plan, new_plan: Plan, new: Evaluation, comparer: Comparer
) -> list[Change]:
    """Lists the changes in which the plans with and without the change differ."""
    changes, overdue = [], []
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
            report.doubt_policy(now)
    if new_plan.errors and new.policy.deletes and any(change.action == "keep" for change in changes):
        failure = next(iter(new_plan.errors.values()))
        report.add_unknown(new.appset.name, Unknown(f"it deletes Applications as soon as this is fixed: {failure}"))
    visible = [object_name(each.application).name for each in overdue if report.access.application(each.application)]
    if visible:
        report.warn(ALREADY_DUE, f"Even without the change, Argo CD is deleting {listed(sorted(visible))}.")
    return changes
