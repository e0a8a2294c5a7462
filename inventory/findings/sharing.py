"""Finds the objects that several Applications list on one cluster. All viewers share the result."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from inventory.caching import remembered
from inventory.index.cluster_identity import cluster_identity
from inventory.index.columns import Ints, Vocabulary, look_up, resized, run_starts
from inventory.index.frame import Frame
from inventory.index.memory import large_query_lock
from inventory.index.sorting import combined, sort_in_place
from inventory.query.fleet import Fleet

# By the slots of some apps, in the order of their names: for each object that exactly they share, its row in each.
SharedObjects = dict[tuple[int, ...], list[tuple[int, ...]]]

_SORTED_AT_ONCE = 100_000
_UNUSED = 0  # the cluster of a slot that holds no current app


@dataclass(frozen=True)
class _Sharing:
    table_id: object
    cluster_codes: Vocabulary = field(default_factory=lambda: Vocabulary([None]))
    clusters: Ints = field(default_factory=lambda: np.empty(0, np.int32))  # of each slot
    objects: SharedObjects = field(default_factory=dict)

    def updated(self, fleet: Fleet) -> "_Sharing":
        """Looks again at the objects of the apps that came, went or moved. The fleet may be an older one, too."""
        frame, clusters = fleet.frame, self._clusters_of(fleet)
        length = max(len(clusters), len(self.clusters))
        changed = np.flatnonzero(resized(clusters, length) != resized(self.clusters, length))
        if not len(changed):
            return self
        outdated = set(changed.tolist())
        kept = {slots: objects for slots, objects in self.objects.items() if outdated.isdisjoint(slots)}
        left = [row for slots in self.objects.keys() - kept.keys() for rows in self.objects[slots] for row in rows]
        arrived = changed[resized(clusters, length)[changed] != _UNUSED]
        with large_query_lock(int(frame.sizes[arrived].sum())):
            rows = frame.resources_of(arrived)
            if len(self.clusters):
                rows = _namesakes(frame, clusters, np.concatenate([rows, np.array(left, np.int32)]))
            found = _shared_among(frame, clusters, rows)
        return _Sharing(self.table_id, self.cluster_codes, clusters, _replaced(frame, kept, rows, found))

    def _clusters_of(self, fleet: Fleet) -> Ints:
        frame, homes = fleet.frame, [view.row.api_server for view in fleet.instances.values()]
        identities = frame["place"].derive(
            lambda place: cluster_identity(fleet.instances[place.instance], place), "cluster_identity", homes
        )
        codes = self.cluster_codes.encode(identities.words).take(identities.codes(np.arange(len(frame.alive))))
        return np.where(frame.alive, codes, _UNUSED)


def _namesakes(frame: Frame, clusters: Ints, rows: Ints) -> Ints:
    """Finds the current rows that have the name of one of these, and are on the cluster of one of these."""
    names, owners = frame["name"], frame.slots["resources"]
    rows = rows[rows < len(owners)]
    is_wanted = np.zeros(names.size, bool)
    is_wanted[names.codes(rows)] = True
    is_near = np.isin(clusters, clusters[owners[rows]]) & (clusters != _UNUSED)
    near = frame.resources_of(np.flatnonzero(is_near))
    return near[is_wanted[names.codes(near)]]


def _shared_among(frame: Frame, clusters: Ints, rows: Ints) -> SharedObjects:
    identities = frame["identity"]
    found: SharedObjects = defaultdict(list)
    # Sorting all rows at once would take 80 MB for a million, so some clusters are done at a time.
    rounds = len(rows) // _SORTED_AT_ONCE + 1
    round_of = look_up((clusters % rounds).astype(np.int16), look_up(frame.slots["resources"], rows))
    for row_of in chain.from_iterable(_disputes(frame, clusters, rows[round_of == each]) for each in range(rounds)):
        slots = tuple(sorted(row_of, key=lambda slot: identities.vocabulary.words[int(identities.base[slot])]))
        found[slots].append(tuple(map(row_of.__getitem__, slots)))
    return found


def _disputes(frame: Frame, clusters: Ints, rows: Ints) -> Iterator[dict[int, int]]:
    """For each object that several apps list among the rows, yields its first row by the slot of each app."""
    if not len(rows):
        return
    slots = frame.slots["resources"].take(rows)
    parts = (frame[name] for name in ("group_kind", "namespace", "name"))
    key, _ = combined([(clusters[slots], int(clusters.max()) + 1), *((each.codes(rows), each.size) for each in parts)])
    order = sort_in_place(key)
    slots = slots[order]
    # One app can list an object twice, under two API versions.
    disputed: Ints = np.unique(key[1:][(key[1:] == key[:-1]) & (slots[1:] != slots[:-1])])
    involved = np.flatnonzero(np.isin(key, disputed))
    starts = [*run_starts(key.take(involved)).tolist(), len(involved)]
    pairs = list(zip(slots.take(involved).tolist(), rows.take(order.take(involved)).tolist(), strict=True))
    for start, stop in pairwise(starts):
        yield dict(reversed(pairs[start:stop]))


def _replaced(frame: Frame, known: SharedObjects, rows: Ints, found: SharedObjects) -> SharedObjects:
    """Replaces what was known of the objects in these rows with what was found."""
    is_redone = np.zeros(len(frame.slots["resources"]), bool)
    is_redone[rows] = True
    owners = set(np.unique(frame.slots["resources"][rows]).tolist()) if known else set()
    result = dict(found)
    for slots, objects in known.items():
        if slots[0] in owners:
            objects = [each for each in objects if not is_redone[each[0]]] + found.get(slots, [])
        if objects:
            result[slots] = objects
    return result


@remembered(lambda fleet: (fleet.frame.table_id, [view.stamp for view in fleet.instances.values()]))
def _sharing(fleet: Fleet, earlier: _Sharing | None = None) -> _Sharing:
    table_id = fleet.frame.table_id
    return (earlier if earlier and earlier.table_id is table_id else _Sharing(table_id)).updated(fleet)


def shared_objects(fleet: Fleet) -> SharedObjects:
    """Gives the shared objects of all apps, hidden ones too. The result is cached, so do not change it."""
    return _sharing(fleet).objects
