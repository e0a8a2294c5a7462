"""Limits a server's peak memory to about that of one large query, however many run at once."""

import ctypes
import gc
import mmap
import platform
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MANY_ROWS = 100_000
_M_ARENA_MAX, _M_MMAP_THRESHOLD = -8, -3
_lock = threading.RLock()
SMALLEST_SET_ASIDE_BYTES = 1024 * 1024
_set_aside: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_set_aside_lock = threading.Lock()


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
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 512 * 1024)


def release_unused_memory() -> None:
    """Frees what only the cycles of finished requests hold, and returns the gaps in glibc's heap to the system."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a long load, which makes no cycles. Looking for them would take a tenth of its time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def set_aside(values: NDArray[Any]) -> NDArray[Any]:
    """Moves a large array into a temporary file, from which it is read again when needed. Do not change the result.

    A compaction would otherwise hold a second index in memory until all of it is saved.
    """
    if values.nbytes < SMALLEST_SET_ASIDE_BYTES or sys.platform != "linux":
        return values
    try:
        with tempfile.TemporaryFile() as file:
            file.write(values.data)
            file.flush()
            # Not read-only, since pickle would keep it so in the cache file.
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    except OSError:
        return values
    with _set_aside_lock:
        _set_aside.add(mapped)
    return np.frombuffer(mapped, values.dtype)


def unload_set_aside() -> None:
    """Gives back the pages that reading such arrays has brought in."""
    with _set_aside_lock:
        for mapped in _set_aside:
            mapped.madvise(mmap.MADV_DONTNEED)
