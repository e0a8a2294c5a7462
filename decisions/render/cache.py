"""A private cache on disk, with a bound on its size."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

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
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(hashlib.sha256(content).digest() + content)
            Path(file.name).replace(self._folder / key)

    def trim(self) -> None:
        """Removes the entries that were used longest ago, until the rest fit."""
        if self._has_grown:
            with suppress(OSError):
                entries = [(path.stat(), path) for path in self._folder.iterdir()]
                total = 0
                for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                    total += status.st_size
                    if total > MAX_BYTES:
                        path.unlink(missing_ok=True)
