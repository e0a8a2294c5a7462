"""An immutable view of a table, with every dimension that a query can filter, group or sort by."""

from collections.abc import Callable, Mapping
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import orjson

from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.resources import ResourceState, ResourceType
from inventory.argocd.tags import image_name, image_tag
from inventory.index.columns import Bools, Dimension, Ints, Vocabulary, is_run_start, spans
from inventory.index.instances import InstanceView
from inventory.index.places import Destination, Place
from inventory.index.table import AppPolicy, TableView
from inventory.kube.objects import GroupKind

# A dimension's name -> the one it is derived from, and how.
_DERIVED: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "instance": ("destination", lambda destination: destination[0]),
    "cluster": ("place", lambda place: place.name),
    "cluster_id": ("place", lambda place: place.id),
    "cluster_and_id": ("place", lambda place: (place.name, place.id)),
    "server": ("place", lambda place: place.server),
    "app_instance": ("identity", lambda identity: identity[0]),
    "app": ("identity", lambda identity: identity[1]),
    "app_namespace": ("identity", lambda identity: identity[2]),
    "app_sync": ("app_state", lambda state: state.sync),
    "app_health": ("app_state", lambda state: state.health),
    "compared": ("app_state", lambda state: state.compared),
    "operation": ("app_state", lambda state: state.operation),
    **{name: ("policy", attrgetter(name)) for name in AppPolicy._fields},
    "image_name": ("image", image_name),
    "image_tag": ("image", image_tag),
    "resource_type": ("type", ResourceType.unpack),
    "kind_and_group": ("resource_type", lambda each: (each.kind, each.group)),
    "group_kind": ("resource_type", lambda each: GroupKind(each.group, each.kind)),
    "kind": ("resource_type", lambda each: each.kind),
    "group": ("resource_type", lambda each: each.group),
    "version": ("resource_type", lambda each: each.version),
    "resource_state": ("state", ResourceState.unpack),
    "sync": ("resource_state", lambda state: state.sync),
    "health": ("resource_state", lambda state: state.health),
    "hook": ("resource_state", lambda state: state.hook),
    "requires_pruning": ("resource_state", lambda state: state.requires_pruning),
}


class Frame:
    """One state of the index. It is not filtered by rights, so read it through a `Selection`."""

    def __init__(self, table: TableView, alive: Bools, instances: Mapping[str, InstanceView], is_history: bool) -> None:
        self.entries, self.slots, self.starts, self.sizes = table.entries, table.slots, table.starts, table.sizes
        self.table_id, self.alive, self.is_history, self.times = table.table_id, alive, is_history, table.times
        self._instances = instances
        self._dimensions = dict(table.columns)

    def __getitem__(self, name: str) -> Dimension:
        if name not in self._dimensions:
            if name == "place":
                clusters = [] if self.is_history else [view.contents.places for view in self._instances.values()]
                self._dimensions[name] = self["destination"].derive(lambda each: self._place(*each), name, clusters)
            elif name == "appset":
                self._dimensions[name] = self._appsets()
            else:
                parent, function = _DERIVED[name]
                self._dimensions[name] = self[parent].derive(function, name)
        return self._dimensions[name]

    def _place(self, instance: str, destination: Destination | str) -> Place:
        if isinstance(destination, str):
            then = orjson.loads(destination)
            secret = RegisteredCluster(then["name"], then["server"], project=then["project"], labels=then["labels"])
            return Place(instance, secret.name, secret.server, (secret,), "", (secret.labels,))
        return self._instances[instance].contents.places.resolve(destination)[0]

    def _appsets(self) -> Dimension:
        owner = self["owner"]
        claims = {name: view.contents.claimed_apps for name, view in self._instances.items()}
        if self.is_history or not any(claims.values()):
            return owner
        vocabulary = Vocabulary()
        codes = vocabulary.encode(owner.words).take(owner.base)
        ownerless = np.flatnonzero(owner.among([""]) & self.alive)
        identities = self["identity"].values(ownerless)
        codes[ownerless] = vocabulary.encode(
            claims[at].get((namespace, name), "") for at, name, namespace in identities
        )
        return Dimension("entries", codes, vocabulary, len(vocabulary))

    def label(self, key: str) -> Dimension:
        """Each entry's value of one label; None where it has no such label."""
        pairs = self["label"].derive(lambda pair: pair[1] if pair[0] == key else None)
        absent = pairs.vocabulary.encode([None])[0]
        rows = np.flatnonzero(self["label"].where(lambda pair: pair[0] == key))
        codes = np.full(len(self.alive), absent, np.int32)
        codes[self.slots["labels"].take(rows)] = pairs.codes(rows)
        return Dimension("entries", codes, pairs.vocabulary, len(pairs.vocabulary))

    def entries_with(self, part: str, rows: Bools) -> Bools:
        """The entries that own at least one of the marked rows."""
        found = np.zeros(len(self.alive), bool)
        found[self.slots[part][rows]] = True
        return found

    def whole_items(self, part: str, rows: Bools) -> Bools:
        """Extends marks to all rows of the same image or source. A source has a row for each of its revisions."""
        if part != "sources":
            return rows
        sources = np.cumsum(is_run_start(self.slots[part]) | is_run_start(self["source_position"].base))
        marked = np.zeros(len(rows) + 1, bool)
        marked[sources[rows]] = True
        return marked.take(sources)

    @cached_property
    def order(self) -> Ints:
        """The live slots in the default order: by instance and name, or newest first for history."""
        slots = np.flatnonzero(self.alive)
        ranks, bound = self["identity"].ranks(slots)
        if self.is_history:
            return slots.take(np.lexsort([-slots, ranks, -self.times.take(slots)]))
        by_rank = np.full(bound, -1)
        by_rank[ranks] = slots
        found = by_rank[by_rank >= 0]
        # An app that was deleted and made again while the index was read can be there twice for a moment.
        return found if len(found) == len(slots) else slots.take(np.argsort(ranks, kind="stable"))

    def resources_of(self, slots: Ints) -> Ints:
        return spans(self.starts.take(slots), self.sizes.take(slots))

    def slot_of(self, instance: str, namespace: str, name: str) -> int | None:
        found = np.flatnonzero(self["identity"].among([(instance, name, namespace)]) & self.alive)
        return int(found[0]) if len(found) else None
