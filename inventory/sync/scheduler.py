"""Keeps instances synced and watched from threads, so that a slow one delays no other."""

import logging
import threading
from collections.abc import Callable, Sequence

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
from inventory.sync.stream import StreamWatch
from inventory.sync.watch import Watch

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5


def _suits(config: InstanceConfig, path: str) -> bool:
    """The last sync's listings may be from a source that the instance no longer has."""
    return config.api is not None if path == STREAM.path else config.reads_kubernetes


class Scheduler:
    """Starts a watch for each listing and, with `full_syncs`, each full sync that is due."""

    def __init__(self, instances: Callable[[], Sequence[InstanceConfig]], connect: Connect, full_syncs: bool) -> None:
        self._read_instances, self._connect, self._full_syncs = instances, connect, full_syncs
        self._instances: Sequence[InstanceConfig] = ()
        self._syncs: dict[str, threading.Thread] = {}
        self._watches: dict[tuple[int, str], Watch] = {}
        self._failures_when_working: dict[int, int] = {}  # each instance's count, when it was last not failed
        self._stopped = threading.Event()
        self._last_error = ""

    def stop(self) -> None:
        self._stopped.set()

    def run(self, on_tick: Callable[[], None] = lambda: None) -> None:
        while not self._stopped.is_set():
            on_tick()
            try:
                self._tick()
            except DatabaseError as error:
                self._log_once(f"the database cannot be used: {error}")
                connection.close()
            self._stopped.wait(TICK_SECONDS)
        for watch in self._watches.values():
            watch.stop()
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
        wanted: dict[tuple[int, str], tuple[InstanceConfig, Listing]] = {}
        for config in self._instances:
            row = register_instance(config)
            wanted |= {
                (row.pk, each["path"]): (config, Listing(**each))
                for each in row.listings
                if _suits(config, each["path"])
            }
            self._restart_after_outage(row)
            running = self._syncs.get(config.name)
            if self._full_syncs and not (running and running.is_alive()) and is_due(config):
                self._syncs[config.name] = threading.Thread(
                    target=self._sync, args=[config], name=f"sync {config.name}", daemon=True
                )
                self._syncs[config.name].start()
        for key, watch in list(self._watches.items()):
            if key not in wanted or wanted[key][0] != watch.config:
                self._watches.pop(key).stop()
        for key, (config, listing) in wanted.items():
            if key not in self._watches:
                watch_type = StreamWatch if listing.path == STREAM.path else Watch
                self._watches[key] = watch_type(config, self._connect, key[0], listing)
                self._watches[key].start()

    def _restart_after_outage(self, row: Instance) -> None:
        """Its watches may be in a long pause by now, or at a version from before etcd was restored."""
        if row.state != "failed" and self._failures_when_working.get(row.pk) != row.failure_count:
            self._failures_when_working[row.pk] = row.failure_count
            for key in [key for key in self._watches if key[0] == row.pk]:
                self._watches.pop(key).stop()

    def _sync(self, config: InstanceConfig) -> None:
        try:
            if sync_if_due(config, self._connect):
                WRITE_FAILURES.pop(config.name, None)
        except Exception as error:
            note_write_failure(config.name, error)
            log.error("%s: the sync stopped: %s", config.name, error, exc_info=not isinstance(error, DatabaseError))
            self._stopped.wait(5)
        finally:
            connection.close()
