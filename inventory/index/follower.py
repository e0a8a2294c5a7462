"""Keeps the index up to date with the database, by reading only the rows written since the last read."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar
from uuid import UUID

import numpy as np
from django.db.models import QuerySet

from inventory.index.columns import Bools, Ints
from inventory.index.instances import InstanceView, load_instances

_BATCH = 500
# Unused rows slow every scan, so they are dropped once they are this many, and a quarter of the used ones.
MOST_UNUSED_ROWS = 100_000

View_co = TypeVar("View_co", covariant=True)


class Copy(Protocol[View_co]):
    """Stored rows in memory. Each has a slot, and a row that changes gets a new one."""

    @property
    def columns(self) -> Sequence[str]:
        """The database columns that it is made from."""

    def add(self, instance: str, rows: Sequence[tuple[Any, ...]]) -> None:
        """Appends rows, each of which is its primary key and then its `columns`."""

    def weights(self) -> Ints:
        """The cost of each slot, in about the size of one resource."""

    def keep(self, alive: Bools) -> None:
        """Drops the other slots. Views that were made before stay as they are."""

    def view(self, alive: Bools, instances: Mapping[str, InstanceView]) -> View_co: ...


@dataclass
class _ReadPosition:
    token: UUID
    revision: int = -1
    slots: dict[int, tuple[int, int]] = field(default_factory=dict)  # a row's key -> its slot and revision


class _Replica(Generic[View_co]):
    """A copy, and how far it has read each instance."""

    def __init__(self, stored: QuerySet[Any], copy: Copy[View_co]) -> None:
        self._stored, self._copy = stored, copy
        self._alive = bytearray()
        self._positions: dict[str, _ReadPosition] = {}
        self._stamp: object = None
        self.view: View_co

    def can_follow(self, instances: Mapping[str, InstanceView]) -> bool:
        """Whether this copy can be updated. It cannot once an instance was removed, replaced or restored."""
        return all(
            name in instances and (row := instances[name].row).token == at.token and row.revision >= at.revision
            for name, at in self._positions.items()
        )

    def catch_up(self, instances: Mapping[str, InstanceView]) -> None:
        stamp = [view.stamp for view in instances.values()]
        if stamp == self._stamp:
            return
        for name, view in instances.items():
            position = self._positions.setdefault(name, _ReadPosition(view.row.token))
            if position.revision != view.row.revision:
                self._read_changes(view, position)
                position.revision = view.row.revision
        self._drop_unused()
        self.view = self._copy.view(np.array(self._alive, bool), instances)
        self._stamp = stamp

    def _read_changes(self, view: InstanceView, position: _ReadPosition) -> None:
        stored = self._stored.filter(instance_id=view.row.pk)
        changed = stored.filter(revision__gt=position.revision).values_list("pk", "revision")
        keys = [pk for pk, revision in changed if position.slots.get(pk, (0, -1))[1] != revision]
        for start in range(0, len(keys), _BATCH):
            batch = self._stored.filter(pk__in=keys[start : start + _BATCH])
            rows = list(batch.values_list("revision", "pk", *self._copy.columns))
            self._copy.add(view.name, [row[1:] for row in rows])
            for revision, pk, *_ in rows:
                if pk in position.slots:
                    self._alive[position.slots[pk][0]] = False
                position.slots[pk] = (len(self._alive), revision)
                self._alive.append(True)
        # A row added meanwhile could hide a deletion from the count, so count only up to the known revision.
        known = sum(revision <= view.row.revision for _, revision in position.slots.values())
        if known != len(position.slots) or stored.filter(revision__lte=view.row.revision).count() != known:
            for pk in position.slots.keys() - set(stored.values_list("pk", flat=True)):
                self._alive[position.slots.pop(pk)[0]] = False

    def _drop_unused(self) -> None:
        alive, weights = np.array(self._alive, bool), self._copy.weights()
        if weights[~alive].sum() <= max(MOST_UNUSED_ROWS, weights[alive].sum() // 4):
            return
        self._copy.keep(alive)
        self._alive, new_slots = bytearray([True]) * int(alive.sum()), (np.cumsum(alive) - 1).tolist()
        for position in self._positions.values():
            position.slots = {pk: (new_slots[slot], revision) for pk, (slot, revision) in position.slots.items()}


class Follower(Generic[View_co]):
    """Gives the current view of some stored rows, and makes its copy anew when that cannot be updated."""

    def __init__(self, stored: QuerySet[Any], new_copy: Callable[[], Copy[View_co]]) -> None:
        self._stored, self._new_copy = stored, new_copy
        self._lock = threading.Lock()
        self._replica = _Replica(stored, new_copy())

    def current(self) -> tuple[dict[str, InstanceView], View_co]:
        """Returns everything that was committed before this call, as an immutable view."""
        with self._lock:
            instances = {view.name: view for view in load_instances()}
            if not self._replica.can_follow(instances):
                self._replica = _Replica(self._stored, self._new_copy())
            self._replica.catch_up(instances)
            return instances, self._replica.view
