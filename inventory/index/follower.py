"""Keeps a table in step with the database, reading only the rows that were written since it last looked."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import numpy as np
from django.db import connection

from inventory.index.frame import Frame
from inventory.index.instances import InstanceView, load_instances
from inventory.index.memory import room_for
from inventory.index.names import Names
from inventory.index.table import Entry, Table
from inventory.models import Application, ResourceChange

_BATCH = 500
# Unused rows slow every scan, so the table is built anew once they are this many, and half of the used ones.
REBUILD_AFTER_UNUSED_ROWS = 200_000


@dataclass
class _Position:
    token: UUID
    revision: int = -1
    slots: dict[int, tuple[int, int]] = field(default_factory=dict)  # a row's key -> its slot and revision


class _Replica:
    def __init__(self, model: Any, names: Names | None = None) -> None:
        self._model = model
        self._names = names or Names()
        self._is_history = model is ResourceChange
        self._table = Table(self._names)
        self._alive = bytearray()
        self._positions: dict[str, _Position] = {}
        self._stamp: object = None
        self.frame: Frame

    def is_of(self, instances: Mapping[str, InstanceView]) -> bool:
        """False once an instance was removed or replaced, or the database was restored from a backup."""
        return all(
            name in instances and (row := instances[name].row).token == at.token and row.revision >= at.revision
            for name, at in self._positions.items()
        )

    def catch_up(self, instances: Mapping[str, InstanceView]) -> None:
        stamp = [view.stamp for view in instances.values()]
        if stamp == self._stamp:
            return
        for name, view in instances.items():
            position = self._positions.setdefault(name, _Position(view.row.token))
            if position.revision != view.row.revision:
                self._read_changes(view, position)
                position.revision = view.row.revision
        self.frame = Frame(self._table.view(), np.array(self._alive, bool), instances, self._is_history)
        self._stamp = stamp

    def _read_changes(self, view: InstanceView, position: _Position) -> None:
        stored = self._model.objects.filter(instance_id=view.row.pk)
        changed = stored.filter(revision__gt=position.revision).values_list("pk", "revision")
        keys = [pk for pk, revision in changed if position.slots.get(pk, (0, -1))[1] != revision]
        columns = ["namespace", "name", "outline", "status", *(["cluster", "event", "at"] if self._is_history else [])]
        for start in range(0, len(keys), _BATCH):
            batch = self._model.objects.filter(pk__in=keys[start : start + _BATCH])
            rows = list(batch.values_list("pk", "revision", "resources", *columns))
            self._table.add([(Entry(pk, view.name, *rest), resources) for pk, _, resources, *rest in rows])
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

    @property
    def is_wasteful(self) -> bool:
        weights = self.frame.sizes + 20
        used = int(weights[self.frame.alive].sum())
        return int(weights.sum()) - used > max(REBUILD_AFTER_UNUSED_ROWS, used // 2)

    def successor(self) -> "_Replica":
        """An empty replica. It shares the names, which are half of the memory, unless many of them are unused too."""
        is_lean = len(self._names) < 1.25 * self.frame.sizes[self.frame.alive].sum()
        return _Replica(self._model, self._names if is_lean else None)


class Follower:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._replica = _Replica(model)
        self._rebuilding: threading.Thread | None = None

    def current(self) -> tuple[dict[str, InstanceView], Frame]:
        """Everything that was committed before this call, in a form that no later write changes."""
        with self._lock:
            instances = {view.name: view for view in load_instances()}
            if not self._replica.is_of(instances):
                self._replica = _Replica(self._model)
            self._replica.catch_up(instances)
            if self._replica.is_wasteful and not (self._rebuilding and self._rebuilding.is_alive()):
                self._rebuilding = threading.Thread(
                    target=self._rebuild, args=[self._replica.successor()], name="rebuild the index", daemon=True
                )
                self._rebuilding.start()
            return instances, self._replica.frame

    def _rebuild(self, fresh: _Replica) -> None:
        try:
            fresh.catch_up({view.name: view for view in load_instances()})
            with room_for(int(fresh.frame.sizes.sum())):
                fresh.frame["name"].vocabulary.ranks()
            with self._lock:
                self._replica = fresh
        finally:
            connection.close()


APPLICATIONS = Follower(Application)
HISTORY = Follower(ResourceChange)
