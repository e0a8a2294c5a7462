"""Keeps watches on this process's share of the instances, and stores how far they have come."""

import time
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from inventory.models import WatchProgress
from inventory.sources.source import Connect
from inventory.sync.full import KnownInstances, request_sync
from inventory.sync.replicas import Replica
from inventory.sync.threads import Writers
from inventory.sync.watch_group import GroupProgress, WatchGroup
from inventory.sync.watch_loop import WatchLoop
from inventory.sync.watched import WatchedInstance

REPORT_SECONDS = 2


class _Reported(NamedTuple):
    at: datetime
    progress: GroupProgress


class Watches:
    def __init__(self, connect: Connect) -> None:
        self._connect, self._replica = connect, Replica()
        self._loop, self._writers = WatchLoop(), Writers()
        self._groups: dict[int, WatchGroup] = {}
        self._reported: dict[int, _Reported] = {}
        self._next_report = 0.0

    def close(self) -> None:
        for pk in list(self._groups):
            self._end(pk)
        self._loop.close()
        self._writers.close()

    def update(self, instances: KnownInstances) -> None:
        share = self._replica.share([config.name for config, _ in instances])
        stored = {pk: rest for pk, *rest in WatchProgress.objects.values_list("pk", "watcher", "reported_at")}
        kept = set()
        for config, row in instances:
            watcher, reported_at = stored.get(row.pk, ("", None))
            group = self._groups.get(row.pk)
            # One that has become another's share is kept until that one has opened its watches.
            if config.name not in share and not (group and watcher == self._replica.name):
                continue
            if group and group.instance.config != config:
                request_sync(config.name)  # its kubeconfig or context may be another
            if group and (group.is_outdated(config, row) or self._was_restored(row.pk, reported_at)):
                self._end(row.pk)
            if row.pk not in self._groups:
                instance = WatchedInstance(config, row, self._connect, self._writers)
                self._groups[row.pk] = WatchGroup(instance, self._loop, _stored_progress(row.pk))
            self._groups[row.pk].update(row)
            kept.add(row.pk)
        for pk in self._groups.keys() - kept:
            self._end(pk)
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + REPORT_SECONDS
            self._report(share, {pk for pk, (watcher, _) in stored.items() if watcher == self._replica.name})

    def _end(self, pk: int) -> None:
        self._groups.pop(pk).close()
        self._reported.pop(pk, None)

    def _was_restored(self, pk: int, reported_at: datetime | None) -> bool:
        """A database that lost the last report has also lost changes, which the watches are past."""
        return pk in self._reported and (reported_at is None or reported_at < self._reported[pk].at)

    def _report(self, share: set[str], claimed: set[int]) -> None:
        now, changed = timezone.now(), {}
        for pk, group in sorted(self._groups.items()):  # in one order, so that two replicas cannot deadlock
            if group.instance.config.name in share and group.has_started:
                progress, last = group.progress(), self._reported.get(pk)
                if pk not in claimed or last is None or last.progress != progress:
                    changed[pk] = _Reported(now, progress)
        WatchProgress.objects.bulk_create(
            [WatchProgress(pk, self._replica.name, now, *each.progress) for pk, each in changed.items()],
            update_conflicts=True,
            unique_fields=["instance"],
            update_fields=["watcher", "reported_at", *GroupProgress._fields],
        )
        self._reported |= changed


def _stored_progress(pk: int) -> GroupProgress:
    return GroupProgress(*(WatchProgress.objects.filter(pk=pk).values_list(*GroupProgress._fields).first() or ()))
