"""One instance's objects as plain data: all that the engines may know."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

from decisions.base.memo import memoized
from inventory.argocd.clusters import IN_CLUSTER_NAME, IN_CLUSTER_SERVER, ClusterRegistry
from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import (
    APPLICATION_SET,
    SECRET,
    GroupKind,
    Object,
    ObjectName,
    group_kind,
    labels_of,
    object_name,
)
from inventory.secrets.concealer import Concealer
from inventory.secrets.flows import InstanceConcealer

_Index = dict[str | tuple[str, str], list[Object]]  # by name, and by label


class AppSummary(NamedTuple):
    appset: str  # its owner, by its ownerReferences or by that ApplicationSet's status; empty if it has none
    project: str
    cluster: str
    server: str
    sync: str  # its sync status; empty if it has no status
    compared: bool  # its list of resources can be trusted
    uses_plugin: bool = False  # as Argo CD reports, so also where its sources name none


class Tenant(NamedTuple):
    """An Application, of any instance, with some of its resources."""

    instance: str
    name: ObjectName
    project: str
    is_local: bool  # it is of the instance that is asked about
    resources: list[Object]


class LiveApplications(Protocol):
    """The instance's Applications, read on demand since there can be tens of thousands.

    An Application has `metadata` (name, namespace, labels, annotations, finalizers, ownerReferences,
    deletionTimestamp) and `spec`, but no `status`.
    """

    @property
    def summaries(self) -> Mapping[ObjectName, AppSummary]:
        """Every Application of the instance."""

    @property
    def may_lack_owners(self) -> bool:
        """True if none has an owner, and some come from a tool that drops ownerReferences."""

    def tenants(self, app: ObjectName, namespace: str, group: str) -> list[Tenant]:
        """The other Applications on this one's cluster that have resources in a namespace, or else of an API group."""

    def get(self, names: Iterable[ObjectName]) -> dict[ObjectName, Object]:
        """Those of the named Applications that exist."""

    def owned_by(self, appsets: Iterable[ObjectName]) -> dict[ObjectName, list[Object]]:
        """Each ApplicationSet's Applications; one with none is left out."""

    def resources(self, names: Iterable[ObjectName]) -> dict[ObjectName, list[Object]]:
        """Each Application's `status.resources`: group, version, kind, namespace, name, status and the flags."""


@dataclass(frozen=True)
class Snapshot:
    namespace: str = "argocd"  # Argo CD's own
    # Trimmed objects of every kind but Application. The only Secrets are cluster secrets.
    objects: Mapping[GroupKind, Mapping[ObjectName, Object]] = field(default_factory=dict)
    # From the instances file, over argocd-cmd-params-cm.
    param_overrides: Mapping[str, str] = field(default_factory=dict)
    # Kinds whose objects above may be incomplete, with the reason. What depends on one is unknown, not empty.
    unreadable: Mapping[GroupKind, str] = field(default_factory=dict)
    # What API discovery or a CRD in the input says: apiVersion -> plural -> kind. An apiVersion that maps to
    # nothing is known not to be served; one that is absent was never looked up.
    api_resources: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # True where the objects come from files, which may simply leave a kind out.
    imported: bool = False
    # Kinds that the API server has and the sync does not read, since no generator's ConfigMap names them.
    unsynced: frozenset[GroupKind] = frozenset()
    # Kinds that could be read in Argo CD's namespace only.
    own_namespace_only: frozenset[GroupKind] = frozenset()
    # Argo CD's version as the operator gave it. It wins over the labels of Argo CD's ConfigMaps.
    given_version: str = ""
    # Of an import: Argo CD's kinds that no input has covered. There may be objects of them, or none.
    never_read: frozenset[GroupKind] = frozenset()
    # It has replaced the secrets in these objects, so it must also replace those in whatever is compared with them.
    concealer: Concealer = field(default_factory=Concealer)

    def of(self, kind: GroupKind) -> Mapping[ObjectName, Object]:
        return self.objects.get(kind, {})

    def get(self, kind: GroupKind, namespace: str, name: str) -> Object | None:
        return self.of(kind).get(ObjectName(namespace, name))

    def in_namespace(self, kind: GroupKind, namespace: str) -> list[Object]:
        return [obj for name, obj in self.of(kind).items() if name.namespace == namespace]

    def with_label(self, kind: GroupKind, key: str, value: str) -> list[Object]:
        """Finds objects by label. It uses an index, since thousands of generators each pick a few objects."""
        return self._index(kind).get((key, value), [])

    def with_name(self, kind: GroupKind, name: str) -> list[Object]:
        return self._index(kind).get(name, [])

    @memoized
    def _index(self, kind: GroupKind) -> _Index:
        index: _Index = defaultdict(list)
        for name, obj in self.of(kind).items():
            index[name.name].append(obj)
            for label in labels_of(obj).items():
                index[label].append(obj)
        return index

    @cached_property
    def argo(self) -> ArgoSettings:
        return ArgoSettings.read(self.namespace, self.objects, self.param_overrides, self.given_version)

    @cached_property
    def concealers(self) -> InstanceConcealer:
        return InstanceConcealer(self.concealer, self.of(APPLICATION_SET))

    @cached_property
    def clusters(self) -> ClusterRegistry:
        return ClusterRegistry(
            self.in_namespace(SECRET, self.namespace), self.argo.in_cluster_enabled, self.argo.api.kube_versions
        )

    @cached_property
    def servers(self) -> dict[str, str]:
        """Cluster name to server, for decisions. There `in-cluster` counts even where argocd-cm disables it."""
        registered = self.clusters.with_secret
        servers = {cluster.name: cluster.server for cluster in reversed(registered)}
        if all(cluster.server != IN_CLUSTER_SERVER for cluster in registered):
            servers.setdefault(IN_CLUSTER_NAME, IN_CLUSTER_SERVER)
        return servers

    @cached_property
    def versions_held(self) -> dict[GroupKind, list[str]]:
        return {
            kind: list({obj.get("apiVersion", "") for obj in named.values()}) for kind, named in self.objects.items()
        }

    @cached_property
    def broken_secrets(self) -> list[str]:
        """The cluster secrets whose `config` is not JSON."""
        return [each.secret for each in self.clusters.with_secret if not each.config_is_valid]

    def with_secret_names(self, names: Iterable[str]) -> "Snapshot":
        concealer = self.concealer.with_names(names)
        return self if concealer is self.concealer else replace(self, concealer=concealer)

    def changed(self, put: Iterable[Object] = (), remove: Iterable[tuple[GroupKind, ObjectName]] = ()) -> "Snapshot":
        """A copy with these trimmed objects put in and those removed; untouched objects are shared."""
        objects = {kind: dict(named) for kind, named in self.objects.items()}
        for kind, name in remove:
            objects.get(kind, {}).pop(name, None)
        for obj in put:
            objects.setdefault(group_kind(obj), {})[object_name(obj)] = obj
        return replace(self, objects=objects)


def changed_names(before: Snapshot, after: Snapshot, kind: GroupKind) -> set[ObjectName]:
    old, new = before.of(kind), after.of(kind)
    if old is new:
        return set()
    return {name for name in {*old, *new} if old.get(name) is not new.get(name) and old.get(name) != new.get(name)}


def changed_versions(before: Snapshot, after: Snapshot, kind: GroupKind) -> list[Object]:
    """Lists each changed object of the kind, as it was and as it becomes."""
    names = changed_names(before, after, kind)
    return [obj for name in names for side in (before, after) if (obj := side.get(kind, *name))]
