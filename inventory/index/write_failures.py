"""By instance, why a change could not be stored. It is kept in memory, since the database refuses writes."""

import mmap
import struct
import threading
import zlib

import orjson

_HEAD = struct.Struct("II")  # the length and the checksum of the JSON that follows
_BYTES = 8 * 1024 * 1024  # only the pages that are written take memory
_LONGEST_CAUSE = 200


class WriteFailures:
    """Processes that are forked share it: the one that syncs writes, and those that answer read."""

    def __init__(self) -> None:
        self._memory, self._lock = mmap.mmap(-1, _BYTES), threading.RLock()
        self._head = (0, 0)
        self._causes: dict[str, str] = {}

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
        with self._lock:
            self._write(self._read() | {name: cause[:_LONGEST_CAUSE]})

    def discard(self, name: str) -> None:
        with self._lock:
            if name in self:
                self._write({each: cause for each, cause in self._read().items() if each != name})
