"""By instance, why a change could not be stored. It is kept in memory, since the database refuses writes."""

import mmap
import os
import struct
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import orjson

_HEAD = struct.Struct("II")  # the length and the checksum of the JSON that follows
_BYTES = 8 * 1024 * 1024  # only the pages that are written take memory
_LONGEST_CAUSE = 200


class WriteFailures:
    """Processes that are forked share it: those that sync and watch write, and those that answer read."""

    def __init__(self) -> None:
        self._memory, self._lock = mmap.mmap(-1, _BYTES), threading.RLock()
        self._head = (0, 0)
        self._causes: dict[str, str] = {}
        # A file to lock that needs no disk. Only Linux has one, and only there does argoview fork.
        self._file = os.memfd_create("write failures") if hasattr(os, "memfd_create") else None

    @contextmanager
    def _as_only_writer(self) -> Iterator[None]:
        with self._lock:
            if self._file is not None:
                os.lockf(self._file, os.F_LOCK, 0)
            try:
                yield
            finally:
                if self._file is not None:
                    os.lockf(self._file, os.F_ULOCK, 0)

    def _read(self) -> dict[str, str]:
        with self._lock:
            length, checksum = head = _HEAD.unpack_from(self._memory)
            if head != self._head:
                text = self._memory[_HEAD.size : _HEAD.size + length]
                if text and zlib.crc32(text) == checksum:  # or it is being written, and the last state still holds
                    self._head, self._causes = head, orjson.loads(text)
            return self._causes

    def _write(self, causes: dict[str, str]) -> None:
        text = orjson.dumps(causes)
        self._memory[: _HEAD.size + len(text)] = _HEAD.pack(len(text), zlib.crc32(text)) + text

    def get(self, name: str) -> str | None:
        return self._read().get(name)

    def __contains__(self, name: str) -> bool:
        return name in self._read()

    def __setitem__(self, name: str, cause: str) -> None:
        with self._as_only_writer():
            self._write(self._read() | {name: cause[:_LONGEST_CAUSE]})

    def discard(self, name: str) -> None:
        with self._as_only_writer():
            if name in self:
                self._write({each: cause for each, cause in self._read().items() if each != name})
