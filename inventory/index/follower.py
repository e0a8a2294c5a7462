"""Keeps the index up to date with the database, by reading only the rows written since the last read."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import numpy as np

from inventory.index.frame import Frame
from inventory.index.instances import InstanceView, load_instances
from inventory.index.table import Entry, Table
from inventory.models import Application, ResourceChange

_BATCH = 500
_ENTRY_COST_IN_ROWS = 20  # an entry's labels, images and JSON cost about as much as this many resources
# Unused rows slow every scan, so they are dropped once they are this many, and a quarter of the used ones.
MOST_UNUSED_ROWS = 100_000


@dataclass
class _ReadPosition:
    token: UUID
    revision: int = -1
    slots: dict[int, tuple[int, int]] = field(default_factory=dict)  # a row's key -> its slot and revision


class _Replica:
    """The in-memory copy of one model's rows."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._is_history = model is ResourceChange
        self._table = Table()
        self._alive = bytearray()
        self._positions: dict[str, _ReadPosition] = {}
        self._stamp: object = None
        self.frame: Frame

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
        self.frame = Frame(self._table.view(), np.array(self._alive, bool), instances, self._is_history)
        self._stamp = stamp

    def _read_changes(self, view: InstanceView, position: _ReadPosition) -> None:
        stored = self._model.objects.filter(instance_id=view.row.pk)
        changed = stored.filter(revision__gt=position.revision).values_list("pk", "revision")
        keys = [pk for pk, revision in changed if position.slots.get(pk, (0, -1))[1] != revision]
        columns = ["namespace", "name", "outline", "status"]
        columns += ["cluster", "event", "at"] if self._is_history else ["first_seen"]
        for start in range(0, len(keys), _BATCH):
            batch = self._model.objects.filter(pk__in=keys[start : start + _BATCH])
            rows = list(batch.values_list("pk", "revision", "resources", *columns))
            self._table.add([(self._entry(pk, view.name, rest), resources) for pk, _, resources, *rest in rows])
            for pk, revision, *_ in rows:
                if pk in position.slots:
                    self._alive[position.slots[pk][0]] = False
                position.slots[pk] = (len(self._alive), revision)
                self._alive.append(True)
        # A row added meanwhile could hide a deletion from the count, so count only up to the known revision.
        known = sum(revision <= view.row.revision for _, revision in position.slots.values())
        if known != len(position.slots) or stored.filter(revision__lte=view.row.revision).count() != known:
            for pk in position.slots.keys() - set(stored.values_list("pk", flat=True)):
                self._alive[position.slots.pop(pk)[0]] = False

    def _entry(self, pk: int, instance: str, columns: list[Any]) -> Entry:
        if self._is_history:
            return Entry(pk, instance, *columns)
        return Entry(pk, instance, *columns[:-1])._replace(first_seen_json=columns[-1])

    def _drop_unused(self) -> None:
        alive, weights = np.array(self._alive, bool), self._table.view().sizes + _ENTRY_COST_IN_ROWS
        if weights[~alive].sum() <= max(MOST_UNUSED_ROWS, weights[alive].sum() // 4):
            return
        self._table, new_slots = self._table.kept(alive), (np.cumsum(alive) - 1).tolist()
        self._alive = bytearray([True]) * len(self._table.entries)
        for position in self._positions.values():
            position.slots = {pk: (new_slots[slot], revision) for pk, (slot, revision) in position.slots.items()}


class Follower:
    """Gives the current frame of one model, and rebuilds its copy when that cannot be updated."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._replica = _Replica(model)

    def current(self) -> tuple[dict[str, InstanceView], Frame]:
        """Returns everything that was committed before this call, as an immutable view."""
        with self._lock:
            instances = {view.name: view for view in load_instances()}
            if not self._replica.can_follow(instances):
                self._replica = _Replica(self._model)
            self._replica.catch_up(instances)
            return instances, self._replica.frame


APPLICATIONS = Follower(Application)
HISTORY = Follower(ResourceChange)
