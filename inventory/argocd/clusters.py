"""The clusters that an instance has registered, and how a destination resolves to one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from inventory.argocd.finding import finding_code
from inventory.kube.objects import (
    SECRET_TYPE_LABEL,
    Object,
    annotations_of,
    labels_of,
    list_at,
    map_at,
    object_name,
    text_at,
)

IN_CLUSTER_NAME = "in-cluster"
IN_CLUSTER_SERVER = "https://kubernetes.default.svc"
# A key beside `metadata` in a secret that stands for an entry of `argocd cluster list`. Its name is made up.
LISTED = "fromClusterList"
KUBE_VERSION_LABEL = "argocd.argoproj.io/kubernetes-version"
PULL_MODEL_ANNOTATION = "apps.open-cluster-management.io/ocm-managed-cluster"

UNKNOWN_DESTINATION = finding_code("unknown-destination", "error")


@dataclass(frozen=True)
class RegisteredCluster:
    name: str
    server: str  # without trailing slashes
    secret: str = ""  # empty for Argo CD's own cluster, which needs none
    project: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    config_is_valid: bool = True
    namespaces: tuple[str, ...] = ()  # the only ones that Argo CD manages there; empty for all
    reported_version: str = ""  # of Kubernetes, by Argo CD's API

    @property
    def kube_version(self) -> str:
        """Without Argo CD's API, it is known only from a secret that has the label `auto-label-cluster-info`."""
        return self.reported_version or self.labels.get(KUBE_VERSION_LABEL, "")

    @classmethod
    def from_secret(cls, secret: Object) -> "RegisteredCluster":
        """Reads a trimmed cluster secret, in which `config` is replaced by the flag `configInvalid`."""
        data = map_at(secret, "stringData")
        return cls(
            name=text_at(data, "name"),
            server=text_at(data, "server").rstrip("/"),
            secret=object_name(secret).name,
            project=text_at(data, "project"),
            labels=labels_of(secret),
            annotations=annotations_of(secret),
            config_is_valid=not secret.get("configInvalid"),
            namespaces=tuple(filter(None, map(str.strip, text_at(data, "namespaces").split(",")))),
        )


def listed_cluster_as_secret(cluster: Object) -> Object:
    """Converts an item of `argocd cluster list -o json` to a cluster secret."""
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {
            "name": f"cluster-{text_at(cluster, 'name') or cluster['server']}",
            "labels": {**map_at(cluster, "labels"), SECRET_TYPE_LABEL: "cluster"},
            "annotations": map_at(cluster, "annotations"),
        },
        "stringData": {
            **{key: text_at(cluster, key) for key in ("name", "server", "project")},
            "namespaces": ",".join(map(str, list_at(cluster, "namespaces"))),
            "clusterResources": "true" if cluster.get("clusterResources") else "",
            "shard": str(cluster.get("shard", "")),
        },
        LISTED: True,
    }


class UnknownDestination(LookupError):
    """Argo CD cannot resolve a destination to a cluster. The message says why."""


class ClusterRegistry:
    """The clusters of one instance, looked up by name or by server."""

    def __init__(
        self, secrets: Iterable[Object], in_cluster_enabled: bool = True, kube_versions: Mapping[str, str] | None = None
    ) -> None:
        registered = sorted((RegisteredCluster.from_secret(each) for each in secrets), key=lambda each: each.secret)
        self.with_secret = registered
        self.clusters = [each for each in registered if in_cluster_enabled or each.server != IN_CLUSTER_SERVER]
        if in_cluster_enabled and all(each.server != IN_CLUSTER_SERVER for each in registered):
            self.clusters.append(RegisteredCluster(IN_CLUSTER_NAME, IN_CLUSTER_SERVER))
        if kube_versions:
            self.clusters = [
                replace(each, reported_version=kube_versions.get(each.server, "")) for each in self.clusters
            ]
        self._by_server: dict[str, RegisteredCluster] = {}
        self._by_name: dict[str, list[RegisteredCluster]] = defaultdict(list)
        self._by_project: dict[str, list[RegisteredCluster]] = defaultdict(list)
        for cluster in self.clusters:
            if cluster.config_is_valid:
                self._by_server.setdefault(cluster.server, cluster)
                self._by_name[cluster.name].append(cluster)
                self._by_project[cluster.project].append(cluster)

    def scoped_to(self, project: str) -> list[RegisteredCluster]:
        return self._by_project.get(project, [])

    def cluster_of(self, application: Object) -> RegisteredCluster | None:
        """Gives an Application's cluster; None if its destination does not resolve."""
        destination = map_at(application, "spec", "destination")
        try:
            return self.resolve(text_at(destination, "name"), text_at(destination, "server"))
        except UnknownDestination:
            return None

    def resolve(self, name: str, server: str) -> RegisteredCluster:
        """Returns the cluster for an Application's `spec.destination`, or raises `UnknownDestination`."""
        if name and server:
            raise UnknownDestination("the destination has both a name and a server; Argo CD takes only one")
        if not name and not server:
            raise UnknownDestination("the destination has neither a name nor a server")
        if server:
            if found := self._by_server.get(server.rstrip("/")):
                return found
            raise UnknownDestination(f"no cluster with the server `{server}` is registered")
        named = self._by_name.get(name, [])
        if len(named) > 1:
            raise UnknownDestination(f"{len(named)} cluster secrets have the name `{name}`")
        if named:
            return named[0]
        if name == IN_CLUSTER_NAME and IN_CLUSTER_SERVER in self._by_server:
            return self._by_server[IN_CLUSTER_SERVER]
        raise UnknownDestination(f"no cluster with the name `{name}` is registered")
