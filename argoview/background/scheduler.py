"""Runs the watches and, unless Redis leaves it to Celery, the periodic work. It needs few threads and connections."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from functools import partial

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from argoview.background.periodic import PERIODIC_WORK, PLANS, DueJob, PeriodicWork, connect
from argoview.background.queue import JobQueue
from argoview.background.sessions import limit_sessions
from inventory.formats.documents import InputError
from inventory.index.applications import APPLICATIONS
from inventory.sources.config import InstanceConfig
from inventory.sync.full import known_instances
from inventory.sync.watches import Watches

log = logging.getLogger(__name__)

_TICK_SECONDS, _LONGEST_TICK_SECONDS = 0.5, 2
_SHARE_OF_A_CORE = 0.02  # that the ticks may take; with many instances they come less often
_PAUSE_AFTER_ERROR_SECONDS = 5


class Scheduler:
    """It starts nothing before `run`, so it can be made before a fork."""

    def __init__(
        self, instances: Callable[[], Sequence[InstanceConfig]], on_tick: Callable[[], None] = lambda: None
    ) -> None:
        self._read_instances, self._on_tick = instances, on_tick
        self._instances: Sequence[InstanceConfig] = ()
        self._stopped = threading.Event()
        self._last_error = ""

    def stop(self) -> None:
        self._stopped.set()

    def instances(self) -> Sequence[InstanceConfig]:
        try:
            self._instances = self._read_instances()
        except InputError as error:
            self._log_once(f"{error}; going on with the instances read before")
        return self._instances

    def run(self, keeps_index: bool = False, *, watches: bool = True, works: bool = True) -> None:
        """`keeps_index` is for a process that also answers requests. Two processes can each take one of the parts."""
        limit_sessions()
        connection.close()
        queues = {
            work: JobQueue(work.task, partial(self._do, work, keeps_index), work.threads)
            for work in (PERIODIC_WORK if works and not settings.REDIS_URL else ())
        }
        with closing(connection), closing(Watches(connect)) if watches else nullcontext() as watching:
            try:
                while not self._stopped.is_set():
                    started = time.thread_time()
                    try:
                        self._tick(queues, watching)
                    except DatabaseError as error:
                        self._log_once(f"the database cannot be used: {error}")
                        connection.close()
                    pause = (time.thread_time() - started) / _SHARE_OF_A_CORE
                    self._stopped.wait(min(max(pause, _TICK_SECONDS), _LONGEST_TICK_SECONDS))
            finally:
                for queue in queues.values():
                    queue.offer([])

    def _tick(self, queues: dict[PeriodicWork, JobQueue], watches: Watches | None) -> None:
        if watches:
            self._on_tick()
        known = known_instances(self.instances())
        for work, queue in queues.items():
            queue.offer(work.due(known))
        if watches:
            watches.update(known)

    def _do(self, work: PeriodicWork, keeps_index: bool, job: DueJob) -> None:
        try:
            work.run(self._instances, *job.arguments)
        except Exception as error:
            name = " ".join((work.task, *job.arguments))
            log.error("%s stopped: %s", name, error, exc_info=not isinstance(error, DatabaseError))
            self._stopped.wait(_PAUSE_AFTER_ERROR_SECONDS)
        finally:
            connection.close()
            if work is PLANS and not keeps_index:
                APPLICATIONS.release()  # which a plan may have loaded

    def _log_once(self, text: str) -> None:
        if text != self._last_error:
            self._last_error = text
            log.error("%s", text)
