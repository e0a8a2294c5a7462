"""Keeps a server's memory near that of one large question, however many are asked at once."""

import ctypes
import platform
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

_MANY_ROWS = 100_000
_M_ARENA_MAX, _M_MMAP_THRESHOLD = -8, -3
_turn = threading.RLock()


def room_for(rows: int) -> AbstractContextManager[Any]:
    """Sorting a million rows takes 100 MB for a moment, so such work takes turns. Small questions pass it."""
    return _turn if rows > _MANY_ROWS else nullcontext()


def return_freed_memory() -> None:
    """Left alone, glibc gives each thread a heap and moves large arrays there, where their gaps are never reused."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1024 * 1024)
