"""Ties the programs that a process starts, and its temporary folders, to the life of that process.

Each program has a process group of its own, which holds what it starts in turn. A process that is killed can end none
of them, so while it has any, a small shell waits on a pipe from it. The kernel closes that pipe however the process
ends. PR_SET_PDEATHSIG would not do: it follows the thread that starts a program, and reaches no grandchild.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from inventory.system.files import Lease, remove_unless_leased

_SCRATCH = "argoview-scratch-"
# Each line lists the groups that run. Its argument starts the path of each of the process's temporary folders.
_WATCH = """
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "${1:?}"*
"""


class ProcessStopping(SystemExit):
    """Takes the place of a program's result, so that no work goes on as if the program had failed by itself."""


def kill_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


class _Watchdog:
    def __init__(self) -> None:
        self._lock = threading.RLock()  # a signal's handler may interrupt its holder
        self._shell: subprocess.Popen[bytes] | None = None
        self._users, self._groups = 0, set[int]()
        self.prefix, self.is_stopping = f"{_SCRATCH}{secrets.token_hex(8)}-", False

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._lock:
            self._shell = self._shell or self._start()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self.dismiss()

    def _start(self) -> subprocess.Popen[bytes]:
        folders = []
        with suppress(FileNotFoundError):  # there is no temporary folder
            folders.append(str(Path(tempfile.gettempdir(), self.prefix)))
        return subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, "argoview-watchdog", *folders],
            bufsize=0,
            env={"PATH": os.defpath},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # out of reach of a signal to our group
        )

    def dismiss(self) -> None:
        """In a fork this only closes the copy of the pipe: Popen signals no process that is not a child."""
        shell, self._shell = self._shell, None
        if shell:
            with shell:
                shell.kill()

    def _report(self) -> None:
        assert self._shell and self._shell.stdin
        with suppress(BrokenPipeError):  # someone has ended it
            self._shell.stdin.write(" ".join(map(str, self._groups)).encode() + b"\n")

    def add(self, group: int) -> None:
        with self._lock:
            self._groups.add(group)
            self._report()

    def discard(self, group: int) -> None:
        with self._lock:
            self._groups.discard(group)
            self._report()

    def stop(self) -> None:
        with self._lock:
            self.is_stopping = True
            for group in self._groups:
                kill_group(group)


_watchdog = _Watchdog()


def _start_afresh() -> None:
    global _watchdog
    _watchdog.dismiss()
    _watchdog = _Watchdog()


os.register_at_fork(after_in_child=_start_afresh)


def _check_not_stopping() -> None:
    if _watchdog.is_stopping:
        raise ProcessStopping(1)


@contextmanager
def started(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a program with no terminal, as Popen does. An exception in the block ends its whole group."""
    _check_not_stopping()
    with _watchdog.running(), subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            _watchdog.add(process.pid)
            _check_not_stopping()
            yield process
        except BaseException:
            kill_group(process.pid)
            raise
        finally:
            _watchdog.discard(process.pid)
    _check_not_stopping()


def exit_on_signal(*_: object) -> NoReturn:
    """A signal's handler. It ends the programs first, since Python would wait for the threads that wait for them."""
    _watchdog.stop()
    sys.exit(0)


def stop_programs_on_ctrl_c() -> None:
    """They have no terminal, so it does not reach them. A second Ctrl-C ends the process at once."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        _watchdog.stop()
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a shell has a background job ignore it
        signal.signal(signal.SIGINT, interrupt)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Gives a private temporary folder, which goes with the block or with the process."""
    with _watchdog.running():
        folder = Path(tempfile.mkdtemp(prefix=_watchdog.prefix)).resolve()
        with closing(Lease(folder)):
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned_scratch() -> None:
    """Removes the folders of runs that were killed together with their watchdogs, as in a container."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*"):
            remove_unless_leased(folder)
