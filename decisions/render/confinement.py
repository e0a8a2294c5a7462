"""Has Linux keep a program from the network and from files that are not its own.

The renderer refuses such references before it starts a program. This is the second guard, for what that overlooks.
Landlock and seccomp bind one thread and what it starts, so each program is started from a thread of its own.
"""

import ctypes
import os
import platform
import struct
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

# From the kernel's manual pages: landlock(7), seccomp(2) and prctl(2).
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _ALL_ACCESS = 1, 2, 4, 8, (1 << 13) - 1
_SET_SECCOMP, _SET_NO_NEW_PRIVS = 22, 38
_SOCKET_CALL = {"x86_64": 41, "aarch64": 198}
_SYSTEM = ("/usr", "/lib", "/lib64", "/bin", "/nix/store", "/etc/ld.so.cache", "/dev/urandom")


def confined(start: Callable[[], T], *, writes: Path, reads: Sequence[Path]) -> T:
    """Calls `start` with no sockets and only these paths, as far as the kernel offers that."""
    if sys.platform != "linux" or platform.machine() not in _SOCKET_CALL:
        return start()

    def restricted() -> T:
        if _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0:
            _forbid_sockets()
            _restrict_files(writes, reads)
        return start()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(restricted).result()


def confines_files() -> bool:
    return sys.platform == "linux" and _call("syscall", _CREATE_RULESET, 0, 0, 1) > 0


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _call(function: str, *arguments: Any) -> int:
    return int(getattr(_libc(), function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


def _forbid_sockets() -> None:
    steps = [
        (0x20, 0, 0, 0),  # load the call's number
        (0x15, 0, 1, _SOCKET_CALL[platform.machine()]),  # if it is socket()
        (0x06, 0, 0, 0x0005000D),  # fail with EACCES
        (0x06, 0, 0, 0x7FFF0000),  # else allow it
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)


def _restrict_files(writes: Path, reads: Sequence[Path]) -> None:
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("Q", _ALL_ACCESS), 8, 0)
    if ruleset < 0:
        return
    rules = [(path, _EXECUTE | _READ_FILE | _READ_DIR) for path in (*map(Path, _SYSTEM), *reads)]
    for path, access in (*rules, (writes, _ALL_ACCESS & ~_EXECUTE), (Path(os.devnull), _READ_FILE | _WRITE_FILE)):
        with suppress(OSError):
            descriptor = os.open(path, os.O_PATH)
            allowed = access if path.is_dir() else access & ~_READ_DIR
            _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, descriptor), 0)
            os.close(descriptor)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
