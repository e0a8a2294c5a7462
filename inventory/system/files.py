"""Writes and removes files so that a failure, a kill or another process never meets half of one."""

import fcntl
import os
import shutil
import tempfile
import time
import weakref
from contextlib import suppress
from pathlib import Path

DRAFT = ".draft-"  # starts the name of what is still being written, or already being removed
_DRAFT_SECONDS = 3600  # no write takes that long


def write_whole(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replaces a file in one step. A failure leaves the old one, and nothing else."""
    descriptor, draft = tempfile.mkstemp(prefix=DRAFT, dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(content)
        Path(draft).replace(path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


def drop_old_drafts(folder: Path) -> None:
    """Removes what `write_whole` left in a process that was killed."""
    for draft in folder.glob(f"{DRAFT}*"):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - _DRAFT_SECONDS:
                draft.unlink()


class Lease:
    """Makes a private folder, and keeps `remove_unless_leased` from it. It ends with this object, or its process."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        while True:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                self._release, self._status = weakref.finalize(self, os.close, descriptor), os.fstat(descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_SH)
                if self.is_valid:  # else it was removed before the lock was ours
                    return

    @property
    def is_valid(self) -> bool:
        """Whether the folder is still the one that was leased. A user may delete a cache."""
        try:
            return os.path.samestat(self._status, self._folder.stat())
        except FileNotFoundError:
            return False

    def close(self) -> None:
        self._release()


def remove_unless_leased(folder: Path, *, moves_first: bool = False) -> bool:
    """Says whether it did. It leaves a link, and another user's folder.

    `moves_first` is for a folder whose name will be used again: a kill must not leave half of it there.
    """
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        status = os.fstat(descriptor)
        if status.st_uid != os.geteuid() or not os.path.samestat(status, folder.lstat()):
            return False
        shutil.rmtree(folder.rename(folder.with_name(f"{DRAFT}{status.st_ino}")) if moves_first else folder)
    except OSError:
        return False
    finally:
        os.close(descriptor)
    return True
