"""Resolves an Application's destination to a `Place`: the cluster that its rows are shown under."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from inventory.argocd.application import SpecSummary
from inventory.argocd.clusters import (
    IN_CLUSTER_NAME,
    IN_CLUSTER_SERVER,
    ClusterRegistry,
    RegisteredCluster,
    UnknownDestination,
)

_SERVICE_ADDRESS = re.compile(r"\.svc(\.cluster\.local\.?)?(:[0-9]+)?(/|$)")


class Destination(NamedTuple):
    name: str
    server: str
    pull_cluster: str

    @classmethod
    def of(cls, outline: SpecSummary) -> "Destination":
        return cls(outline["destination_name"], outline["destination_server"], outline["pull_cluster"])


@dataclass(frozen=True, eq=False)
class Place:
    """One cluster of one instance. Secrets that share a server are one place, under the first one's name."""

    instance: str
    name: str
    server: str
    secrets: tuple[RegisteredCluster, ...] = ()  # empty if Argo CD does not know this destination
    problem: str = ""  # why Argo CD does not know it
    label_sets: tuple[Mapping[str, str], ...] = field(default=({},))

    @cached_property
    def id(self) -> str:
        """A text that tells clusters of one name apart: `NAME@SERVER`, or `NAME@INSTANCE` where no server does."""
        if self.server in ("", IN_CLUSTER_SERVER):
            return f"{self.name}@{self.instance}"
        within = f"{self.instance}/" if _SERVICE_ADDRESS.search(self.server) else ""
        return f"{self.name}@{within}{self.server}"

    @property
    def project(self) -> str:
        return self.secrets[0].project if self.secrets else ""


def shown_name(cluster: RegisteredCluster) -> str:
    return cluster.name or (IN_CLUSTER_NAME if cluster.server == IN_CLUSTER_SERVER else cluster.server)


class Places:
    def __init__(self, instance: str, registry: ClusterRegistry) -> None:
        self.registry = registry
        self._instance = instance
        by_server: dict[str, list[RegisteredCluster]] = {}
        for cluster in registry.clusters:
            by_server.setdefault(cluster.server, []).append(cluster)
        self.registered = {
            server: Place(instance, shown_name(same[0]), server, tuple(same), "", tuple(each.labels for each in same))
            for server, same in by_server.items()
        }
        self._unregistered: dict[tuple[str, str], Place] = {}
        self._resolved: dict[Destination, tuple[Place, str]] = {}

    def resolve(self, destination: Destination) -> tuple[Place, str]:
        """Returns the place, and the reason why Argo CD refuses the destination ("" if it does not)."""
        if destination not in self._resolved:
            self._resolved[destination] = self._resolve(destination)
        return self._resolved[destination]

    def _resolve(self, destination: Destination) -> tuple[Place, str]:
        name, server = (destination.pull_cluster, "") if destination.pull_cluster else destination[:2]
        try:
            return self.registered[self.registry.resolve(name, server).server], ""
        except UnknownDestination as error:
            # The managed cluster's own Argo CD deploys a pulled app, so the hub needs no secret for it.
            problem = "" if destination.pull_cluster else str(error)
        server = server.rstrip("/")
        if server in self.registered:
            return self.registered[server], problem
        if server == IN_CLUSTER_SERVER or (name == IN_CLUSTER_NAME and not server):
            name, server = IN_CLUSTER_NAME, IN_CLUSTER_SERVER
        place = Place(self._instance, name or server, server, problem=problem)
        return self._unregistered.setdefault((place.name, server), place), problem
