"""Keeps the folders of bare clones tidy, and within a bound."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from inventory.system.files import DRAFT, Lease, remove_unless_leased, write_whole

MAX_BYTES = 4 * 1024 * 1024 * 1024
UNLISTED = "unlisted"  # the folder for repositories that the instances file does not list
LOCK_FILE = "argoview.lock"
_SIZE_FILE = "argoview.size"
_CLONE = re.compile("[0-9a-f]{32}")
_LEFTOVERS = ("*.lock", "refs/**/*.lock", "shallow_*", "objects/tmp_*", "objects/*/tmp_*", f"{DRAFT}*")
# Shared, since a server's finished requests are collected late, and each would keep a file open until then.
_LEASES: WeakValueDictionary[Path, Lease] = WeakValueDictionary()


def lease_of(clone: Path) -> Lease:
    """Keeps a clone for as long as the result lives, and counts as a use of it."""
    lease = _LEASES.get(clone)
    if lease is None or not lease.is_valid:
        lease = _LEASES[clone] = Lease(clone)
    os.utime(clone)
    return lease


def drop_leftovers(clone: Path) -> None:
    """Removes the half packs of a git that was killed, and its locks, which would fail every later fetch.

    Hold the clone's own lock.
    """
    for path in [each for pattern in _LEFTOVERS for each in clone.glob(pattern) if each != clone / LOCK_FILE]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def forget_size(clone: Path) -> None:
    (clone / _SIZE_FILE).unlink(missing_ok=True)


def note_size(clone: Path) -> None:
    """Spares each later trim a walk through this clone. Hold the clone's own lock."""
    with suppress(OSError):
        write_whole(clone / _SIZE_FILE, b"%d" % _measured(clone))


def _measured(clone: Path) -> int:
    total = 0
    for folder, _, names in os.walk(clone):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.lstat(f"{folder}/{name}").st_size
    return total


def _size(clone: Path) -> int:
    try:
        return int((clone / _SIZE_FILE).read_bytes())
    except (OSError, ValueError):
        return _measured(clone)


def trim_clones(caches: Iterable[Path]) -> None:
    """Removes the clones that were used longest ago, until those of all these caches fit. None that is in use goes."""
    clones = []
    for folder in (each for cache in caches for place in (cache, cache / UNLISTED) for each in place.glob("*")):
        if folder.name.startswith(DRAFT):
            remove_unless_leased(folder)
        elif _CLONE.fullmatch(folder.name):
            with suppress(OSError):
                clones.append((folder.stat().st_mtime_ns, folder, _size(folder)))
    total = sum(size for *_, size in clones)
    for _, folder, size in sorted(clones):
        if total > MAX_BYTES and remove_unless_leased(folder, moves_first=True):
            total -= size
