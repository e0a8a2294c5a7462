"""Keeps a copy of the index on disk, for a quick start and so that processes share its memory.

It is only a cache. What is loaded is then compared with the database like any other copy. A file is used only if its
signature holds, so one that is damaged, was made by other code or was not made here is ignored.

A file holds the signature, the sizes of its parts, and then the parts: each large array, and a pickle of the rest.
"""

import hashlib
import hmac
import io
import logging
import mmap
import os
import pickle
import shutil
import sys
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from django.conf import settings
from django.db import connection

from inventory.folders import cache_folder
from inventory.index.columns import Ints
from inventory.index.memory import unload_set_aside

log = logging.getLogger(__name__)

_SIGNATURE_BYTES = 32
_MOST_PARTS = 256
_HEADER_BYTES = _SIGNATURE_BYTES + 8 * _MOST_PARTS
_READ_BYTES = 256 * 1024
SMALLEST_MAPPED_BYTES = 256 * 1024
_LONGEST_WAIT_SECONDS = 60
# The packages whose code decides what the index holds.
_MADE_BY = ("index", "argocd", "kube")


def _folder() -> Path:
    return cache_folder() / "index"


def _path(name: str) -> Path:
    database = repr([connection.settings_dict[key] for key in ("HOST", "PORT", "NAME")])
    return _folder() / f"{name}-{hashlib.sha256(database.encode()).hexdigest()[:16]}"


@cache
def _key() -> bytes:
    key = hmac.new(settings.SECRET_KEY.encode(), f"index {sys.version} {np.__version__}".encode(), "sha256")
    for package in _MADE_BY:
        for source in sorted((Path(__file__).parents[1] / package).glob("*.py")):
            key.update(source.read_bytes())
    return key.digest()


def _starts(sizes: Sequence[int]) -> list[int]:
    """Where each part starts, and at last where the file ends. Each has room to grow by a quarter."""
    page = mmap.ALLOCATIONGRANULARITY
    return list(accumulate((((size + size // 4) // page + 1) * page for size in sizes), initial=page))


def _state(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class CacheFile:
    """An open file. It stays readable after another has replaced it."""

    def __init__(self, name: str) -> None:
        self._path = _path(name)
        self._file = self._path.open("rb", buffering=0)
        weakref.finalize(self, self._file.close)
        self._opened_as = _state(os.fstat(self._file.fileno()))
        self._header = self._file.read(_HEADER_BYTES).ljust(_HEADER_BYTES)
        self._sizes = [size for size in np.frombuffer(self._header[_SIGNATURE_BYTES:], np.uint64).tolist() if size]
        self._starts = _starts(self._sizes)

    @property
    def is_intact(self) -> bool:
        """argoview never writes into a finished file. If anything else does, the mapped arrays change too."""
        try:
            return _state(os.fstat(self._file.fileno())) == self._opened_as
        except OSError:
            return False

    def _chunks(self, start: int, size: int) -> Iterator[bytes]:
        self._file.seek(start)
        while size and (chunk := self._file.read(min(size, _READ_BYTES))):
            size -= len(chunk)
            yield chunk

    def _mapped(self, start: int, end: int) -> mmap.mmap | bytearray:
        """Each array is mapped apart, so that a reference to one does not keep all in memory."""
        if sys.platform == "win32":  # where a mapped file cannot be replaced
            return bytearray().join(self._chunks(start, end - start))
        return mmap.mmap(self._file.fileno(), end - start, offset=start, access=mmap.ACCESS_COPY)

    @cached_property
    def is_signed(self) -> bool:
        if self._starts[-1] != self._opened_as[1]:
            return False
        signature = hmac.new(_key(), self._header[_SIGNATURE_BYTES:], "sha256")
        for start, size in zip(self._starts, self._sizes, strict=False):
            for chunk in self._chunks(start, size):
                signature.update(chunk)
        return hmac.compare_digest(self._header[:_SIGNATURE_BYTES], signature.digest())

    def read(self) -> Any:
        """Returns what was saved, or None if the signature does not hold or the file cannot be read."""
        with suppress(OSError):
            if self.is_signed:
                pickled = b"".join(self._chunks(self._starts[-2], self._sizes[-1]))
                return pickle.loads(pickled, buffers=map(self._mapped, self._starts[:-2], self._starts[1:-1]))
        return None


def version(name: str) -> tuple[int, ...] | None:
    """Tells one file of this name from the next. None if there is none."""
    try:
        return _state(_path(name).stat())
    except OSError:
        return None


def open_signed(name: str) -> CacheFile | None:
    """Opens the file of this name, if there is one and its signature holds."""
    with suppress(OSError):
        if (file := CacheFile(name)).is_signed:
            return file
    return None


def _reduce_array(array: Ints) -> tuple[Any, ...]:
    """numpy's own way refuses a buffer with room to grow."""
    return np.frombuffer, (pickle.PickleBuffer(array.data), array.dtype, len(array))


def _parts_of(value: Any) -> list[memoryview]:
    parts: list[memoryview] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < SMALLEST_MAPPED_BYTES:
            return True
        parts.append(buffer.raw())
        return False

    pickled = io.BytesIO()
    pickler = pickle.Pickler(pickled, 5, buffer_callback=stays_in_pickle)
    pickler.dispatch_table = {np.ndarray: _reduce_array}
    pickler.dump(value)
    return [*parts, memoryview(pickled.getvalue())]


def _write(file: BinaryIO, parts: Sequence[memoryview]) -> None:
    sizes = [len(part) for part in parts]
    table = np.array(sizes + [0] * (_MOST_PARTS - len(sizes)), np.uint64).tobytes()
    starts, signature = _starts(sizes), hmac.new(_key(), table, "sha256")
    file.seek(starts[0])
    for end, part in zip(starts[1:], parts, strict=True):
        signature.update(part)
        file.write(part)
        unload_set_aside()
        file.write(bytes(end - file.tell()))  # not a hole, whose first use would end the process on a full tmpfs
    file.seek(0)
    file.write(signature.digest() + table)


@cache
def _warn_once(folder: Path, cause: str | None) -> None:
    log.warning("the index cannot be kept in %s, which costs time and memory: %s", folder, cause)


def save(name: str, value: Any) -> bool:
    """Replaces the file in one step, and returns whether it could. Only its owner can read it. Hold `writing`."""
    draft = _path(name).with_suffix(".draft")
    try:
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)  # of a process that was killed
        draft.touch(mode=0o600, exist_ok=False)
        with draft.open("r+b") as file:
            _write(file, _parts_of(value))
        draft.replace(_path(name))
    except OSError as error:
        _warn_once(_folder(), error.strerror)
        return False
    finally:
        with suppress(OSError):
            draft.unlink()
    return True


@contextmanager
def writing(wait: bool) -> Iterator[bool]:
    """Lets one process at a time make a file, which briefly takes much memory. Yields False if another still does."""
    from filelock import FileLock, Timeout

    lock, is_free = FileLock(Path(settings.ARGOVIEW_HOME) / "locks" / _path("index").name), True
    with ExitStack() as held:
        try:
            held.enter_context(lock.acquire(timeout=_LONGEST_WAIT_SECONDS if wait else 0))
        except Timeout:
            is_free = False
        except OSError:
            pass  # a folder that cannot be written, which `save` reports
        yield is_free


def is_being_written() -> bool:
    with writing(wait=False) as is_free:
        return not is_free


def remove(name: str) -> None:
    with suppress(OSError):
        _path(name).unlink()


def remove_all() -> None:
    shutil.rmtree(_folder(), ignore_errors=True)
