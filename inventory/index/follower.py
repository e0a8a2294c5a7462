"""Keeps the index up to date with the database, by reading only the rows written since the last read."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar
from uuid import UUID

import numpy as np
from django.db.models import QuerySet

from inventory.index import cache_file
from inventory.index.columns import Bools, Ints
from inventory.index.instances import InstanceView, load_instances
from inventory.index.revisions import only_wrote_since

_BATCH = 500
# Unused rows slow every scan, so they are dropped once they are this many, and a quarter of the used ones.
MOST_UNUSED_ROWS = 100_000
# Fewer stored rows than this are read in a moment.
WORTH_SAVING = 1000
_UNREAD = (0, -1)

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

    def __init__(self, copy: Copy[View_co]) -> None:
        self.copy, self.alive = copy, bytearray()
        self._positions: dict[str, _ReadPosition] = {}

    def can_follow(self, instances: Mapping[str, InstanceView]) -> bool:
        """Whether this copy can be updated. It cannot once an instance was removed or replaced."""
        return all(name in instances and instances[name].row.token == at.token for name, at in self._positions.items())

    def catch_up(self, stored: QuerySet[Any], instances: Mapping[str, InstanceView]) -> bool:
        """Reads what has changed. Returns whether that was so much work that the result is worth saving."""
        before = len(self.alive)
        for name, view in instances.items():
            position = self._positions.setdefault(name, _ReadPosition(view.row.token))
            if position.revision != view.row.revision:
                self._read_changes(stored, view, position)
                position.revision = view.row.revision
        is_much = len(self.alive) - before >= WORTH_SAVING
        return self._drop_unused() or is_much

    def _read_changes(self, stored: QuerySet[Any], view: InstanceView, position: _ReadPosition) -> None:
        if only_wrote_since(view.row, position.revision):
            self._read(stored.filter(instance_id=view.row.pk, revision__gt=position.revision), view.name, position)
            return
        revisions = dict(stored.filter(instance_id=view.row.pk).values_list("pk", "revision"))
        for pk in position.slots.keys() - revisions.keys():
            self.alive[position.slots.pop(pk)[0]] = False
        keys = sorted(pk for pk, revision in revisions.items() if position.slots.get(pk, _UNREAD)[1] != revision)
        for start in range(0, len(keys), _BATCH):
            self._read(stored.filter(pk__in=keys[start : start + _BATCH]), view.name, position)

    def _read(self, stored: QuerySet[Any], instance: str, position: _ReadPosition) -> None:
        found = stored.values_list("revision", "pk", *self.copy.columns)
        rows = [row for row in found if position.slots.get(row[1], _UNREAD)[1] != row[0]]
        if rows:
            self.copy.add(instance, [row[1:] for row in rows])
        for revision, pk, *_ in rows:
            if pk in position.slots:
                self.alive[position.slots[pk][0]] = False
            position.slots[pk] = (len(self.alive), revision)
            self.alive.append(True)

    def _drop_unused(self) -> bool:
        alive, weights = np.array(self.alive, bool), self.copy.weights()
        unused = weights[~alive].sum()
        if unused <= max(MOST_UNUSED_ROWS, (weights.sum() - unused) // 4):
            return False
        self.copy.keep(alive)
        self.alive, new_slots = bytearray([True]) * int(alive.sum()), (np.cumsum(alive) - 1).tolist()
        for position in self._positions.values():
            position.slots = {pk: (new_slots[slot], revision) for pk, (slot, revision) in position.slots.items()}
        return True


class Follower(Generic[View_co]):
    """Gives the current view of some stored rows. Its copy starts from the cache file of its name, if there is one."""

    def __init__(self, name: str, stored: QuerySet[Any], new_copy: Callable[[], Copy[View_co]]) -> None:
        self._name, self._stored, self._new_copy = name, stored, new_copy
        self._lock = threading.Lock()
        self._replica: _Replica[View_co] | None = None
        self._latest: tuple[object, View_co] | None = None

    def current(self) -> tuple[dict[str, InstanceView], View_co]:
        """Returns everything that was committed before this call, as an immutable view."""
        with self._lock:
            instances = {view.name: view for view in load_instances()}
            stamp = [view.stamp for view in instances.values()]
            if self._latest is None or self._latest[0] != stamp:
                self._latest = None
                self._latest = stamp, self._updated_view(instances)
            return instances, self._latest[1]

    def _updated_view(self, instances: Mapping[str, InstanceView]) -> View_co:
        replica: _Replica[View_co] | None = self._replica or cache_file.load(self._name)
        if replica is None or not replica.can_follow(instances):
            replica = _Replica(self._new_copy())
        self._replica = replica
        if replica.catch_up(self._stored, instances) and len(replica.alive) >= WORTH_SAVING:
            cache_file.save(self._name, replica)
        return replica.copy.view(np.array(replica.alive, bool), instances)

    def release(self) -> None:
        """Frees the copy, for a process that will answer no more questions. The next call would load it again."""
        with self._lock:
            self._replica = self._latest = None
