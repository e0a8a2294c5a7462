"""Applications that are held in memory: a server's, those that a repository declares, or none."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from decisions.base.snapshot import AppSummary, Tenant
from decisions.plan.model import PlainSource, TypeInUse
from inventory.kube.objects import Object, ObjectName, map_at


@dataclass
class KnownApplications:
    """A `LiveFleet` that knows the Applications, but none of their resources."""

    applications: dict[ObjectName, Object] = field(default_factory=dict)
    summaries: dict[ObjectName, AppSummary] = field(default_factory=dict)
    may_lack_owners: bool = False
    types_in_use: dict[str, list[TypeInUse]] = field(default_factory=dict)

    def get(self, names: Iterable[ObjectName]) -> dict[ObjectName, Object]:
        return {name: self.applications[name] for name in names if name in self.applications}

    def plain_sources(self) -> Iterator[tuple[ObjectName, PlainSource]]:
        for name, app in self.applications.items():
            spec = app["spec"]
            if not (spec.get("sources") or spec.get("sourceHydrator")) and (
                found := PlainSource.of(map_at(spec, "source"))
            ):
                yield name, found

    def owned_by(self, appsets: Iterable[ObjectName]) -> dict[ObjectName, list[Object]]:
        wanted = set(appsets)
        owned: dict[ObjectName, list[Object]] = {}
        for name, summary in self.summaries.items() if wanted else ():
            if (owner := ObjectName(name.namespace, summary.appset)) in wanted:
                owned.setdefault(owner, []).append(self.applications[name])
        return owned

    def resources(self, names: Iterable[ObjectName]) -> dict[ObjectName, list[Object]]:
        return {}

    def tenants(self, app: ObjectName, namespace: str, group: str) -> list[Tenant]:
        return []

    def managers(self, names: Mapping[str, Collection[str]]) -> dict[str, list[Tenant]]:
        return {}
