"""Gives each Application that a commit reaches its row."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from typing import TypedDict, get_args

from decisions.appset.overrides import destination_of
from decisions.git.tree import Repositories
from decisions.plan.inputs.changes import change_of_commit
from decisions.plan.inputs.commit import Commit
from decisions.plan.model import Present, Tools
from decisions.render.diff import object_differences
from decisions.rollout.landing import Landing
from decisions.rollout.reaching import RolloutTargets, SpecChange, targets_of
from decisions.rollout.states import AppProgress, AppStage, ReportedApp, RolloutState
from inventory.argocd.repositories import repository_key
from inventory.argocd.syncs import time_text
from inventory.kube.objects import Object, ObjectName, annotations_of, labels_of
from inventory.secrets.concealer import Concealer
from inventory.warnings import INSTANCE_NOT_OK, Caveat, WarningCode

ROLLOUT_INCOMPLETE = WarningCode("rollout-incomplete")
STATES: tuple[RolloutState, ...] = get_args(RolloutState)
# Takes an instance, and gives those of these Applications that exist.
ReadApps = Callable[[str, Collection[ObjectName]], Mapping[ObjectName, ReportedApp]]


class RolloutRow(TypedDict):
    instance: str
    app: str
    app_namespace: str
    cluster: str
    state: RolloutState
    reason: str
    since: str  # empty if it is not known


@dataclass
class RolloutReport:
    rows: list[RolloutRow] = field(default_factory=list)
    warnings: list[Caveat] = field(default_factory=list)
    # By instance and name. None is for one that does not exist.
    apps: dict[tuple[str, ObjectName], ReportedApp | None] = field(default_factory=dict)
    deleted: set[tuple[str, ObjectName]] = field(default_factory=set)  # by this commit
    synced_later: set[tuple[str, ObjectName]] = field(default_factory=set)  # their last sync is of a later commit


@dataclass
class Rollout:
    """Finds what the commit reaches once, and can then be asked again and again."""

    landing: Landing
    presents: list[Present]
    tools: Tools
    others: Repositories  # all but the commit's own
    at_hand: Repositories  # those of them that need no fetching
    why_not_rendered: str = ""

    @cached_property
    def branches(self) -> list[str]:
        return self.landing.branches(self.presents)

    @cached_property
    def _parts(self) -> list["_InstanceRollout"]:
        commits = list(map(self.landing.on, self.branches))
        return [_InstanceRollout(self, present, commit) for commit in commits for present in self.presents]

    def targets(self, present: Present, commit: Commit) -> RolloutTargets:
        return targets_of(
            change_of_commit(commit, self.others, self.at_hand), present, self.tools, self.why_not_rendered
        )

    def _is_past(self, app: ReportedApp) -> bool:
        operation, keys = app["status"].get("operation"), set(map(repository_key, self.landing.history.urls))
        synced = zip(app["outline"]["sources"], operation.get("revisions", ()) if operation else (), strict=False)
        own = [revision for source, revision in synced if repository_key(source["repo"]) in keys]
        return self.landing.commit.id not in own and any(map(self.landing.is_in, own))

    def report(self, read: ReadApps, now: datetime, not_before: datetime | None = None) -> RolloutReport:
        """A commit may be pushed long after it is made. `not_before` is when that is known to have been."""
        report, rows = RolloutReport(), dict[tuple[str, str, str], RolloutRow]()
        gaps = [each["cause"] for present in self.presents for each in present.doubts]
        if not self.branches:
            gaps.append("the commit is on no branch that an Application follows; if it has just landed, fetch that")
        for part in self._parts:
            instance, gaps = part.present.instance, gaps + part.targets.gaps
            apps = read(instance, part.names)
            for row in part.rows(apps, now, not_before):
                name = ObjectName(row["app_namespace"], row["app"])
                if not part.present.access.application(part.manifest(name, apps)):
                    gaps.append("the commit reaches Applications that you may not get")
                    continue
                other = rows.get((instance, *name), row)
                rows[instance, *name] = min(other, row, key=lambda each: STATES.index(each["state"]))
                report.apps[instance, name] = apps.get(name)
                if name not in apps and name in part.targets.changes and not part.targets.changes[name].new:
                    report.deleted.add((instance, name))
                if name in apps and self._is_past(apps[name]):
                    report.synced_later.add((instance, name))
        report.rows = [rows[key] for key in sorted(rows, key=lambda key: (STATES.index(rows[key]["state"]), key))]
        report.warnings = [ROLLOUT_INCOMPLETE.warning(f"There may be more: {each}.") for each in dict.fromkeys(gaps)]
        report.warnings += [
            each for present in self.presents for each in present.caveats if each["code"] == INSTANCE_NOT_OK.code
        ]
        return report


class _InstanceRollout:
    def __init__(self, rollout: Rollout, present: Present, commit: Commit) -> None:
        self._rollout, self.present, self._commit = rollout, present, commit
        self.targets = rollout.targets(present, commit)
        self.names = sorted(self.targets.readers | self.targets.changes.keys())

    def manifest(self, name: ObjectName, apps: Mapping[ObjectName, ReportedApp]) -> Object:
        if change := self.targets.changes.get(name):
            return apps[name]["manifest"] if name in apps else change.new or change.old or {}
        return apps[name]["manifest"] if name in apps else self.present.live.get([name])[name]

    def rows(
        self, apps: Mapping[ObjectName, ReportedApp], now: datetime, not_before: datetime | None
    ) -> Iterator[RolloutRow]:
        stages: dict[ObjectName, AppStage] = {}

        def stage_of(name: ObjectName) -> AppStage:
            if name not in stages:
                stages[name] = AppStage("unnoticed", "")  # an app may be its own parent
                progress = self._progress(name, apps[name], now, not_before) if name in apps else None
                stages[name] = self._stage(name, progress, stage_of)
            return stages[name]

        for name in self.names:
            manifest = self.manifest(name, apps)
            cluster = self.present.snapshot.clusters.cluster_of(manifest)
            state, reason, since = stage_of(name)
            place = cluster.name if cluster else destination_of(manifest)
            yield RolloutRow(
                instance=self.present.instance,
                app=name.name,
                app_namespace=name.namespace,
                cluster=place,
                state=state,
                reason=reason,
                since=since,
            )

    def _progress(self, name: ObjectName, app: ReportedApp, now: datetime, not_before: datetime | None) -> AppProgress:
        landing, sources = self._rollout.landing, app["outline"]["sources"]
        positions = [
            at for at, each in enumerate(sources) if self._commit.is_followed_by(each["repo"], each["target_revision"])
        ]

        def have_commit(revisions: list[str]) -> bool | None:
            answers = [landing.is_in(revisions[at]) if at < len(revisions) else False for at in positions]
            return False if False in answers else None if None in answers else True

        needs_revision = bool(positions) and name in self.targets.readers
        return AppProgress(
            app, self.present.snapshot, have_commit if needs_revision else None, landing.commit.at, now, not_before
        )

    def _stage(
        self, name: ObjectName, progress: AppProgress | None, stage_of: Callable[[ObjectName], AppStage]
    ) -> AppStage:
        change = self.targets.changes.get(name)
        if change and not self._has_arrived(change, progress) and not self._is_undone(name):
            return (progress and progress.of_deletion()) or self._behind(change, stage_of)
        if progress is None:
            return AppStage("healthy", "it is deleted")
        is_synced_since = progress.app["status"].get("deployed_at", "") >= time_text(progress.landed_at)
        if not change and progress.have_commit is None and not is_synced_since:
            return AppStage(
                "unnoticed", "it reads the repository as a remote base, which only a hard refresh reads anew"
            )
        return progress.stage()

    def _has_arrived(self, change: SpecChange, progress: AppProgress | None) -> bool:
        """The live Application has the new values, or has gone on to others."""
        if change.new is None or progress is None:
            return change.new is None and progress is None
        if change.old is None:
            return True
        fields, live = partial(_differing_fields, self.present.snapshot.concealer), progress.app["manifest"]
        changed = fields(change.old, change.new)
        return bool(changed & fields(change.old, live)) or not changed & fields(change.new, live)

    @cached_property
    def _still_changed(self) -> Collection[ObjectName] | None:
        landing, branch = self._rollout.landing, self._commit.branch
        if (tip := landing.history.tip(branch)) == landing.commit.id or not landing.history.find(tip):
            return None
        later = self._rollout.targets(self.present, landing.on(branch, until=tip))
        return None if later.gaps else later.changes

    def _is_undone(self, name: ObjectName) -> bool:
        """By a later commit, such as a revert."""
        return self._still_changed is not None and name not in self._still_changed

    def _behind(self, change: SpecChange, stage_of: Callable[[ObjectName], AppStage]) -> AppStage:
        fate = "deleted" if change.new is None else "created" if change.old is None else "updated"
        parent = stage_of(change.parent) if change.parent else None
        if parent and parent.state in ("waiting", "failed"):
            how = "waits" if parent.state == "waiting" else "has failed"
            return AppStage("waiting", f"it is not {fate} yet, since its parent {how}", parent.since)
        return AppStage("unnoticed", f"its {'ApplicationSet' if change.appset else 'parent'} has not {fate} it yet")


def _differing_fields(concealer: Concealer, one: Object, other: Object) -> set[str]:
    def written(app: Object) -> Object:
        return {"spec": app["spec"], "labels": labels_of(app), "annotations": annotations_of(app)}

    return {each.field for each in object_differences(written(one), written(other), concealer)}
