"""Limits a server's peak memory to about that of one large query, however many run at once."""

import ctypes
import gc
import platform
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

_MANY_ROWS = 100_000
_M_ARENA_MAX, _M_MMAP_THRESHOLD = -8, -3
_lock = threading.RLock()


def large_query_lock(rows: int) -> AbstractContextManager[Any]:
    """Returns a lock that lets one large query run at a time. Small queries do not wait.

    Sorting a million rows briefly takes 100 MB.
    """
    return _lock if rows > _MANY_ROWS else nullcontext()


def return_freed_memory() -> None:
    """Configures glibc to return large freed arrays to the system.

    By default it gives each thread its own heap and moves large arrays there, where freed gaps are never reused.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1024 * 1024)


def release_unused_memory() -> None:
    """Frees what only the cycles of finished requests hold, and returns the gaps in glibc's heap to the system."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
