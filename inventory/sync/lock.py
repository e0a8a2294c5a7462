"""One full sync or import at a time for each instance, and one write.

A lock belongs to a database connection or an open file, so it is free the moment its holder dies.
"""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection, transaction
from filelock import FileLock, Timeout

from inventory.models import Instance, is_in_memory

_SQLITE_WRITER = threading.RLock()
_TURN_SECONDS, _TURN_POLL_SECONDS = 5, 0.005


@contextmanager
def writing_to(instance_id: int) -> Iterator[Instance]:
    """Opens a transaction that locks the instance's row, so its revisions rise in the order of commits."""
    with _transaction_in_turn() if connection.vendor == "sqlite" and not is_in_memory() else transaction.atomic():
        yield Instance.objects.select_for_update().get(pk=instance_id)


@contextmanager
def _transaction_in_turn() -> Iterator[None]:
    """SQLite's writers poll for its one lock, so a watch could miss every gap between the batches of full syncs.

    Whoever waits for that lock holds a file lock meanwhile, which the process that writes needs for its next batch.
    """
    turn = FileLock(settings.ARGOVIEW_HOME / "locks" / "next-writer")
    with _SQLITE_WRITER, ExitStack() as opened:
        with suppress(OSError):  # or a Timeout: it only makes the order fair
            turn.acquire(_TURN_SECONDS, _TURN_POLL_SECONDS)
        try:
            opened.enter_context(transaction.atomic())
        finally:
            turn.release()
        yield


@contextmanager
def instance_lock(name: str, wait: bool) -> Iterator[bool]:
    """Yields whether the lock was taken; with `wait` it always is."""
    digest = hashlib.sha256(f"argoview instance {name}".encode()).digest()[:8]
    lock = _advisory_lock if connection.vendor == "postgresql" else _file_lock
    with nullcontext(True) if is_in_memory() else lock(digest, wait) as taken:
        yield taken


@contextmanager
def _advisory_lock(digest: bytes, wait: bool) -> Iterator[bool]:
    key = [int.from_bytes(digest, signed=True)]
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)" if wait else "SELECT pg_try_advisory_lock(%s)", key)
        taken = wait or cursor.fetchone()[0]
    try:
        yield taken
    finally:
        if taken:
            # A connection that broke has already lost its lock.
            with suppress(DatabaseError), connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s)", key)


@contextmanager
def _file_lock(digest: bytes, wait: bool) -> Iterator[bool]:
    lock = FileLock(settings.ARGOVIEW_HOME / "locks" / digest.hex())
    with suppress(Timeout):
        lock.acquire(blocking=wait)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def is_locked(name: str) -> bool:
    with instance_lock(name, wait=False) as taken:
        return not taken
