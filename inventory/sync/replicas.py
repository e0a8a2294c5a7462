"""Shares the instances among the processes that watch, with no leader and no connection but the one each has."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.db import connection
from django.db.models import Func, IntegerField
from django.db.models.expressions import RawSQL
from django.db.models.functions import Now

from inventory.models import Watcher

# One that has not been seen for this long hangs or is cut off. One whose connection has closed is gone at once.
SILENCE = timedelta(seconds=10)
_FORGOTTEN_AFTER = timedelta(hours=1)


def share_of(watcher: str, offers: Iterable[tuple[str, str]]) -> set[str]:
    """Gives each instance to the watcher with the highest hash for it, of those that have it in their file.

    All come to the same result, and a watcher that joins or leaves moves only its own share.
    """
    best: dict[str, tuple[bytes, str]] = {}
    for name, instances in offers:
        for instance in instances.split():
            bid = hashlib.sha256(f"{name} {instance}".encode()).digest(), name
            best[instance] = max(bid, best.get(instance, bid))
    return {instance for instance, (_, name) in best.items() if name == watcher}


class Replica:
    """This process, as one of those that watch."""

    def __init__(self) -> None:
        self.name = secrets.token_hex(8)
        self._offers: list[tuple[str, str]] = []
        self._share: set[str] = set()

    def share(self, instances: list[str]) -> set[str]:
        """Says that it is alive, and returns the instances that it should watch. On SQLite those are all."""
        if connection.vendor != "postgresql":
            return set(instances)
        offer = " ".join(instances)
        alive = {"seen_at": Now(), "backend": Func(function="pg_backend_pid", output_field=IntegerField())}
        changed = {} if (self.name, offer) in self._offers else {"instances": offer}
        # Single statements, so that a process that hangs holds no lock.
        if not Watcher.objects.filter(name=self.name).update(**alive, **changed):
            Watcher.objects.create(name=self.name, instances=offer, **alive)
            Watcher.objects.filter(seen_at__lt=Now() - _FORGOTTEN_AFTER).delete()
        connected = RawSQL("SELECT pid FROM pg_stat_activity", ())
        living = Watcher.objects.filter(seen_at__gt=Now() - SILENCE, backend__in=connected)
        if (offers := sorted(living.values_list("name", "instances"))) != self._offers:
            self._offers, self._share = offers, share_of(self.name, offers)
        return self._share
