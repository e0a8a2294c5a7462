"""Keeps a watch on each listing of each instance. All of them wait on one event loop."""

import asyncio
import threading
from concurrent.futures import Future
from typing import Any

from inventory.models import Instance
from inventory.sources.config import InstanceConfig
from inventory.sources.source import Connect
from inventory.sync.api_sync import STREAM
from inventory.sync.full import KnownInstances
from inventory.sync.listing import Listing
from inventory.sync.stream import StreamWatch
from inventory.sync.threads import Writers
from inventory.sync.watch import Watch, WatchedInstance


def _suits(config: InstanceConfig, path: str) -> bool:
    """The last sync's listings may be from a source that the instance no longer has."""
    return config.api is not None if path == STREAM.path else config.reads_kubernetes


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    if unfinished := asyncio.all_tasks(loop):
        for task in unfinished:
            task.cancel()
        loop.run_until_complete(asyncio.wait(unfinished))
    loop.close()


class Watches:
    def __init__(self, connect: Connect) -> None:
        self._connect = connect
        self._watched: dict[int, WatchedInstance] = {}
        self._watches: dict[tuple[int, str], Future[None]] = {}
        self._failures_when_working: dict[int, int] = {}  # each instance's count, when it was last not failed
        self._loop, self._writers = asyncio.SelectorEventLoop(), Writers()
        self._thread = threading.Thread(target=_keep_running, args=[self._loop], name="watch loop", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._writers.close()

    def update(self, instances: KnownInstances) -> None:
        """Starts and ends watches, so that there is one for each listing of these instances' last full syncs."""
        watched: dict[int, WatchedInstance] = {}
        wanted: dict[tuple[int, str], dict[str, Any]] = {}
        for config, row in instances:
            known = self._watched.get(row.pk)
            if self._is_back_from_outage(row) or known is None or known.config != config:
                known = WatchedInstance(config, row.pk, self._connect, self._writers)
            watched[row.pk], known.listings = known, row.listings
            wanted |= {(row.pk, each["path"]): each for each in row.listings if _suits(config, each["path"])}
        for key, watch in list(self._watches.items()):
            if key not in wanted or watched[key[0]] is not self._watched[key[0]] or watch.done():
                self._watches.pop(key).cancel()
        self._watched = watched
        for (pk, path), listing in wanted.items():
            if (pk, path) not in self._watches:
                started = (StreamWatch if path == STREAM.path else Watch)(watched[pk], Listing(**listing))
                self._watches[pk, path] = asyncio.run_coroutine_threadsafe(started.run(), self._loop)

    def _is_back_from_outage(self, row: Instance) -> bool:
        """Its watches may be in a long pause by now, or at a version from before etcd was restored."""
        if row.state == "failed" or self._failures_when_working.get(row.pk) == row.failure_count:
            return False
        self._failures_when_working[row.pk] = row.failure_count
        return True
