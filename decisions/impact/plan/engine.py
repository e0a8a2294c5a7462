"""Follows a commit through one instance: to the apps that read it, their children, and their children in turn."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from decisions.appset.change import Change
from decisions.appset.generators.context import Environment
from decisions.base.errors import Unknown
from decisions.base.snapshot import Snapshot, Tenant, changed_names
from decisions.base.visibility import Visibility
from decisions.git.tree import Repositories
from decisions.impact.manifest import Manifest
from decisions.impact.plan.children import HubChange
from decisions.impact.plan.commit import Commit, RepositoriesAt
from decisions.impact.plan.deleting import deleted_namespaces, evict, recreate
from decisions.impact.plan.effects import AppEffects
from decisions.impact.plan.hazards import ALREADY_MANAGED, check_owners
from decisions.impact.plan.reach import Reach
from decisions.impact.plan.records import app_records, instance_record
from decisions.impact.plan.reply import PlanRecord
from decisions.impact.plan.steps import Progress, Step, StepJudge
from decisions.impact.plan.target import Target
from decisions.impact.plan.timing import TimedChange, racing_appsets, timed
from decisions.impact.postponed import with_postponed
from decisions.impact.report import Report
from decisions.impact.whatif import application_changes, report_placements
from decisions.ocm.change import Redecision, redecide
from decisions.render.renderer import SourceRenderer
from inventory.argocd.application import sources_of
from inventory.argocd.repositories import without_credentials
from inventory.kube.objects import APPLICATION, APPLICATION_SET, SECRET, Object, ObjectName, dig, text_at
from inventory.secrets.concealer import Concealer
from inventory.warnings import WarningCode
from inventory.wording import listed, some_of

NO_CHANGE = WarningCode("no-change")
BASE_BEHIND = WarningCode("base-behind")

MAX_DEPTH = 20  # of parents and children


class Tools(NamedTuple):
    renderer: SourceRenderer
    others: Repositories  # all repositories but the changed one
    at_hand: Repositories  # those of them that are searched for references to it; fetching all would take too long
    now: datetime
    progress: Progress
    concealer: Concealer  # for a repository that is planned with no instance

    def sides(self, commit: Commit) -> tuple[Repositories, Repositories]:
        return RepositoriesAt(commit, commit.before, self.others), RepositoriesAt(commit, commit.after, self.others)


def plan(commit: Commit, targets: Iterable[Target], tools: Tools) -> PlanRecord:
    """Plans a commit on every instance that reads its repository."""
    record: PlanRecord = {"apps": [], "instances": [], "errors": [], "unknown": [], "warnings": []}
    sides, searched = tools.sides(commit), RepositoriesAt(commit, commit.after, tools.at_hand)
    for target in targets:
        reach = Reach(commit, tools.renderer, searched)
        run = _InstancePlan(
            target,
            commit,
            reach,
            StepJudge(target, commit, tools.renderer, sides, tools.now, tools.progress),
            tools.now,
        )
        # An instance whose data is incomplete may read the repository although nothing stored says so.
        if (
            reach.is_repository_read
            or target.unknown
            or target.snapshot.unreadable.keys() & {APPLICATION, APPLICATION_SET}
            or not target.live.summaries
        ):
            run.add_to(record)
    if not record["instances"]:
        urls = listed(map(without_credentials, commit.urls))
        reason = f"no Application or ApplicationSet reads {urls}; give the URL that they name with --url"
        record["unknown"].append({"appset": "", "reason": reason})
    if not commit.changed:
        record["warnings"].append(
            NO_CHANGE.warning("No file differs from the base. To plan the last commit, give `--base HEAD~1`.")
        )
    if commit.is_behind:
        message = (
            f"`{commit.branch}` has moved on since this change began. Merge it in, or the plan may miss something."
        )
        record["warnings"].append(BASE_BEHIND.warning(message))
    return record


class _Generated(NamedTuple):
    """What a change to the instance does to its Applications."""

    report: Report
    redecision: Redecision
    changes: list[Change]


@dataclass
class _Round:
    """The outcome under one assumption of what the parents do."""

    report: Report
    redecision: Redecision
    changes: list[Change]
    apps: list[AppEffects]


class _InstancePlan:
    def __init__(self, target: Target, commit: Commit, reach: Reach, judge: StepJudge, now: datetime) -> None:
        self._target, self._commit, self._reach, self._judge, self._now = target, commit, reach, judge, now
        snapshot = target.snapshot
        judge.progress(f"{target.instance}: finding the Applications that read the change", 0, 0)
        self._live = target.live.get(target.live.summaries)
        self._fed = {
            name: tuple(files) for name, app in self._live.items() if (files := reach.files_feeding(app, snapshot.argo))
        }
        self._git_appsets = reach.appsets(snapshot)

    def add_to(self, record: PlanRecord) -> None:
        target, hub = self._target, HubChange()
        for _ in range(MAX_DEPTH):
            found = self._round(hub)
            following = HubChange.of([app for app in found.apps if app.instance == target.instance], target)
            if following == hub:
                following.overlay(target)  # names the objects that the API server would refuse
                break
            hub = following
        else:
            found.report.record_unknown(
                "", Unknown(f"parents and children go on changing each other after {MAX_DEPTH} levels")
            )
        deleted = {app.name for app in found.apps if app.change and app.change.action == "delete"}
        for appset, doubt in racing_appsets(deleted, hub, lambda part: self._generate(part).changes).items():
            found.report.add_unknown(appset, doubt)
        if pairs := check_owners(found.apps, target.live):
            found.report.warn(ALREADY_MANAGED, f"Two apps have one object: {some_of(pairs, separator='; ')}.")
        after = found.redecision.snapshot
        found.report.warn_of_stranded(set(), found.changes, after, target.live)
        found.report.warn_of_lost_destinations(found.changes, after, target.live)
        record["apps"] += app_records(found.apps, found.report, after, target)
        record["instances"].append(instance_record(found.report, found.redecision, target))

    def _environment(self, snapshot: Snapshot, side: int) -> Environment:
        # A base that is behind its branch is not the present, so it need not reproduce the live Applications.
        changed = self._commit.keys if self._commit.is_behind else frozenset()
        return Environment(
            snapshot,
            self._judge.repositories[side],
            has_instance=self._target.root is None,
            changed_repositories=changed,
            data_kinds=self._target.data_kinds,
        )

    def _changes(self, report: Report, snapshot: Snapshot) -> list[Change]:
        before, after = self._environment(self._target.snapshot, 0), self._environment(snapshot, 1)
        return application_changes(report, before, after, self._target.live, self._git_appsets, in_foreground=True)

    def _generate(self, hub: HubChange) -> _Generated:
        target = self._target
        overlay = hub.overlay(target)
        redecision = redecide(target.snapshot, overlay.snapshot, self._now)
        report = Report(Manifest(), overlay, target.snapshot, Visibility(), target.data_kinds)
        report_placements(report, redecision)
        return _Generated(report, redecision, with_postponed(report, redecision, partial(self._changes, report)))

    def _round(self, hub: HubChange) -> _Round:
        before, (report, redecision, changes) = self._target.snapshot, self._generate(hub)
        after = redecision.snapshot

        def changes_by(part: HubChange) -> list[Change]:
            found = self._generate(part)
            report.unknown |= found.report.unknown
            return found.changes

        racing: set[ObjectName] = set()
        if changed_names(before, after, SECRET):
            # The parts of a commit land in any order, so these may be deleted while their cluster is still registered.
            halfway = replace(after, objects={**after.objects, SECRET: before.of(SECRET)})
            unused = Report(Manifest(), report.overlay, before, report.access)
            racing = {each.name for each in self._changes(unused, halfway) if each.action == "delete"}
        apps = self._judge.judge(self._steps(timed(changes, hub, changes_by), after), after, racing)
        self._empty_namespaces(apps, after)
        return _Round(report, redecision, changes, apps)

    def _steps(self, changes: list[TimedChange], after: Snapshot) -> list[Step]:
        rendered_anew = _render_settings(after) != _render_settings(self._target.snapshot)
        syncs = {
            name: Step(self._live[name], self._live[name], files=self._fed.get(name, ()))
            for name in sorted(self._live if rendered_anew else self._fed)
            if not dig(self._live[name], "metadata", "deletionTimestamp")
        }
        deleted = {change.name for change, _ in changes if change.action == "delete"}
        steps = []
        for each in sorted(changes, key=lambda each: (each.change.action == "delete", each.moment)):
            change, when = each
            files = self._fed.get(change.name, ())
            if change.action == "create":
                steps.append(Step(None, change.application, change, when, files))
                continue
            meanwhile = syncs.pop(change.name, None)
            if meanwhile and meanwhile.moment > each.moment:
                meanwhile = meanwhile.meanwhile
            if change.action == "delete":
                steps.append(Step(change.application, None, change, when, meanwhile=meanwhile))
            elif change.name in deleted:  # so this counts only if it comes first
                syncs[change.name] = Step(change.live, change.application, change, when, files, meanwhile)
            else:
                steps.append(Step(change.live, change.application, change, when, files, meanwhile))
        return [*steps, *syncs.values()]

    def _empty_namespaces(self, apps: list[AppEffects], after: Snapshot) -> None:
        """Adds what goes with each deleted Namespace, under the app that manages it."""
        live, by_name = self._target.live, {(app.instance, app.name, app.cluster): app for app in reversed(apps)}
        for cause, namespace in [(app, each) for app in apps for each in deleted_namespaces(app)]:
            if cause.name not in live.summaries:
                continue
            own = [
                each
                for each in live.resources([cause.name]).get(cause.name, [])
                if each["namespace"] == namespace.key.name
            ]
            tenants = [
                Tenant(cause.instance, cause.name, cause.project, True, False, own),
                *live.tenants(cause.name, namespace.key.name),
            ]
            for tenant in tenants:
                key = (tenant.instance, tenant.name, cause.cluster)
                if key not in by_name:
                    by_name[key] = AppEffects(tenant.instance, tenant.name, tenant.project, cause.cluster, cause.server)
                    apps.append(by_name[key])
                app = by_name[key]
                evicted = evict(app, tenant.resources, cause, namespace)
                if evicted and tenant.is_local and not (app.change and app.change.action == "delete"):
                    application = app.change.application if app.change else self._live[tenant.name]
                    recreate(app, application, evicted, namespace, self._follows(application), after.argo)

    def _follows(self, application: Object) -> bool:
        return any(
            self._commit.is_followed_by(text_at(each, "repoURL"), text_at(each, "targetRevision"))
            for each in sources_of(application)
        )


def _render_settings(snapshot: Snapshot) -> dict[str, str]:
    """The part of argocd-cm that can change any Application's objects."""
    return {
        key: value
        for key, value in snapshot.argo.settings.items()
        if key.startswith(("kustomize.", "helm.", "resource."))
    }
