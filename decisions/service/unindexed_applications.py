"""An instance's stored Applications, read from their rows: a plan touches too few to be worth loading the index."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

import orjson

from decisions.base.snapshot import AppSummary
from decisions.plan.model import TypeInUse
from decisions.service.live_applications import StoredApplications
from inventory.argocd.resources import ResourceType
from inventory.index.places import Destination
from inventory.kube.objects import ObjectName


class UnindexedApplications(StoredApplications):
    """Only the questions about other apps' resources, `tenants` and `managers`, load the index."""

    @cached_property
    def summaries(self) -> dict[ObjectName, AppSummary]:
        contents, found = self._instance.contents, {}
        for namespace, name, *columns in self._rows.values_list("namespace", "name", "outline", "status").iterator():
            outline, status = map(orjson.loads, columns)
            place, _ = contents.places.resolve(Destination.of(outline))
            appset = outline["appset"] or contents.claimed_apps.get((namespace, name), "")
            found[ObjectName(namespace, name)] = AppSummary(
                appset,
                outline["project"],
                place.name,
                place.server,
                status["sync"],
                status["compared"],
                "uses_plugin" in status,
            )
        return found

    @cached_property
    def types_in_use(self) -> Mapping[str, set[TypeInUse]]:
        return _TypesByServer(self)

    def types_of(self, names: list[ObjectName]) -> set[TypeInUse]:
        seen: set[tuple[str, bool]] = set()
        for _, packed in self._column(names, "resources"):
            types, namespaces, *_ = orjson.loads(packed)
            seen.update(zip(types, map(bool, namespaces), strict=True))
        unpacked = ((ResourceType.unpack(text), namespaced) for text, namespaced in seen)
        return {TypeInUse(each.group, each.version, each.kind, namespaced) for each, namespaced in unpacked}


class _TypesByServer(Mapping[str, set[TypeInUse]]):
    """Reads a cluster's resources when it is first asked about."""

    def __init__(self, applications: UnindexedApplications) -> None:
        self._applications, self._apps, self._read = applications, defaultdict(list), dict[str, set[TypeInUse]]()
        for name, summary in applications.summaries.items():
            self._apps[summary.server].append(name)

    def __getitem__(self, server: str) -> set[TypeInUse]:
        if server not in self._apps:
            raise KeyError(server)
        if server not in self._read:
            self._read[server] = self._applications.types_of(self._apps[server])
        return self._read[server]

    def __iter__(self) -> Iterator[str]:
        return iter(self._apps)

    def __len__(self) -> int:
        return len(self._apps)
