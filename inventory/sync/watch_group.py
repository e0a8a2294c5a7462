"""The watches of one instance, and how far they have come together."""

from concurrent.futures import Future
from datetime import datetime
from typing import NamedTuple

import orjson

from inventory.kube.objects import APPLICATION
from inventory.models import Instance
from inventory.sources.config import InstanceConfig
from inventory.sync.api_sync import STREAM
from inventory.sync.kinds import APPLICATIONS
from inventory.sync.listing import Listing
from inventory.sync.stream import StreamWatch
from inventory.sync.watch import Watch
from inventory.sync.watch_loop import WatchLoop
from inventory.sync.watched import WatchedInstance


class GroupProgress(NamedTuple):
    """The fields of a `WatchProgress` that the watches decide."""

    current_at: datetime | None = None
    synced_at: datetime | None = None
    versions: str = "{}"


def _suits(config: InstanceConfig, path: str) -> bool:
    """The last sync's listings may be from a source that the instance no longer has."""
    return config.api is not None if path == STREAM.path else config.reads_kubernetes


class WatchGroup:
    def __init__(self, instance: WatchedInstance, loop: WatchLoop, earlier: GroupProgress) -> None:
        """`earlier` is from the last watcher. Its versions are newer than the lists', which may have expired."""
        self.instance, self._loop, self._first_row = instance, loop, instance.row
        self._versions = orjson.loads(earlier.versions) if earlier.synced_at == instance.row.synced_at else {}
        self._current_at = instance.checked_at = earlier.current_at
        self._watches: dict[str, tuple[Watch, Future[None]]] = {}
        self._check: Future[None] | None = None

    def is_outdated(self, config: InstanceConfig, row: Instance) -> bool:
        """After an outage its watches may be in a long pause, or at a version from before etcd was restored."""
        first = self._first_row
        is_back = row.state != "failed" and (first.state == "failed" or row.failure_count != first.failure_count)
        return is_back or row.api_server != first.api_server or config != self.instance.config

    def update(self, row: Instance) -> None:
        """Starts and ends watches, so that there is one for each listing of the last full sync."""
        instance = self.instance
        instance.row = row
        wanted = {each["path"]: each for each in row.listings if _suits(instance.config, each["path"])}
        for path, (_, running) in list(self._watches.items()):
            if path not in wanted or running.done():
                self._watches.pop(path)[1].cancel()
        # Applications first, since most changes are theirs.
        for path in sorted(wanted.keys() - self._watches.keys(), key=lambda at: wanted[at]["kind"] != APPLICATION.kind):
            watch = (StreamWatch if path == STREAM.path else Watch)(instance, Listing(**wanted[path]))
            watch.listing.version = self._versions.pop(path, watch.listing.version)
            self._watches[path] = watch, self._loop.start(watch, instance)
        if (self._check is None or self._check.done()) and instance.needs_check:
            apps = next(each.listing for each, _ in self._watches.values() if each.listing.kind == APPLICATION.kind)
            self._check = self._loop.run(instance.check(apps.objects(APPLICATIONS), apps.version, self._loop.checking))

    def close(self) -> None:
        for running in filter(None, [self._check, *(running for _, running in self._watches.values())]):
            running.cancel()
        self.instance.close()

    @property
    def has_started(self) -> bool:
        return all(watch.has_tried.is_set() for watch, _ in self._watches.values())

    def progress(self) -> GroupProgress:
        """The data is current up to the oldest of the watches' last signs of life and the last check."""
        watches = [watch for watch, _ in self._watches.values()]
        times = [self.instance.last_check, *(watch.heard_at if watch.is_trusted else None for watch in watches)]
        if watches and all(times) and self.instance.can_spare_syncs:
            self._current_at = min(filter(None, times))
        versions = {watch.listing.path: watch.listing.version for watch in watches if watch.is_trusted}
        text = orjson.dumps(versions, option=orjson.OPT_SORT_KEYS).decode()
        return GroupProgress(self._current_at, self.instance.row.synced_at, text)
