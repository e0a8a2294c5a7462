"""Deletes history that exceeds the age or size limits."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from django.db import transaction
from django.db.models import Count, QuerySet, Sum
from django.utils import timezone

from inventory.argocd.deploys import AppEvents
from inventory.argocd.syncs import time_text
from inventory.history.deploy_logs import fill, retention_cut, save_logs
from inventory.index.revisions import next_revision, note_write
from inventory.models import DeployLog, Instance, ResourceChange, TimelineEvent

# For each instance. They bound the memory that a process needs to search history.
MAX_RESOURCE_EVENTS = 500_000
MAX_CHANGES = 50_000
MAX_TIMELINE_EVENTS = 50_000
MAX_ENDED_LOGS = 20_000
_BATCH = 500


class _Row(NamedTuple):
    pk: int
    at: datetime
    owner: Hashable  # the app or other object that it is about
    size: int = 1


def _excess(newest_first: Iterable[_Row], most_rows: int, most_size: int) -> list[_Row]:
    """Chooses the rows that go. Owners keep theirs in turns, newest first, so a busy one displaces only its own."""
    turns: Counter[Hashable] = Counter()
    ranked = []
    for row in newest_first:
        turns[row.owner] += 1
        ranked.append((turns[row.owner], row))
    by_worth = [row for _, row in sorted(ranked, key=lambda each: each[0])]
    total = 0
    for count, row in enumerate(by_worth):
        total += row.size
        if count >= most_rows or total > most_size:
            return by_worth[count:]
    return []


def _excess_changes(changes: QuerySet[ResourceChange]) -> list[_Row]:
    size = changes.aggregate(changes=Count("at"), events=Sum("size", default=0))
    if size["changes"] <= MAX_CHANGES and size["events"] <= MAX_RESOURCE_EVENTS:
        return []
    stored = changes.order_by("-at", "-pk").values_list("pk", "at", "namespace", "name", "size")
    rows = (_Row(pk, at, (namespace, name), size) for pk, at, namespace, name, size in stored)
    return _excess(rows, MAX_CHANGES, MAX_RESOURCE_EVENTS)


def _excess_events(events: QuerySet[TimelineEvent]) -> list[_Row]:
    if events.count() <= MAX_TIMELINE_EVENTS:
        return []
    stored = (
        (pk, at, orjson.loads(body)) for pk, at, body in events.order_by("-at", "-pk").values_list("pk", "at", "body")
    )
    rows = (_Row(pk, at, (body["namespace"], body["name"])) for pk, at, body in stored)
    return _excess(rows, MAX_TIMELINE_EVENTS, MAX_TIMELINE_EVENTS)


def _excess_logs(ended: QuerySet[DeployLog]) -> list[_Row]:
    if ended.count() <= MAX_ENDED_LOGS:
        return []
    stored = ended.order_by("-ended", "-pk").values_list("pk", "ended", "namespace", "name")
    rows = (_Row(pk, at, (namespace, name)) for pk, at, namespace, name in stored if at)
    return _excess(rows, MAX_ENDED_LOGS, MAX_ENDED_LOGS)


@contextmanager
def _deleting(instance_id: int) -> Iterator[tuple[Instance, int]]:
    """Opens a transaction that deletes rows, and gives the instance and the revision of that write."""
    with transaction.atomic():
        instance = Instance.objects.select_for_update().get(pk=instance_id)
        revision = next_revision(instance)
        yield instance, revision
        note_write(instance, revision, removes_rows=True)


def _expire_deploys(instance_id: int, cut: datetime) -> None:
    due = DeployLog.objects.filter(instance_id=instance_id, oldest__lte=cut)
    while due.exists():
        with _deleting(instance_id) as (_, revision):
            kept, emptied = [], []
            for log in due[:_BATCH]:
                events = AppEvents.read(log.events)
                events.trim(time_text(cut))
                if events.oldest:
                    fill(log, events, revision)
                    kept.append(log)
                else:
                    emptied.append(log.pk)
            save_logs(kept)
            DeployLog.objects.filter(pk__in=emptied).delete()


def _delete(instance_id: int, model: Any, excess: list[_Row]) -> None:
    for start in range(0, len(excess), _BATCH):
        rows = excess[start : start + _BATCH]
        with _deleting(instance_id) as (instance, _):
            model.objects.filter(pk__in=[row.pk for row in rows]).delete()
            instance.history_cut_at = max(filter(None, [instance.history_cut_at, *(row.at for row in rows)]))
            instance.save(update_fields=["history_cut_at"])


def expire_history(instance_id: int) -> None:
    """Drops what is older than the retention, and then what exceeds the size limits."""
    cut = retention_cut(timezone.now())
    changes = ResourceChange.objects.filter(instance_id=instance_id)
    events = TimelineEvent.objects.filter(instance_id=instance_id)
    if changes.filter(at__lte=cut).exists() or events.filter(at__lte=cut).exists():
        with _deleting(instance_id):
            changes.filter(at__lte=cut).delete()
            events.filter(at__lte=cut).delete()
    _expire_deploys(instance_id, cut)
    _delete(instance_id, ResourceChange, _excess_changes(changes))
    _delete(instance_id, TimelineEvent, _excess_events(events))
    _delete(
        instance_id, DeployLog, _excess_logs(DeployLog.objects.filter(instance_id=instance_id, ended__isnull=False))
    )
