"""Has Linux keep a program from the network and from files that are not its own.

The renderer refuses such references before it starts a program. This is the second guard, for what that overlooks.
Landlock and seccomp bind one thread and what it starts, so each program is started from a thread of its own.
"""

import ctypes
import os
import platform
import struct
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from decisions.base.errors import Unknown

T = TypeVar("T")
# It is told what is missing, before the program starts. It raises to prevent that.
GapHandler = Callable[[str], None]

# From the kernel's manual pages: landlock(7), seccomp(2) and prctl(2).
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _ALL_ACCESS = 1, 2, 4, 8, (1 << 13) - 1
_SET_SECCOMP, _SET_NO_NEW_PRIVS = 22, 38
_ARCHITECTURE_AND_SOCKET_CALL = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_SYSTEM = ("/usr", "/lib", "/lib64", "/bin", "/nix/store", "/etc/ld.so.cache", "/dev/urandom")


def _refuse(gap: str) -> None:
    raise Unknown(f"its build cannot be confined: {gap}")


_on_gap: GapHandler = _refuse


@contextmanager
def handling_gaps(handler: GapHandler) -> Iterator[None]:
    """Lets `handler` decide on programs that cannot be confined, which otherwise do not run.

    It holds for the whole process, since builds run on other threads. It hears only once of a gap that it accepts.
    """
    global _on_gap
    accepted, lock = set[str](), threading.Lock()

    def once(gap: str) -> None:
        with lock:
            if gap not in accepted:
                handler(gap)
                accepted.add(gap)

    before, _on_gap = _on_gap, once
    try:
        yield
    finally:
        _on_gap = before


def confined(start: Callable[[], T], *, writes: Path, reads: Sequence[Path]) -> T:
    """Calls `start` with no sockets and only these paths. `handling_gaps` says what happens if that cannot be done."""
    # The pool's one thread is confined and then starts the program. The handler runs here, where it can still log.
    with ThreadPoolExecutor(1) as thread:
        if gap := thread.submit(_confine_thread, writes, reads).result():
            _on_gap(gap)
        return thread.submit(start).result()


def confinement_gap() -> str:
    """Says what is missing to confine a program here, if anything is. It makes every call that a build makes."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_confine_thread, Path(tempfile.gettempdir()), ()).result()


def _confine_thread(writes: Path, reads: Sequence[Path]) -> str:
    """Applies each guard that can be applied, and says why the others cannot."""
    system, machine, bits = platform.system(), platform.machine(), struct.calcsize("P") * 8
    if system != "Linux" or machine not in _ARCHITECTURE_AND_SOCKET_CALL or bits != 64:
        return f"seccomp and Landlock need 64-bit Linux on x86-64 or ARM64, not {bits}-bit {system} on {machine}"
    guards: dict[str, Callable[[], None]] = {
        "seccomp, which keeps it from the network": _forbid_sockets,
        "Landlock, which keeps it from other files": lambda: _restrict_files(writes, reads),
    }
    gaps = []
    for name, apply in guards.items():
        try:
            _call("PR_SET_NO_NEW_PRIVS", _libc().prctl, _SET_NO_NEW_PRIVS, 1, 0, 0, 0)  # each of them needs it
            apply()
        except OSError as error:
            gaps.append(f"{name}, is not available ({error.filename}: {error.strerror})")
    return "; ".join(gaps)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(name: str, function: Callable[..., int], *arguments: Any) -> int:
    result = function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), name)
    return result


def _forbid_sockets() -> None:
    architecture, socket_call = _ARCHITECTURE_AND_SOCKET_CALL[platform.machine()]
    steps = [
        (0x20, 0, 0, 4),  # load the program's architecture
        (0x15, 1, 0, architecture),  # if it is another, such as i386, whose calls have other numbers
        (0x06, 0, 0, 0x80000000),  # end the program
        (0x20, 0, 0, 0),  # load the call's number
        (0x15, 0, 1, socket_call),  # if it is socket()
        (0x06, 0, 0, 0x0005000D),  # fail with EACCES
        (0x06, 0, 0, 0x7FFF0000),  # else allow it
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    _call("PR_SET_SECCOMP", _libc().prctl, _SET_SECCOMP, 2, program, 0, 0)


def _restrict_files(writes: Path, reads: Sequence[Path]) -> None:
    rules = [(path, _EXECUTE | _READ_FILE | _READ_DIR) for path in (*map(Path, _SYSTEM), *reads)]
    ruleset = _call("landlock_create_ruleset", _libc().syscall, _CREATE_RULESET, struct.pack("Q", _ALL_ACCESS), 8, 0)
    try:
        for path, access in (*rules, (writes, _ALL_ACCESS & ~_EXECUTE), (Path(os.devnull), _READ_FILE | _WRITE_FILE)):
            _allow(ruleset, path, access)
        _call("landlock_restrict_self", _libc().syscall, _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: Path, access: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return  # the program could not reach it either
    try:
        rule = struct.pack("=Qi", access if path.is_dir() else access & ~_READ_DIR, descriptor)
        _call("landlock_add_rule", _libc().syscall, _ADD_RULE, ruleset, 1, rule, 0)
    finally:
        os.close(descriptor)
