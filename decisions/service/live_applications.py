"""An instance's stored Applications, as the engines read them."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import orjson

from decisions.base.snapshot import AppSummary, Tenant
from decisions.plan.model import PlainSource, TypeInUse
from inventory.argocd.resources import Packed, unpack
from inventory.caching import remembered
from inventory.index.cluster_identity import cluster_identity
from inventory.index.columns import Ints
from inventory.index.frame import Frame
from inventory.index.instances import InstanceView
from inventory.index.places import Place
from inventory.index.sorting import combined
from inventory.kube.objects import Object, ObjectName
from inventory.models import Application
from inventory.query.access import OPERATOR
from inventory.query.filters import Condition, Criteria
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection, select
from inventory.sync.store import batched

_BATCH = 900
# In a stored manifest: a source whose values are all texts. A quote within a text is escaped, so no text matches.
_FLAT_SOURCE = re.compile(r'"source":(\{(?:"\w+":"[^"\\]*",?)+\})')


def _one_of_each(keys: Ints, bound: int) -> Ints:
    """Gives a position for each distinct key. It sorts only if the keys are too sparse for a table."""
    if bound > 4 * len(keys):
        return np.unique(keys, return_index=True)[1]
    positions = np.full(bound, -1, np.int32)
    positions[keys] = np.arange(len(keys), dtype=np.int32)
    return positions[positions >= 0]


def _summaries(frame: Frame, slots: Ints) -> dict[ObjectName, AppSummary]:
    columns = (frame[each].values(slots) for each in ("identity", "place", "appset", "project", "app_state"))
    return {
        ObjectName(namespace, name): AppSummary(
            appset, project, place.name, place.server, state.sync, state.compared, state.uses_plugin
        )
        for (_, name, namespace), place, appset, project, state in zip(*columns, strict=True)
    }


@remembered(lambda instance, *_: instance.stamp)
def _all_summaries(instance: InstanceView, frame: Frame, slots: Ints) -> dict[ObjectName, AppSummary]:
    return _summaries(frame, slots)


class StoredApplications:
    """The `LiveFleet` of an instance. It gives hidden ones too: the engines apply the viewer's rights."""

    def __init__(self, fleet: Fleet, instance: str) -> None:
        self._viewers_fleet, self._instance = fleet, fleet.instances[instance]
        self._rows = Application.objects.filter(instance=self._instance.row)
        self._tenants: dict[tuple[str, str], dict[Hashable, list[Tenant]]] = {}

    @cached_property
    def _fleet(self) -> Fleet:
        return self._viewers_fleet if self._viewers_fleet.viewer == OPERATOR else Fleet(OPERATOR)

    @property
    def _frame(self) -> Frame:
        return self._viewers_fleet.frame

    @cached_property
    def slots(self) -> Ints:
        """The slots of the instance's Applications."""
        return np.flatnonzero(self._frame.alive & self._frame["instance"].among([self._instance.name]))

    def narrowed(self, owners: Iterable[str], names: Iterable[str]) -> "StoredApplications":
        """Keeps only the Applications of these ApplicationSets, and those with these names."""
        is_wanted = self._frame["appset"].among(owners) | self._frame["app"].among(names)
        some = StoredApplications(self._viewers_fleet, self._instance.name)
        some.slots = self.slots[is_wanted[self.slots]]
        some.summaries = _summaries(self._frame, some.slots)
        some.may_lack_owners = self._instance.row.imported and self.may_lack_owners
        return some

    @cached_property
    def summaries(self) -> dict[ObjectName, AppSummary]:
        return _all_summaries(self._instance, self._frame, self.slots)

    @cached_property
    def may_lack_owners(self) -> bool:
        # The tools that drop ownerReferences drop the uid too.
        return bool(self._frame["appset"].among([""])[self.slots].all()) and self._rows.filter(uid="").exists()

    def _cluster_key(self, place: Place) -> Hashable:
        return cluster_identity(self._fleet.instances[place.instance], place)

    def tenants(self, app: ObjectName, namespace: str, group: str) -> list[Tenant]:
        if (namespace, group) not in self._tenants:
            inside = select(self._fleet, namespace=namespace) if namespace else select(self._fleet, group=group)
            self._tenants[namespace, group] = self._tenants_by_cluster(inside)
        place = Place(self._instance.name, self.summaries[app].cluster, self.summaries[app].server)
        found = self._tenants[namespace, group].get(self._cluster_key(place), [])
        return [each for each in found if not (each.is_local and each.name == app)]

    def managers(self, names: Mapping[str, Collection[str]]) -> dict[str, list[Tenant]]:
        wanted = tuple({name for each in names.values() for name in each})
        if not wanted:
            return {}
        found = self._tenants_by_cluster(Selection(self._fleet, Criteria((Condition("name", False, wanted),))))
        return {server: found.get(self._cluster_key(Place(self._instance.name, "", server)), []) for server in names}

    @cached_property
    def types_in_use(self) -> Mapping[str, set[TypeInUse]]:
        frame, mine = self._fleet.frame, select(self._fleet, instance=self._instance.name)
        is_bare = frame["namespace"].among([""])[mine.rows]
        parts = [(frame["destination"], mine.owners), (frame["type"], mine.rows)]
        key, bound = combined([*((each.codes(rows), each.size) for each, rows in parts), (is_bare.view(np.int8), 2)])
        first = _one_of_each(key, bound)
        found: dict[str, set[TypeInUse]] = defaultdict(set)
        columns = frame["server"].values(mine.owners[first]), frame["resource_type"].values(mine.rows[first])
        for server, (kind, group, version), bare in zip(*columns, is_bare[first].tolist(), strict=True):
            found[server].add(TypeInUse(group, version, kind, not bare))
        return dict(found)

    def _tenants_by_cluster(self, inside: Selection) -> dict[Hashable, list[Tenant]]:
        frame = self._fleet.frame
        resources: dict[int, list[Object]] = defaultdict(list)
        for slot, *packed in zip(inside.owners.tolist(), *map(inside.values, Packed._fields), strict=True):
            resources[slot].append(Packed(*packed).as_entry())
        found: dict[Hashable, list[Tenant]] = defaultdict(list)
        columns = zip(inside.app_slots.tolist(), inside.values("place"), inside.values("project"), strict=True)
        for slot, place, project in columns:
            entry = frame.entries[slot]
            name, is_local = ObjectName(entry.namespace, entry.name), entry.instance == self._instance.name
            found[self._cluster_key(place)].append(Tenant(entry.instance, name, project, is_local, resources[slot]))
        return found

    def _column(self, names: Iterable[ObjectName], column: str) -> Iterator[tuple[ObjectName, Any]]:
        wanted: dict[tuple[str, str], ObjectName] = {name: name for name in names}
        if len(wanted) > _BATCH and 2 * len(wanted) > len(self.summaries):
            parts = [self._rows]  # one pass in the order of storage costs less than looking up most rows
        else:
            parts = [self._rows.filter(name__in=batch) for batch in batched({name for _, name in wanted}, _BATCH)]
        for rows in parts:
            for namespace, name, value in rows.values_list("namespace", "name", column):
                if key := wanted.get((namespace, name)):
                    yield key, value

    def get(self, names: Iterable[ObjectName]) -> dict[ObjectName, Object]:
        known = (name for name in names if name in self.summaries)  # and none that was stored since
        return {name: orjson.loads(manifest) for name, manifest in self._column(known, "manifest")}

    def plain_sources(self) -> Iterator[tuple[ObjectName, PlainSource]]:
        for namespace, name, manifest in self._rows.values_list("namespace", "name", "manifest").iterator():
            # Any other such key, as `sources` or `sourceHydrator`, may count in its place.
            found = _FLAT_SOURCE.search(manifest) if manifest.count('"source') == 1 else None
            if found and (source := PlainSource.of(orjson.loads(found[1]))):
                yield ObjectName(namespace, name), source

    def owned_by(self, appsets: Iterable[ObjectName]) -> dict[ObjectName, list[Object]]:
        wanted = set(appsets)
        summaries = self.summaries if wanted else {}
        names = sorted(name for name, each in summaries.items() if (name.namespace, each.appset) in wanted)
        apps = self.get(names)
        owned: dict[tuple[str, str], list[Object]] = defaultdict(list)
        for name in filter(apps.__contains__, names):
            owned[name.namespace, summaries[name].appset].append(apps[name])
        return {ObjectName(*appset): found for appset, found in owned.items()}

    def resources(self, names: Iterable[ObjectName]) -> dict[ObjectName, list[Object]]:
        return {name: [each.as_entry() for each in unpack(packed)] for name, packed in self._column(names, "resources")}
