"""An instance's revision, which every write raises, and the note of its last writes that lets a reader catch up."""

import time

from inventory.models import Instance

_WRITES_NOTED = 40
_REMOVED = "-"


def next_revision(instance: Instance) -> int:
    """It is the time in microseconds, so that after a restore no number can come to stand for other data."""
    return max(instance.revision + 1, time.time_ns() // 1000)


def note_write(instance: Instance, revision: int, *, removes_rows: bool, of_objects: bool = False) -> None:
    """Raises the revision. Call it in the write's transaction, with the instance's row locked."""
    earlier = instance.recent_writes.split() or [str(instance.revision)]
    noted = " ".join([*earlier[-_WRITES_NOTED:], f"{_REMOVED if removes_rows else ''}{revision}"])
    of_kind = {"objects_revision": revision} if of_objects else {}
    Instance.objects.filter(pk=instance.pk).update(revision=revision, recent_writes=noted, **of_kind)


def only_wrote_since(instance: Instance, revision: int) -> bool:
    """Whether the rows with a later revision are known to be all that has changed since this one.

    They are not if rows were deleted, if the database was restored, or if the revision is too old to tell.
    """
    noted = [int(each) for each in instance.recent_writes.split()]
    revisions = list(map(abs, noted))
    return revision in revisions and all(each > 0 for each in noted[revisions.index(revision) + 1 :])
