"""An instance's stored objects, in the forms that the engines take. Nothing here knows of viewers."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import orjson

from decisions import ocm
from decisions.appset.generators.decision_resources import DuckType
from decisions.base.snapshot import Snapshot
from inventory.argocd.resources import unpack
from inventory.index.instances import Contents, InstanceView, parse_kind
from inventory.kube.objects import CONFIG_MAP, GroupKind, Object, ObjectName
from inventory.models import Application
from inventory.sync.store import batched


def snapshot_of(instance: InstanceView) -> Snapshot:
    """Gives the instance's Snapshot. It is the same object until the data changes, so its caches last."""
    row = instance.row
    narrow = [(each["api_version"], each["kind"]) for each in row.listings if "/namespaces/" in each["path"]]
    return _snapshot(instance.contents, row.imported, orjson.dumps([row.unreadable, row.api_resources, narrow]))


@lru_cache(maxsize=32)
def _snapshot(contents: Contents, imported: bool, facts: bytes) -> Snapshot:
    unreadable, api_resources, narrow = orjson.loads(facts)
    return Snapshot(
        namespace=contents.namespace,
        objects=contents.objects,
        param_overrides=contents.param_overrides,
        unreadable={parse_kind(kind): reason for kind, reason in unreadable.items()},
        api_resources=api_resources,
        imported=imported,
        given_version=contents.given_version,
        unsynced=frozenset() if imported else _unsynced(contents, api_resources),
        own_namespace_only=frozenset(GroupKind(version.rpartition("/")[0], kind) for version, kind in narrow),
    )


def _unsynced(contents: Contents, api_resources: dict[str, dict[str, str]]) -> frozenset[GroupKind]:
    served = {
        GroupKind(version.rpartition("/")[0], kind)
        for version, kinds in api_resources.items()
        for kind in kinds.values()
    }
    for duck in map(DuckType.from_config_map, contents.all_own(CONFIG_MAP)):
        plurals = api_resources.get(duck.api_version, {})
        # Applications are stored apart, and never as decision resources.
        if (plural := duck.meant_among(plurals)) and plural != "applications":
            served.discard(GroupKind(duck.group, plurals[plural]))
    return frozenset(served - ocm.API_VERSIONS.keys())


class StoredApplications:
    """The `LiveApplications` of an instance."""

    def __init__(self, instance: InstanceView) -> None:
        self._instance = instance
        self._rows = Application.objects.filter(instance=instance.row)

    def _column(self, names: Iterable[ObjectName], column: str) -> Iterator[tuple[ObjectName, Any]]:
        for batch in batched(set(names), 900):
            wanted = set(batch)
            rows = self._rows.filter(name__in={each.name for each in batch}).values_list("namespace", "name", column)
            for namespace, name, value in rows:
                if (namespace, name) in wanted:
                    yield ObjectName(namespace, name), value

    def get(self, names: Iterable[ObjectName]) -> dict[ObjectName, Object]:
        return {name: orjson.loads(manifest) for name, manifest in self._column(names, "manifest")}

    def owned_by(self, appsets: Iterable[ObjectName]) -> dict[ObjectName, list[Object]]:
        wanted = set(appsets)
        if not wanted:
            return {}
        claimed = self._instance.contents.claimed_apps
        owners = {}
        rows = self._rows.filter(namespace__in={each.namespace for each in wanted})
        for namespace, name, outline in rows.values_list("namespace", "name", "outline"):
            owner = ObjectName(namespace, orjson.loads(outline)["appset"] or claimed.get((namespace, name), ""))
            if owner in wanted:
                owners[ObjectName(namespace, name)] = owner
        owned: dict[ObjectName, list[Object]] = {}
        for app_name, app in sorted(self.get(owners).items()):
            owned.setdefault(owners[app_name], []).append(app)
        return owned

    def resources(self, names: Iterable[ObjectName]) -> dict[ObjectName, list[Object]]:
        return {name: [each.as_entry() for each in unpack(packed)] for name, packed in self._column(names, "resources")}
