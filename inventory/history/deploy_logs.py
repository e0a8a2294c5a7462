"""Writes each Application's deploys and health changes to its `DeployLog`."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings

from inventory.argocd.application import Status
from inventory.argocd.deploys import AppEvents, Deploy, is_repeat
from inventory.argocd.syncs import UNDER_WAY, SyncRecord, time_text
from inventory.kube.objects import ObjectName
from inventory.kube.trim import to_json
from inventory.models import DeployLog

# Pods are replaced after a sync has ended. Images that change within this time, or while it is Progressing, are its.
_SETTLES_WITHIN = timedelta(minutes=15)
_TOLD_OF_SYNCS = ("operation", "deployed_at", "images", "revisions")
_WRITTEN = [field.name for field in DeployLog._meta.fields if field.name not in ("id", "instance", "namespace", "name")]


class PastApp(NamedTuple):
    """An Application as it was before it was deleted or moved, in the columns of a `DeployLog`."""

    cluster: str
    outline: str
    status: str
    resources: str


class AppChange(NamedTuple):
    name: ObjectName
    project: str
    old: Status | None
    new: Status | None  # None if it was deleted
    syncs: Sequence[SyncRecord] | None  # None if the new copy does not tell
    past: PastApp | None  # set if it was deleted or moved


def retention_cut(now: datetime) -> datetime:
    return now - timedelta(days=settings.ARGOVIEW_HISTORY_DAYS)


def fill(log: DeployLog, events: AppEvents, revision: int) -> None:
    log.revision, log.oldest = revision, datetime.fromisoformat(events.oldest)
    log.events, log.keys = to_json(vars(events)), events.packed_keys()


def save_logs(logs: Sequence[DeployLog]) -> None:
    DeployLog.objects.bulk_create(logs, update_conflicts=True, unique_fields=["id"], update_fields=_WRITTEN)


def _health_change(old: Status | None, new: Status, now: datetime) -> tuple[str, str, str] | None:
    before, since = old["health"] if old else "", new.get("health_since", "")
    since_before = old.get("health_since", "") if old else ""
    if before and new["health"] and before != new["health"]:
        return since if since and since != since_before else time_text(now), before, new["health"]
    # A later time for the same health means that it had another in between, which was not seen.
    is_unseen = not before or "" < since_before < since
    return (since, "", new["health"]) if is_unseen and since and new["health"] == "Degraded" else None


def _note_images(events: AppEvents, added: list[Deploy], old: Status, new: Status, now: datetime) -> None:
    """Gives the last deploy its images. If several came at once, it is not known whose they are."""
    if not events.deploys:
        return
    last, settled = events.deploys[-1], time_text(now - _SETTLES_WITHIN)
    # A self-heal in the middle of a rollout does not bring the rollout's images.
    whole = next((each for each in reversed(events.deploys) if "partial" not in each), None)
    if whole and whole["at"] > settled and "partial" in last and is_repeat(last, whole):
        last, added = whole, [each for each in added if each["at"] <= whole["at"] and each is not last]
    # An app that never synced reports no images because it has none.
    knew_images = old["sync"] and (old.get("never_synced") or not old["images_hidden"])
    # If the old status tells of no sync and ran the same revisions, its images may be from after this deploy.
    came_since = old["revisions"] != new["revisions"] or old.keys() & {"operation", "deployed_at", "never_synced"}
    if added == [last] and knew_images and came_since:
        last["images_before"] = old["images"]
    is_settling = last["result"] in UNDER_WAY or last["at"] > settled
    is_its = added == [last] or is_settling or old["health"] == "Progressing"
    if is_its and "images_before" in last and not new["images_hidden"]:
        last["images_after"] = new["images"]


class DeployLogWriter:
    """Collects the changes of one transaction, so that their logs are read and written together."""

    def __init__(self, instance_id: int, revision: int, now: datetime) -> None:
        self._instance_id, self._revision, self._now = instance_id, revision, now
        self._changes: list[AppChange] = []

    def note(self, change: AppChange) -> None:
        old, new = change.old, change.new
        has_news = new is not None and (
            _health_change(old, new, self._now) is not None
            or (bool(change.syncs) and (old is None or any(old.get(key) != new.get(key) for key in _TOLD_OF_SYNCS)))
        )
        if has_news or change.past:
            self._changes.append(change)

    def save(self) -> None:
        if not self._changes:
            return
        stored: dict[ObjectName, list[DeployLog]] = defaultdict(list)
        names = {change.name.name for change in self._changes}
        for log in DeployLog.objects.filter(instance_id=self._instance_id, name__in=names):
            stored[ObjectName(log.namespace, log.name)].append(log)
        written: list[DeployLog] = []
        for change in self._changes:
            logs = stored[change.name]
            current = next((log for log in logs if not log.ended), None)
            if current and change.past:
                written.append(self._ended(current, change.past))
                current = None
            if change.new and (updated := self._updated(current, change, change.new, logs)):
                written.append(updated)
        save_logs(written)

    def _ended(self, log: DeployLog, past: PastApp) -> DeployLog:
        events = AppEvents.read(log.events)
        events.add_syncs([])
        fill(log, events, self._revision)
        log.ended = self._now
        log.cluster, log.outline, log.status, log.resources = past
        return log

    def _updated(
        self, log: DeployLog | None, change: AppChange, new: Status, logs: list[DeployLog]
    ) -> DeployLog | None:
        events = AppEvents.read(log.events) if log else AppEvents()
        elsewhere = [deploy for each in logs if each.ended for deploy in AppEvents.read(each.events).deploys]
        added = [] if change.syncs is None else events.add_syncs(change.syncs, elsewhere)
        cut = time_text(retention_cut(self._now))
        if change.old:
            _note_images(events, [each for each in added if each["at"] > cut], change.old, new, self._now)
        if health_change := _health_change(change.old, new, self._now):
            events.add_health_change(*health_change)
        events.trim(cut)
        if not events.oldest or (log and AppEvents.read(log.events).deploys == events.deploys and not health_change):
            return None
        log = log or DeployLog(instance_id=self._instance_id, project=change.project, **change.name._asdict())
        fill(log, events, self._revision)
        return log
