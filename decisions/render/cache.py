"""A private cache on disk, with a bound on its size."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from inventory.system.files import drop_old_drafts, write_whole

MAX_BYTES = 1024 * 1024 * 1024


def digest(*parts: Any) -> str:
    return hashlib.sha256(orjson.dumps(parts)).hexdigest()


class DiskCache:
    """Keeps bytes by key. A damaged entry counts as missing, and a folder that cannot be written as empty."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._has_grown = folder, False

    def get(self, key: str) -> bytes | None:
        try:
            stored = (self._folder / key).read_bytes()
            os.utime(self._folder / key)
        except OSError:
            return None
        return stored[32:] if hashlib.sha256(stored[32:]).digest() == stored[:32] else None

    def put(self, key: str, content: bytes) -> None:
        with suppress(OSError):
            if not self._has_grown:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._folder.chmod(0o700)
                self._has_grown = True
            write_whole(self._folder / key, hashlib.sha256(content).digest() + content)

    def trim(self, peers: Iterable[Path] = ()) -> None:
        """`peers` are the folders of other caches that share its bound."""
        if self._has_grown:
            _trim({self._folder, *peers})


def _trim(folders: Iterable[Path]) -> None:
    """Removes the entries that were used longest ago, until the rest fit."""
    entries = []
    for folder in folders:
        drop_old_drafts(folder)
        with suppress(OSError), os.scandir(folder) as listing:
            for entry in listing:
                with suppress(OSError):  # another process has just removed or renamed it
                    entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        if (total := total + size) > MAX_BYTES:
            with suppress(OSError):
                Path(path).unlink()
