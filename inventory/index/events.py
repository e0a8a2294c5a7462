"""The index of deploys and health changes, and that of the timeline's other events. Neither is filtered by rights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson

from inventory.argocd.deploys import EventKey
from inventory.argocd.happening import Happening
from inventory.index.columns import Bools, CodedColumn, Column, Dimension, Ints, Vocabulary, microseconds
from inventory.index.follower import Follower
from inventory.index.instances import InstanceView
from inventory.index.sorting import sort_in_place
from inventory.index.texts import Texts
from inventory.models import DeployLog, TimelineEvent

_NUMBERS, _TEXTS = EventKey._fields[:3], EventKey._fields[3:]
_OF_LOGS = ("instance", "identity", "project", "has_ended")
_HAPPENING_COST_IN_ROWS = 10


class _Columns:
    """Columns of one length: of plain numbers, and of coded values."""

    def __init__(self, part: str, numbers: Sequence[str], coded: Sequence[str]) -> None:
        self.numbers = {name: Column(np.int64) for name in numbers}
        self.coded = {name: CodedColumn(part, Vocabulary()) for name in coded}

    def extend(self, columns: Sequence[Sequence[Any]]) -> None:
        """Takes the numbers first, and then the coded values."""
        for column, values in zip([*self.numbers.values(), *self.coded.values()], columns, strict=True):
            column.extend(values)  # type: ignore[attr-defined]

    def keep(self, rows: Bools) -> None:
        self.numbers = {name: column.kept(rows) for name, column in self.numbers.items()}
        self.coded = {name: column.kept(rows) for name, column in self.coded.items()}

    def view(self) -> "ColumnsView":
        numbers = {name: column.view() for name, column in self.numbers.items()}
        return ColumnsView(numbers, {name: column.view() for name, column in self.coded.items()})


class ColumnsView(NamedTuple):
    numbers: dict[str, Ints]
    coded: dict[str, Dimension]


@dataclass(frozen=True)
class DeployIndex:
    """The deploy logs, and their events one log after the other. An event has the columns of an `EventKey`."""

    alive: Bools
    logs: ColumnsView  # `pk`, `size`, `instance`, `identity`, `project` and `has_ended`
    events: ColumnsView

    @cached_property
    def owners(self) -> Ints:
        """The log of each event."""
        return np.repeat(np.arange(len(self.alive), dtype=np.int32), self.logs.numbers["size"])

    @cached_property
    def oldest_first(self) -> Ints:
        return sort_in_place(self.events.numbers["at"].astype(np.int64))


class _LogsCopy:
    columns = ("namespace", "name", "project", "ended", "keys")

    def __init__(self) -> None:
        self._logs, self._events = _Columns("logs", ("pk", "size"), _OF_LOGS), _Columns("events", _NUMBERS, _TEXTS)

    def add(self, instance: str, rows: Sequence[tuple[Any, ...]]) -> None:
        keys = [orjson.loads(row[-1]) or [[]] * len(EventKey._fields) for row in rows]
        logs = [
            (pk, len(columns[0]), instance, (instance, name, namespace), project, ended is not None)
            for (pk, namespace, name, project, ended, _), columns in zip(rows, keys, strict=True)
        ]
        self._logs.extend(list(zip(*logs, strict=True)))
        self._events.extend([list(chain.from_iterable(columns)) for columns in zip(*keys, strict=True)])

    def weights(self) -> Ints:
        return self._logs.numbers["size"].view() + 1

    def keep(self, alive: Bools) -> None:
        self._events.keep(np.repeat(alive, self._logs.numbers["size"].view()))
        self._logs.keep(alive)

    def view(self, alive: Bools, instances: Mapping[str, InstanceView]) -> DeployIndex:
        return DeployIndex(alive, self._logs.view(), self._events.view())


class HappeningIndex(NamedTuple):
    table_id: object
    alive: Bools
    columns: ColumnsView  # `at` in microseconds, `instance` and `type`
    bodies: Texts  # may have grown since

    def happening(self, slot: int) -> Happening:
        return Happening(**orjson.loads(self.bodies.at(slot)))


class _HappeningsCopy:
    columns = ("at", "type", "body")

    def __init__(self) -> None:
        self._id, self._columns = object(), _Columns("happenings", ["at"], ["instance", "type"])
        self._bodies = Texts()

    def add(self, instance: str, rows: Sequence[tuple[Any, ...]]) -> None:
        self._columns.extend([[microseconds(row[1]) for row in rows], [instance] * len(rows), [row[2] for row in rows]])
        self._bodies.extend([row[3].encode() for row in rows])

    def weights(self) -> Ints:
        return np.full(len(self._bodies), _HAPPENING_COST_IN_ROWS)

    def keep(self, alive: Bools) -> None:
        self._id, self._bodies = object(), self._bodies.kept(alive)
        self._columns.keep(alive)

    def view(self, alive: Bools, instances: Mapping[str, InstanceView]) -> HappeningIndex:
        return HappeningIndex(self._id, alive, self._columns.view(), self._bodies)


DEPLOYS = Follower("deploys", DeployLog.objects.all(), _LogsCopy)
HAPPENINGS = Follower("happenings", TimelineEvent.objects.all(), _HappeningsCopy)
