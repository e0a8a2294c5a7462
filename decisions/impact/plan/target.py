"""An instance as a plan needs it, whether it is stored here, asked of a server, or made from a repository."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from decisions.base.snapshot import LiveApplications, Snapshot, Tenant
from inventory.argocd.resource_rows import ForbiddenResource
from inventory.kube.objects import GroupKind, ObjectName
from inventory.warnings import Caveat


class TypeInUse(NamedTuple):
    group: str
    version: str
    kind: str
    namespaced: bool


class LiveFleet(LiveApplications, Protocol):
    """The live Applications, and what all of them together show of each cluster. A cluster is named by its server."""

    @property
    def types_in_use(self) -> Mapping[str, Collection[TypeInUse]]:
        """The types of resource that this instance's Applications manage on each cluster."""

    def managers(self, names: Mapping[str, Collection[str]]) -> Mapping[str, list[Tenant]]:
        """For each cluster, the Applications of any instance with those of their resources that have these names."""


@dataclass(frozen=True)
class Target:
    instance: str
    snapshot: Snapshot
    live: LiveFleet
    data_kinds: tuple[GroupKind, ...] = ()
    warnings: list[Caveat] = field(default_factory=list)  # about the instance's data
    unknown: list[str] = field(default_factory=list)  # why part of the instance is missing here
    # Finds the live resources that the AppProjects of a changed snapshot would forbid.
    forbidden_by: Callable[[Snapshot], list[ForbiddenResource]] = field(default=lambda snapshot: [])
    # Set where there is no instance: the made-up Application that applies one of a repository's root folders.
    root: ObjectName | None = None
