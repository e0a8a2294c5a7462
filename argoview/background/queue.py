"""Runs the jobs that are due, a few at a time, since the lock of each holds a database connection."""

import threading
from collections.abc import Callable
from itertools import count

from argoview.background.periodic import DueJob


class JobQueue:
    """The job that had its turn longest ago goes first.

    Those that failed get at most half the threads: they are due every few seconds, and may each hang until a timeout.
    """

    def __init__(self, name: str, run: Callable[[DueJob], None], threads: int) -> None:
        self._name, self._run, self._threads = name, run, threads
        self._lock = threading.Lock()
        self._waiting: list[DueJob] = []
        self._running: dict[str, DueJob] = {}
        self._last_turns: dict[str, int] = {}
        self._turn_numbers = count()

    def offer(self, due: list[DueJob]) -> None:
        """Replaces the jobs that wait."""
        with self._lock:
            waiting = (each for each in due if each.lock not in self._running)
            self._waiting = sorted(waiting, key=lambda each: self._last_turns.get(each.lock, -1))
            while first := self._next():
                threading.Thread(target=self._work, args=[first], name=self._name, daemon=True).start()

    def _next(self) -> DueJob | None:
        if len(self._running) >= self._threads:
            return None
        may_retry = sum(each.has_failed for each in self._running.values()) < max(self._threads // 2, 1)
        chosen = next((each for each in self._waiting if may_retry or not each.has_failed), None)
        if chosen:
            self._waiting.remove(chosen)
            self._running[chosen.lock] = chosen
            self._last_turns[chosen.lock] = next(self._turn_numbers)
        return chosen

    def _work(self, due: DueJob | None) -> None:
        while due:
            try:
                self._run(due)
            finally:
                with self._lock:
                    del self._running[due.lock]
            with self._lock:
                due = self._next()
