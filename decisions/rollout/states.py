"""Says how far one Application has come with a commit, from what Argo CD reports."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, TypedDict

from decisions.appset.policy import is_rolling
from decisions.base.snapshot import Snapshot
from decisions.plan.judge.pausing import SKIP_RECONCILE, paused_at
from inventory.argocd.application import SpecSummary, Status, comparison_error
from inventory.argocd.problems import FirstSeen, Problem, health_since, problems_of
from inventory.argocd.sync_policy import prunes_automatically, syncs_automatically
from inventory.argocd.sync_windows import window_verdict
from inventory.argocd.syncs import FAILED, UNDER_WAY, time_text
from inventory.kube.objects import APP_PROJECT, APPLICATION_SET, Object, map_at, object_name

RolloutState = Literal["failed", "waiting", "unnoticed", "syncing", "healthy"]  # what needs a look comes first
# Argo CD looks at git every three minutes, and adds up to one at random.
TIME_TO_NOTICE = timedelta(minutes=5)
_TIME_TO_COMPARE_AGAIN = timedelta(seconds=30)  # after a sync
_CONFIRM = "someone must confirm a deletion in Argo CD"


class ReportedApp(TypedDict):
    """An Application as it is stored."""

    manifest: Object
    outline: SpecSummary
    status: Status
    first_seen: FirstSeen
    resources: list[Object]  # as entries of `status.resources`


class AppStage(NamedTuple):
    state: RolloutState
    reason: str
    since: str = ""


@dataclass(frozen=True)
class AppProgress:
    app: ReportedApp
    snapshot: Snapshot
    # Whether the revisions of its sources have the commit. None if it takes no revision for the app to have it.
    have_commit: Callable[[list[str]], bool | None] | None
    landed_at: datetime
    now: datetime
    not_before: datetime | None = None  # a commit may be pushed long after it is made

    @property
    def _status(self) -> Status:
        return self.app["status"]

    def _problem(self, name: str) -> Problem | None:
        found = problems_of(self.app["outline"], self._status, self.app["first_seen"])
        return next((each for each in found if each.name == name), None)

    def _is_with_commit(self, revisions: list[str], at: str) -> bool:
        """Of a sync at that time."""
        return bool(self.have_commit(revisions)) if self.have_commit else at >= time_text(self.landed_at)

    def of_deletion(self) -> AppStage | None:
        """None if it has not begun."""
        if not (deleting := self._problem("deleting")):
            return None
        if deleting.message:
            return AppStage("failed", f"its deletion fails: {deleting.message}", deleting.since.time)
        if self._problem("confirmation"):
            return AppStage("waiting", _CONFIRM, deleting.since.time)
        return AppStage("syncing", "it is being deleted", deleting.since.time)

    def stage(self) -> AppStage:
        return self.of_deletion() or self._before_noticing() or self._of_operation() or self._of_comparison()

    def _before_noticing(self) -> AppStage | None:
        status, manifest = self._status, self.app["manifest"]
        if places := paused_at(manifest, self.snapshot.clusters.cluster_of(manifest)):
            return AppStage("waiting", f"its {places[0]} has `{SKIP_RECONCILE}`")
        if not status["sync"] or status.get("awaits_comparison"):
            return AppStage("unnoticed", "Argo CD has not compared its new spec yet")
        if (error := comparison_error(status)) is not None:
            since = status.get("error_since", "")
            # An error from before the commit may be what the commit mends.
            if (
                since < time_text(self.landed_at)
                and self.now < max(self.landed_at, self.not_before or self.landed_at) + TIME_TO_NOTICE
            ):
                return AppStage("unnoticed", f"it had this error before the commit: {error}", since)
            return AppStage("failed", f"Argo CD cannot compare it: {error}", since)
        seen = status.get("compared_revisions", []), status.get("pending_revisions", []), status["revisions"]
        answers = [self.have_commit(each) for each in seen] if self.have_commit else [True]
        if any(answers):
            return None
        if None in answers:
            return AppStage(
                "unnoticed", "it is at a revision that cannot be fetched, so whether that is later is not known"
            )
        return AppStage("unnoticed", "Argo CD has not seen the commit yet")

    def _of_operation(self) -> AppStage | None:
        if not (operation := self._status.get("operation")):
            return None
        message, started = operation["message"], operation["started"]
        is_ours = self._is_with_commit(operation.get("revisions", []), started)
        if self._problem("confirmation"):
            return AppStage("waiting", _CONFIRM, started)
        if operation["phase"] in UNDER_WAY:
            what = "its sync" if is_ours else "an earlier sync"
            how = "has failed and is tried again" if operation["is_retried"] else "runs"
            return AppStage("syncing", f"{what} {how}: {message}".rstrip(": "), started)
        if operation["phase"] in FAILED and is_ours:
            return AppStage("failed", f"its sync failed: {message}", started)
        return None

    def _of_comparison(self) -> AppStage:
        status = self._status
        if status["sync"] == "Synced":
            return self._of_health()
        synced_at = status.get("deployed_at", "")
        if not self._is_with_commit(status["revisions"], synced_at):
            return self._of_pending_sync()
        if synced_at > time_text(self.now - _TIME_TO_COMPARE_AGAIN):
            return AppStage("syncing", "its sync has just ended", synced_at)
        if self._awaits_only_pruning():
            return AppStage("waiting", "someone must sync it with pruning", synced_at)
        stage = self._of_health()
        return stage._replace(reason=f"{stage.reason}; it is OutOfSync again")

    def _awaits_only_pruning(self) -> bool:
        differing = [each for each in self.app["resources"] if each["status"] == "OutOfSync"]
        is_pruned = prunes_automatically(self.app["manifest"], self.snapshot.argo)
        return bool(differing) and not is_pruned and all(each["requiresPruning"] for each in differing)

    def _of_pending_sync(self) -> AppStage:
        manifest, snapshot, outline = self.app["manifest"], self.snapshot, self.app["outline"]
        since = max(self.app["first_seen"].get("out_of_sync", [""])[0], time_text(self.landed_at))
        refusal = next((each["message"] for each in self._status["conditions"] if each["type"] == "SyncError"), "")
        if refusal and self._status.get("refused_since", "") >= time_text(self.landed_at):
            return AppStage("failed", refusal, self._status["refused_since"])
        project = snapshot.get(APP_PROJECT, snapshot.namespace, outline["project"])
        if (window := window_verdict(map_at(project, "spec"), manifest, self.now)).permits != "any":
            return AppStage("waiting", window.reason, since)
        if not syncs_automatically(manifest, snapshot.argo):
            appset = snapshot.get(APPLICATION_SET, object_name(manifest).namespace, outline["appset"])
            is_in_steps = appset and is_rolling(appset["spec"], snapshot.argo)
            return AppStage(
                "waiting", "its step of a RollingSync has not come" if is_in_steps else "someone must sync it", since
            )
        if self._awaits_only_pruning():
            return AppStage("waiting", "someone must sync it with pruning", since)
        return AppStage("syncing", "its automatic sync is about to start", since)

    def _of_health(self) -> AppStage:
        status = self._status
        health, changed = status["health"], health_since(status, self.app["first_seen"]).time
        since = max(changed, status.get("deployed_at", ""), time_text(self.landed_at))
        if health == "Degraded":
            when = ", as it was before the commit" if "" < changed < time_text(self.landed_at) else ""
            return AppStage("failed", f"it is Degraded{when}: {status.get('health_message', '')}".rstrip(": "), changed)
        if health == "Suspended":
            return AppStage("waiting", "it is Suspended, as by a paused rollout", changed)
        if health == "Healthy":
            return AppStage("healthy", "it has the commit", since)
        return AppStage("syncing", f"it is {health or 'of unknown health'}", changed)
