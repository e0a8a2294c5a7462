"""Applications, or history's changes, as columns. A changed app is appended, and its old slot becomes unused."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson

from inventory.argocd.application import SpecSummary, Status
from inventory.argocd.causes import StuckApp, with_cause
from inventory.argocd.problems import FirstSeen, image_since, problems_of
from inventory.argocd.revisions import SourceRevision, is_pinned, source_revisions
from inventory.index.columns import (
    Bools,
    CodedColumn,
    Column,
    Dimension,
    Ints,
    Vocabulary,
    look_up,
    microseconds,
    moment_of,
    renumbering,
)
from inventory.index.names import Names
from inventory.index.places import Destination
from inventory.index.texts import Texts

_SEPARATOR = "\0"  # neither a name nor JSON holds it
_COLUMNS = {
    "entries": ("identity", "project", "owner", "destination", "app_state", "policy", "problems", "event", "at"),
    "resources": ("type", "namespace", "name", "state"),
    "labels": ("label",),
    "images": ("image", "image_since"),
    "conditions": ("condition",),
    "sources": SourceRevision._fields,
}


class Entry(NamedTuple):
    """One Application or, in history, one change to one. Its JSON is parsed on demand."""

    pk: int
    instance: str
    namespace: str
    name: str
    outline_json: str
    status_json: str
    cluster_json: str = ""
    event: str = ""
    at: datetime | None = None
    first_seen_json: str = ""

    @property
    def outline(self) -> SpecSummary:
        outline: SpecSummary = orjson.loads(self.outline_json)
        return outline

    @property
    def status(self) -> Status:
        status: Status = orjson.loads(self.status_json)
        return status

    @property
    def first_seen(self) -> FirstSeen:
        seen: FirstSeen = orjson.loads(self.first_seen_json or "{}")
        return seen


class Entries(Sequence[Entry]):
    """Entries as bytes, which processes can share. Each is made when it is asked for."""

    def __init__(self) -> None:
        self._texts, self._keys, self.times = Texts(), Column(np.int64), Column(np.int64)

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, slot: Any) -> Any:
        if slot >= len(self):
            raise IndexError(slot)
        *texts, first_seen = self._texts.at(slot).decode().split(_SEPARATOR)
        time = int(self.times.view()[slot])
        return Entry._make((int(self._keys.view()[slot]), *texts, moment_of(time) if time else None, first_seen))

    def extend(self, entries: Sequence[Entry]) -> None:
        self._keys.extend([entry.pk for entry in entries])
        self.times.extend([microseconds(entry.at) if entry.at else 0 for entry in entries])
        self._texts.extend([_SEPARATOR.join((*entry[1:-2], entry.first_seen_json)).encode() for entry in entries])

    def kept(self, alive: Bools) -> "Entries":
        entries = Entries()
        entries._texts, entries._keys = self._texts.kept(alive), self._keys.kept(alive)
        entries.times = self.times.kept(alive)
        return entries


class AppState(NamedTuple):
    sync: str
    health: str
    compared: bool
    health_hidden: bool
    images_hidden: bool
    never_synced: bool
    resources_hidden: bool
    uses_plugin: bool
    operation: str

    @classmethod
    def of(cls, status: Status) -> "AppState":
        flags = (bool(status.get(key)) for key in cls._fields[2:-1])
        phase = status["operation"]["phase"] if "operation" in status else ""
        return cls._make((status["sync"], status["health"], *flags, phase))


class AppPolicy(NamedTuple):
    """What an Application's manifest says of syncing and deleting."""

    auto_sync: bool
    auto_prune: bool
    self_heal: bool
    cascades: bool
    pinned: bool
    deleting: bool
    is_known: bool  # false for history from before this was kept

    @classmethod
    def of(cls, outline: SpecSummary) -> "AppPolicy":
        flags = (bool(outline.get(key)) for key in cls._fields[:4])
        return cls._make((*flags, is_pinned(outline), "deleting_since" in outline, "auto_sync" in outline))


class TableView(NamedTuple):
    table_id: object
    entries: Sequence[Entry]  # may have grown since; `sizes` says how many count
    columns: dict[str, Dimension]
    slots: dict[str, Ints]  # for each part but `entries`, the entry that each row belongs to; ascending
    starts: Ints  # of each entry's resources
    sizes: Ints
    times: Ints  # in history, each entry's `at` in microseconds


class Table:
    def __init__(self) -> None:
        self._id = object()  # another once the slots are renumbered
        self.entries = Entries()
        self._columns = {
            name: CodedColumn(part, Names() if name == "name" else Vocabulary())
            for part, of_part in _COLUMNS.items()
            for name in of_part
        }
        self._slots = {part: Column() for part in _COLUMNS if part != "entries"}
        self._starts, self._sizes = Column(), Column()

    @property
    def sizes(self) -> Ints:
        return self._sizes.view()

    def add(self, batch: Sequence[tuple[Entry, str]]) -> None:
        """Appends entries, each with its packed resources. One of the past loses its JSON, which nothing reads."""
        rows: dict[str, list[list[tuple[Any, ...]]]] = {part: [] for part in _COLUMNS if part != "resources"}
        packed = [orjson.loads(resources) for _, resources in batch]
        for (entry, _), resources in zip(batch, packed, strict=True):
            outline, status, seen = entry.outline, entry.status, entry.first_seen
            destination = (entry.instance, entry.cluster_json or Destination.of(outline))
            owners = (entry.instance, entry.name, entry.namespace), outline["project"], outline["appset"], destination
            app = StuckApp(entry.instance, entry.name, entry.namespace, outline, status, resources)
            problems = () if entry.at else tuple(with_cause(each, app) for each in problems_of(outline, status, seen))
            rows["entries"].append(
                [(*owners, AppState.of(status), AppPolicy.of(outline), problems, entry.event, entry.at)]
            )
            rows["labels"].append([(pair,) for pair in outline["labels"].items()])
            rows["images"].append([(image, image_since(image, status, seen)) for image in status["images"] or [""]])
            rows["conditions"].append([(each["type"],) for each in status["conditions"]] or [("",)])
            rows["sources"].append(list(source_revisions(outline, status)))
        sizes = np.array([len(columns[0]) for columns in packed], np.int32)
        slots = np.arange(len(self.entries), len(self.entries) + len(batch))

        for part, by_entry in rows.items():
            for position, name in enumerate(_COLUMNS[part]):
                self._columns[name].extend([row[position] for each in by_entry for row in each])
            if part != "entries":
                self._slots[part].extend(np.repeat(slots, [len(each) for each in by_entry]))
        for position, name in enumerate(_COLUMNS["resources"]):
            self._columns[name].extend(chain.from_iterable(columns[position] for columns in packed))
        self._starts.extend(len(self._slots["resources"]) + np.cumsum(sizes) - sizes)
        self._sizes.extend(sizes)
        self._slots["resources"].extend(np.repeat(slots, sizes))
        self.entries.extend([Entry(*each[:4], "", "", at=each.at) if each.at else each for each, _ in batch])

    def kept(self, alive: Bools) -> "Table":
        """A table of only these entries, in their order."""
        table, new_slots = Table(), renumbering(alive)
        table.entries = self.entries.kept(alive)
        for part, names in _COLUMNS.items():
            rows = alive
            if part != "entries":
                rows = alive[self._slots[part].view()]
                table._slots[part] = Column.compacted(look_up(new_slots, self._slots[part].view()[rows]))
            table._columns |= {name: self._columns[name].kept(rows) for name in names}
        sizes = self._sizes.view()[alive]
        table._sizes.extend(sizes)
        table._starts.extend(np.cumsum(sizes) - sizes)
        return table

    def view(self) -> TableView:
        return TableView(
            self._id,
            self.entries,
            {name: column.view() for name, column in self._columns.items()},
            {part: column.view() for part, column in self._slots.items()},
            self._starts.view(),
            self._sizes.view(),
            self.entries.times.view(),
        )
