"""Keeps the index up to date with the database, by reading only the rows written since the last read."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar
from uuid import UUID

import numpy as np
from django.db.models import QuerySet

from inventory.index import cache_file
from inventory.index.columns import Bools, Column, Ints
from inventory.index.instances import InstanceView, load_instances
from inventory.index.memory import collector_paused, release_unused_memory
from inventory.index.revisions import only_wrote_since
from inventory.models import is_in_memory

_BATCH = 500
_PARSED_AT_ONCE = 100  # the few objects that stay would pin the memory of a larger batch
# A copy is compacted once its unused or added rows are this many, and an eighth of the used ones.
MOST_UNUSED_ROWS = 100_000
# Fewer stored rows than this are read in a moment.
WORTH_SAVING = 1000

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
    number: int  # stands for the instance in `_Replica._owners`
    revision: int = -1
    newest: int = -1  # later than `revision` if a write came while the rows were read


class _Replica(Generic[View_co]):
    """A copy, and how far it has read each instance."""

    def __init__(self, copy: Copy[View_co]) -> None:
        self.copy, self._alive = copy, bytearray()
        self._keys, self._revisions, self._owners = Column(np.int64), Column(np.int64), Column()  # of each slot
        self._positions: dict[str, _ReadPosition] = {}
        self._settled = 0  # the slots that it had when it was last compacted

    @property
    def alive(self) -> Bools:
        return np.array(self._alive, bool)

    @property
    def added(self) -> int:
        return len(self._alive) - self._settled

    @property
    def is_ahead(self) -> bool:
        """Whether it has rows of a write that its instance did not show yet, and that a restore could have undone."""
        return any(each.newest > each.revision for each in self._positions.values())

    def can_follow(self, instances: Mapping[str, InstanceView]) -> bool:
        """Whether this copy can be updated. It cannot once an instance was removed or replaced."""
        return all(name in instances and instances[name].row.token == at.token for name, at in self._positions.items())

    def catch_up(self, stored: QuerySet[Any], instances: Mapping[str, InstanceView]) -> None:
        for name, view in instances.items():
            position = self._positions.setdefault(name, _ReadPosition(view.row.token, len(self._positions)))
            if not position.revision == position.newest == view.row.revision:
                newest = self._read_changes(stored.filter(instance_id=view.row.pk), view, position)
                position.revision, position.newest = view.row.revision, max(view.row.revision, newest)

    def _read_changes(self, stored: QuerySet[Any], view: InstanceView, position: _ReadPosition) -> int:
        """Returns the latest revision that it met."""
        rows = stored.values_list("revision", "pk", *self.copy.columns)
        if all(only_wrote_since(view.row, each) for each in (position.revision, position.newest)):
            written = list(rows.filter(revision__gt=position.revision)[:_BATCH])
            if len(written) < _BATCH:
                return self._add(written, view.name, position)
        listed = np.fromiter(stored.values_list("pk", "revision").iterator(), np.dtype((np.int64, 2)))
        slots = self._slots_of(position)
        _, mine, theirs = np.intersect1d(self._keys.view()[slots], listed[:, 0], True, return_indices=True)
        is_same = self._revisions.view()[slots[mine]] == listed[theirs, 1]
        for slot in np.delete(slots, mine[is_same]).tolist():
            self._alive[slot] = False
        keys, newest = np.sort(np.delete(listed[:, 0], theirs[is_same])), int(listed[:, 1].max(initial=-1))
        # If a read fails, the next must compare every row again.
        position.revision = position.newest = -1
        with collector_paused():
            for start in range(0, len(keys), _BATCH):
                batch = list(rows.filter(pk__in=keys[start : start + _BATCH].tolist()))
                newest = max(newest, self._add(batch, view.name, position))
        return newest

    def _slots_of(self, position: _ReadPosition) -> Ints:
        return np.flatnonzero(self.alive & (self._owners.view() == position.number))

    def _add(self, rows: Sequence[tuple[Any, ...]], instance: str, position: _ReadPosition) -> int:
        """Appends the rows that it does not have yet, and returns the latest revision of all."""
        if not rows:
            return -1
        slots = self._slots_of(position)
        slots = slots[np.isin(self._keys.view()[slots], [row[1] for row in rows])]
        slot_of = dict(zip(self._keys.view()[slots].tolist(), slots.tolist(), strict=True))
        revisions = self._revisions.view()
        if new := [row for row in rows if row[1] not in slot_of or revisions[slot_of[row[1]]] != row[0]]:
            for start in range(0, len(new), _PARSED_AT_ONCE):
                self.copy.add(instance, [row[1:] for row in new[start : start + _PARSED_AT_ONCE]])
            for row in new:
                if row[1] in slot_of:
                    self._alive[slot_of[row[1]]] = False
            self._revisions.extend([row[0] for row in new])
            self._keys.extend([row[1] for row in new])
            self._owners.extend([position.number] * len(new))
            self._alive.extend([True] * len(new))
        return max(int(row[0]) for row in rows)

    @property
    def needs_compacting(self) -> bool:
        """Unused rows slow every scan, and added ones are not shared with other processes."""
        weights = self.copy.weights()
        unused = weights[~self.alive].sum()
        return bool(max(unused, weights[self._settled :].sum()) > max(MOST_UNUSED_ROWS, (weights.sum() - unused) // 8))

    def compact(self) -> None:
        alive = self.alive
        if not alive.all():
            self.copy.keep(alive)
            self._keys, self._revisions = self._keys.kept(alive), self._revisions.kept(alive)
            self._owners, self._alive = self._owners.kept(alive), bytearray([True]) * int(alive.sum())
        self._settled = len(self._alive)


class Follower(Generic[View_co]):
    """Gives the current view of some stored rows. Its copy starts from the cache file of its name, if there is one.

    One process compacts its copy and saves it. The others then change over to that file, so all share its memory.
    """

    def __init__(self, name: str, stored: QuerySet[Any], new_copy: Callable[[], Copy[View_co]]) -> None:
        self._name, self._stored, self._new_copy = name, stored, new_copy
        self._lock = threading.Lock()
        self._replica: _Replica[View_co] | None = None
        self._file: cache_file.CacheFile | None = None  # that the replica was loaded from
        self._tried: object = None  # the version of the last file that was looked at
        self._latest: tuple[object, View_co] | None = None

    def current(self) -> tuple[dict[str, InstanceView], View_co]:
        """Returns everything that was committed before this call, as an immutable view."""
        with self._lock:
            if self._file and not self._file.is_intact:
                self._replica = self._file = self._latest = None
            instances = {view.name: view for view in load_instances()}
            stamp = [view.stamp for view in instances.values()]
            if self._latest is None or self._latest[0] != stamp or (self._replica and self._replica.is_ahead):
                self._latest = None
                self._latest = stamp, self._updated_view(instances)
            return instances, self._latest[1]

    def _updated_view(self, instances: Mapping[str, InstanceView]) -> View_co:
        is_starting = self._replica is None or not self._replica.can_follow(instances)
        if is_starting:
            self._replica = self._file = self._tried = None
        self._change_over(instances)
        if is_in_memory():
            self._catch_up(instances)
        elif self._replica is None or self._is_due(self._catch_up(instances), is_starting):
            # Of processes that start together, one reads the database and the others wait for its file. One that
            # has a replica answers from that meanwhile.
            with cache_file.writing(wait=self._replica is None) as is_free:
                if is_free and not self._change_over(instances):
                    self._compact_and_save(instances)
            self._catch_up(instances)
        assert self._replica
        return self._replica.copy.view(self._replica.alive, instances)

    @staticmethod
    def _is_due(replica: _Replica[View_co], is_starting: bool) -> bool:
        """A start saves sooner, since every later command would have to read the same rows."""
        return replica.needs_compacting or (is_starting and replica.added >= WORTH_SAVING)

    def _catch_up(self, instances: Mapping[str, InstanceView]) -> _Replica[View_co]:
        self._replica = self._replica or _Replica(self._new_copy())
        self._replica.catch_up(self._stored, instances)
        return self._replica

    def _change_over(self, instances: Mapping[str, InstanceView]) -> bool:
        """Takes the cache file in place of the replica, if it is a new one that can be brought up to date."""
        tried, self._tried = self._tried, cache_file.version(self._name)
        file = cache_file.open_signed(self._name) if self._tried not in (tried, None) else None
        if file is None:
            return False
        if self._replica is not None:
            # First, so that the process never holds both. If the file then does not do, the database is read.
            self._replica = self._file = None
            release_unused_memory()
        replica = file.read()
        if replica is None or not replica.can_follow(instances):
            return False
        self._replica, self._file = replica, file
        return True

    def _compact_and_save(self, instances: Mapping[str, InstanceView]) -> None:
        replica = self._catch_up(instances)
        replica.compact()
        if len(replica.alive) < WORTH_SAVING:
            cache_file.remove(self._name)
        elif cache_file.save(self._name, replica):
            del replica  # so that it is freed as the file takes its place
            self._change_over(instances)

    def release(self) -> None:
        """Frees the copy, for a process that will answer no more questions. The next call would load it again."""
        with self._lock:
            self._replica = self._file = self._latest = None
