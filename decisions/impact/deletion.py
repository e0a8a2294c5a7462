"""Follows a deletion further: to child Applications, to all that a Namespace holds, to a project's apps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from decisions.appset.change import Change
from decisions.appset.policy import SyncPolicy
from decisions.base.errors import Unknown
from decisions.base.snapshot import LiveApplications, Snapshot, Tenant
from decisions.impact.changes import cluster_of
from decisions.impact.losses import BACKGROUND_FINALIZER, Losses, kind_of_entry, name_of_entry
from inventory.argocd.clusters import IN_CLUSTER_SERVER
from inventory.argocd.sync_policy import RESOURCES_FINALIZER
from inventory.argocd.versions import FINALIZER_KEEPS_APPS
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION,
    APPLICATION_SET,
    NAMESPACE,
    Object,
    ObjectName,
    list_at,
    object_name,
)


def _finalizers(obj: Object) -> list[str]:
    return list_at(obj, "metadata", "finalizers")


def owner_of(application: Object) -> str:
    owners = list_at(application, "metadata", "ownerReferences")
    return next((owner.get("name", "") for owner in owners if owner.get("kind") == APPLICATION_SET.kind), "")


def removal_of_appset(
    appset: Object, apps: list[Object], snapshot: Snapshot, in_foreground: bool = False
) -> list[Change]:
    """Says what happens to a removed ApplicationSet's apps: deleted, unless the controller disowns them first."""
    name, policy = object_name(appset).name, SyncPolicy.of(appset["spec"], snapshot.argo)
    protected = not policy.deletes and RESOURCES_FINALIZER in _finalizers(appset)
    if protected and snapshot.argo.has(FINALIZER_KEEPS_APPS) is False:
        note = "Its ApplicationSet is removed, and in this version of Argo CD no finalizer or policy keeps it."
        return [Change(name, "delete", app, app, notes=[note]) for app in apps]
    if protected and not in_foreground:
        note = "Its ApplicationSet's finalizer and policy keep it, with no owner. A foreground deletion would not."
        doubt = "" if snapshot.argo.version else f"A finalizer keeps them {FINALIZER_KEEPS_APPS.doubt}."
        return [Change(name, "keep", app, app, notes=[note], held_by_policy=True, version_doubt=doubt) for app in apps]
    note = "Its ApplicationSet is removed."
    if protected:
        note += " In a foreground deletion, the garbage collector can beat the finalizer that would keep it."
    elif not policy.deletes:
        note += f" The policy `{policy.effective}` only keeps it if the ApplicationSet has `{RESOURCES_FINALIZER}`."
    return [Change(name, "delete", app, app, notes=[note]) for app in apps]


class Eviction(NamedTuple):
    """What another Application loses with a Namespace."""

    cause: Change
    namespace: str
    tenant: Tenant


@dataclass
class Cascade:
    losses: Losses
    live: LiveApplications
    may_see: Callable[[Object], bool]
    unknown: list[tuple[Change, Unknown]] = field(default_factory=list)
    evictions: list[Eviction] = field(default_factory=list)
    deleted_projects: set[str] = field(default_factory=set)

    @property
    def snapshot(self) -> Snapshot:
        return self.losses.snapshot

    def follow(self, changes: list[Change]) -> list[Change]:
        """Fills in what each change destroys, and gives the changes together with those that follow from them."""
        wave = [change for change in changes if change.action in ("delete", "update")]
        deleted = {change.name: change for change in wave if change.action == "delete"}
        followers: dict[ObjectName, Change] = {}
        emptied: set[ObjectName] = set()
        while wave:
            destroyed = self._destroyed_by(wave)
            emptied |= {change.name for change, _ in destroyed if change.action == "delete"}
            destroyed += self._evict(destroyed)
            self.deleted_projects |= {
                each["name"]
                for change, each in destroyed
                if (kind_of_entry(each), each["namespace"]) == (APP_PROJECT, self.snapshot.namespace)
                and self._is_here(change)
            }
            wave = []
            for child in self._children(destroyed):
                if child.name not in deleted:
                    followers[child.name] = child
                    if child.action == "delete":
                        deleted[child.name] = child
                        wave.append(child)
                elif child.action == "delete":
                    known = deleted[child.name]
                    known.after_seconds = min(known.after_seconds, child.after_seconds)
        # An Application that destroys its own resources has them counted already.
        self.evictions = [each for each in self.evictions if not (each.tenant.is_local and each.tenant.name in emptied)]
        # A deletion overtakes whatever else was in store for that Application.
        remaining = [each for each in changes if each.action in ("delete", "create") or each.name not in followers]
        return remaining + list(followers.values())

    def _destroyed_by(self, wave: list[Change]) -> list[tuple[Change, Object]]:
        existing = [change for change in wave if change.live and change.name in self.live.summaries]
        resources, destroyed = self.live.resources(change.name for change in existing), []
        for change in existing:
            judge = self.losses.of_deletion if change.action == "delete" else self.losses.of_update
            found = judge(change, resources.get(change.name, []), self.live.summaries[change.name])
            destroyed += [(change, each) for each in found]
        return destroyed

    def _evict(self, destroyed: list[tuple[Change, Object]]) -> list[tuple[Change, Object]]:
        """Records what other Applications have in the destroyed Namespaces, and gives those resources."""
        found = [
            Eviction(change, each["name"], tenant)
            for change, each in destroyed
            if kind_of_entry(each) == NAMESPACE
            for tenant in self.live.tenants(change.name, each["name"])
        ]
        self.evictions += found
        return [(cause, each) for cause, _, tenant in found if not tenant.is_hidden for each in tenant.resources]

    def _is_here(self, change: Change) -> bool:
        """Tells whether an Application deploys to the cluster that Argo CD runs in."""
        cluster = cluster_of(change.application, self.snapshot.clusters)
        return cluster is not None and cluster.server == IN_CLUSTER_SERVER

    def _children(self, destroyed: list[tuple[Change, Object]]) -> list[Change]:
        apps = {name_of_entry(each): parent for parent, each in destroyed if kind_of_entry(each) == APPLICATION}
        appsets = {name_of_entry(each): parent for parent, each in destroyed if kind_of_entry(each) == APPLICATION_SET}
        found, owned = self.live.get(apps), self.live.owned_by(appsets)
        children = []
        for kind, parents in ((APPLICATION, apps), (APPLICATION_SET, appsets)):
            for name, parent in parents.items():
                child = found.get(name) if kind == APPLICATION else self.snapshot.get(kind, *name)
                elsewhere = not self._is_here(parent)
                if child is None or elsewhere:
                    why = "may belong to another Argo CD" if elsewhere else "argoview has not seen"
                    self.unknown.append(
                        (parent, Unknown(f"`{parent.name.name}` takes with it the {kind.kind} `{name}`, which {why}"))
                    )
                if child is None:
                    continue
                if kind == APPLICATION:
                    followers = [Change(owner_of(child), "delete", child, child)]
                else:
                    foreground = BACKGROUND_FINALIZER not in _finalizers(parent.application)
                    followers = removal_of_appset(child, owned.get(name, []), self.snapshot, foreground)
                for follower in followers:
                    follower.after_seconds = parent.after_seconds
                    if self.may_see(parent.application):
                        follower.via = parent.name.name
                        fate = "is deleted" if parent.action == "delete" else "prunes it"
                        follower.notes.insert(0, f"It is reached through `{follower.via}`, which {fate}.")
                children += followers
        return children
