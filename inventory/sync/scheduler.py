"""Keeps instances synced and watched with a bounded number of threads and database connections."""

import asyncio
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from inventory.formats.documents import InputError
from inventory.index.instances import WRITE_FAILURES
from inventory.models import Instance
from inventory.sources.config import InstanceConfig
from inventory.sources.source import Connect
from inventory.sync.api_sync import STREAM
from inventory.sync.full import is_due, note_write_failure, register_instance, sync_if_due
from inventory.sync.listing import Listing
from inventory.sync.queue import DueSync, SyncQueue
from inventory.sync.stream import StreamWatch
from inventory.sync.threads import Writers
from inventory.sync.watch import Watch, WatchedInstance

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5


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


class Scheduler:
    """Starts a watch for each listing and, with `full_syncs`, each full sync that is due."""

    def __init__(self, instances: Callable[[], Sequence[InstanceConfig]], connect: Connect, full_syncs: bool) -> None:
        self._read_instances, self._connect, self._full_syncs = instances, connect, full_syncs
        self._instances: Sequence[InstanceConfig] = ()
        self._watched: dict[int, WatchedInstance] = {}
        self._watches: dict[tuple[int, str], Future[None]] = {}
        self._failures_when_working: dict[int, int] = {}  # each instance's count, when it was last not failed
        self._syncs = SyncQueue(self._sync, settings.ARGOVIEW_SYNCS)
        self._loop, self._writers = asyncio.SelectorEventLoop(), Writers()
        self._stopped = threading.Event()
        self._last_error = ""

    def stop(self) -> None:
        self._stopped.set()

    def run(self, on_tick: Callable[[], None] = lambda: None) -> None:
        watches = threading.Thread(target=_keep_running, args=[self._loop], name="watch loop", daemon=True)
        watches.start()
        try:
            while not self._stopped.is_set():
                on_tick()
                try:
                    self._tick()
                except DatabaseError as error:
                    self._log_once(f"the database cannot be used: {error}")
                    connection.close()
                self._stopped.wait(TICK_SECONDS)
        finally:
            self._syncs.offer([])
            self._loop.call_soon_threadsafe(self._loop.stop)
            watches.join()
            self._writers.close()
            connection.close()

    def _log_once(self, text: str) -> None:
        if text != self._last_error:
            self._last_error = text
            log.error("%s", text)

    def _tick(self) -> None:
        try:
            self._instances = self._read_instances()
        except InputError as error:
            self._log_once(f"{error}; going on with the instances read before")
        stored = {row.name: row for row in Instance.objects.all()}
        rows = [(config, stored.get(config.name) or register_instance(config)) for config in self._instances]
        if self._full_syncs:
            self._syncs.offer([DueSync(config, row.state == "failed") for config, row in rows if is_due(config, row)])
        self._update_watches(rows)

    def _update_watches(self, rows: list[tuple[InstanceConfig, Instance]]) -> None:
        watched: dict[int, WatchedInstance] = {}
        wanted: dict[tuple[int, str], dict[str, Any]] = {}
        for config, row in rows:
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

    def _sync(self, config: InstanceConfig) -> None:
        try:
            if sync_if_due(config, self._connect):
                WRITE_FAILURES.discard(config.name)
        except Exception as error:
            note_write_failure(config.name, error)
            log.error("%s: the sync stopped: %s", config.name, error, exc_info=not isinstance(error, DatabaseError))
            self._stopped.wait(5)
        finally:
            connection.close()
