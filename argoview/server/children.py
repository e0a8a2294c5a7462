"""Forks the server's processes, replaces one that dies, and ends them all. It needs Linux."""

import ctypes
import logging
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, NoReturn

from django.db import connection

log = logging.getLogger(__name__)

_PR_SET_PDEATHSIG = 1
_STOPPING = {signal.SIGINT, signal.SIGTERM}
_SHORTEST_LIFE_SECONDS = 1


class _Child(NamedTuple):
    name: str
    work: Callable[[], None]
    started: float


@contextmanager
def _stop_signals_held() -> Iterator[None]:
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)


def _live(child: _Child, parent: int) -> NoReturn:
    """Never returns, since the stack that it would return to is the parent's."""
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() == parent:
            # Ctrl-C reaches the whole group, and the parent decides what follows.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)
            child.work()
        os._exit(0)
    except BaseException:
        log.exception("the %s stopped on an error", child.name)
    finally:
        os._exit(1)


class Children:
    """The process that uses it must have no other thread, since a fork copies locks but not their holders."""

    def __init__(self) -> None:
        self._running: dict[int, _Child] = {}
        self._retired: set[int] = set()

    def start(self, name: str, work: Callable[[], None]) -> int:
        connection.close()
        child, parent = _Child(name, work, time.monotonic()), os.getpid()
        with _stop_signals_held():
            if not (pid := os.fork()):
                _live(child, parent)
            self._running[pid] = child
        return pid

    def run(self, name: str, work: Callable[[], None]) -> bool:
        """Does the work in a child, so that the memory it takes goes with it. Returns whether it succeeded."""
        pid = self.start(name, work)
        status = os.waitpid(pid, 0)[1]
        del self._running[pid]
        return status == 0

    def retire(self, pid: int) -> None:
        self._retired.add(pid)
        os.kill(pid, signal.SIGTERM)

    def keep_alive(self) -> NoReturn:
        while True:
            pid, status = os.wait()
            # As a container's first process it also inherits orphans.
            if (child := self._running.pop(pid, None)) is None or pid in self._retired:
                self._retired.discard(pid)
                continue
            log.error("the %s ended with %d, and is started again", child.name, os.waitstatus_to_exitcode(status))
            time.sleep(max(child.started + _SHORTEST_LIFE_SECONDS - time.monotonic(), 0))
            self.start(child.name, child.work)

    def stop(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for pid in self._running:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        for pid in self._running:
            with suppress(ChildProcessError):
                while not os.waitpid(pid, os.WNOHANG)[0]:
                    if time.monotonic() > deadline:
                        os.kill(pid, signal.SIGKILL)
                    time.sleep(0.02)
