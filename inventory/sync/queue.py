"""Runs the full syncs that are due, a few at a time, since the lock of each holds a database connection."""

import threading
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from inventory.sources.config import InstanceConfig


class DueSync(NamedTuple):
    config: InstanceConfig
    has_failed: bool


class SyncQueue:
    """The instance that had its turn longest ago goes first.

    Failed instances get at most half the threads: they are due every few seconds, and may each hang until a timeout.
    """

    def __init__(self, sync: Callable[[InstanceConfig], None], threads: int) -> None:
        self._sync, self._threads = sync, threads
        self._lock = threading.Lock()
        self._waiting: list[DueSync] = []
        self._running: dict[str, DueSync] = {}
        self._last_turns: dict[str, int] = {}
        self._turn_numbers = count()

    def offer(self, due: list[DueSync]) -> None:
        """Replaces the syncs that wait."""
        with self._lock:
            waiting = (each for each in due if each.config.name not in self._running)
            self._waiting = sorted(waiting, key=lambda each: self._last_turns.get(each.config.name, -1))
            while first := self._next():
                threading.Thread(target=self._work, args=[first], name="sync thread", daemon=True).start()

    def _next(self) -> DueSync | None:
        if len(self._running) >= self._threads:
            return None
        may_retry = sum(each.has_failed for each in self._running.values()) < max(self._threads // 2, 1)
        chosen = next((each for each in self._waiting if may_retry or not each.has_failed), None)
        if chosen:
            self._waiting.remove(chosen)
            self._running[chosen.config.name] = chosen
            self._last_turns[chosen.config.name] = next(self._turn_numbers)
        return chosen

    def _work(self, due: DueSync | None) -> None:
        while due:
            try:
                self._sync(due.config)
            finally:
                with self._lock:
                    del self._running[due.config.name]
            with self._lock:
                due = self._next()
