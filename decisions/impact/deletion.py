"""What goes with a deleted Application, followed through its child Applications and ApplicationSets."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from decisions.appset.change import Change
from decisions.appset.model import RESOURCES_FINALIZER
from decisions.appset.policy import SyncPolicy
from decisions.base.errors import Unknown
from decisions.base.snapshot import LiveApplications, Snapshot
from decisions.impact.changes import cluster_of
from inventory.argocd.clusters import IN_CLUSTER_SERVER
from inventory.kube.objects import (
    APPLICATION,
    APPLICATION_SET,
    SECRET,
    GroupKind,
    Object,
    ObjectName,
    list_at,
    object_name,
)

_BACKGROUND = RESOURCES_FINALIZER + "/background"
_CASCADING = {RESOURCES_FINALIZER, RESOURCES_FINALIZER + "/foreground", _BACKGROUND}
_CRD = GroupKind("apiextensions.k8s.io", "CustomResourceDefinition")
_HOLD_DATA = (GroupKind("", "Namespace"), GroupKind("", "PersistentVolumeClaim"), GroupKind("", "PersistentVolume"))


def _kind(resource: Object) -> GroupKind:
    return GroupKind(resource.get("group", ""), resource["kind"])


def _name(resource: Object) -> ObjectName:
    return ObjectName(resource.get("namespace", ""), resource["name"])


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
    if protected and not in_foreground:
        note = "Its ApplicationSet's finalizer and policy keep it, with no owner. A foreground deletion would not."
        return [Change(name, "keep", app, app, notes=[note]) for app in apps]
    note = "Its ApplicationSet is removed."
    if protected:
        note += " In a foreground deletion, the garbage collector can beat the finalizer that would keep it."
    elif not policy.deletes:
        note += f" The policy `{policy.effective}` only keeps it if the ApplicationSet has `{RESOURCES_FINALIZER}`."
    return [Change(name, "delete", app, app, notes=[note]) for app in apps]


def _why_resources_stay(application: Object, has_lost_cluster: bool) -> str:
    if _CASCADING.isdisjoint(_finalizers(application)):
        return "It has no resources finalizer, so its resources keep running."
    if has_lost_cluster:
        return "Its cluster is not registered, so Argo CD drops the finalizer and its resources keep running."
    if "Delete=false" in list_at(application, "spec", "syncPolicy", "syncOptions"):
        return "Its sync option `Delete=false` keeps its resources running."
    return ""


@dataclass
class Cascade:
    snapshot: Snapshot  # after the change
    live: LiveApplications
    may_see: Callable[[Object], bool]
    racing: Collection[ObjectName] = ()  # may be deleted before the same change unregisters their cluster
    unknown: list[tuple[Change, Unknown]] = field(default_factory=list)

    def follow(self, changes: list[Change]) -> list[Change]:
        """Fills in what each deletion costs, and gives the changes together with those that follow from them."""
        wave = [change for change in changes if change.action == "delete"]
        deleted = {change.name for change in wave}
        followers: dict[ObjectName, Change] = {}
        while wave:
            resources = self.live.resources(change.name for change in wave if change.live)
            destroyed = [
                (change, each) for change in wave for each in self._count_losses(change, resources.get(change.name, []))
            ]
            wave = []
            for child in self._children(destroyed):
                if child.name not in deleted:
                    followers[child.name] = child
                    if child.action == "delete":
                        deleted.add(child.name)
                        wave.append(child)
        # A deletion overtakes whatever else was in store for that Application.
        remaining = [each for each in changes if each.action in ("delete", "create") or each.name not in followers]
        return remaining + list(followers.values())

    def _count_losses(self, change: Change, resources: list[Object]) -> list[Object]:
        """Records on the change what it destroys and leaves behind, and gives the destroyed resources."""
        if change.live is None:
            return []
        resources = [each for each in resources if (_kind(each), _name(each)) != (APPLICATION, change.name)]
        # Where the registered clusters are not all known, assume the worse.
        is_lost = cluster_of(change.live, self.snapshot.clusters) is None and SECRET not in self.snapshot.unreadable
        spared = _why_resources_stay(change.live, is_lost and change.name not in self.racing)
        destroyed = [] if spared else [each for each in resources if _kind(each) != _CRD]
        change.resources, change.left_behind = len(destroyed), len(resources) - len(destroyed)
        precious = sorted(
            (_HOLD_DATA.index(_kind(each)), _name(each)) for each in destroyed if _kind(each) in _HOLD_DATA
        )
        change.precious = [
            {"kind": _HOLD_DATA[at].kind, "namespace": name.namespace, "name": name.name} for at, name in precious
        ]
        if spared:
            change.notes.append(spared)
        elif is_lost:
            change.notes.append("Its resources keep running only if its cluster is unregistered first.")
        elif not resources:
            change.notes.append("It lists no resources, but its finalizer destroys any that it has.")
        elif change.left_behind:
            change.notes.append("Its CustomResourceDefinitions stay.")
        return destroyed

    def _children(self, destroyed: list[tuple[Change, Object]]) -> list[Change]:
        apps = {_name(each): parent for parent, each in destroyed if _kind(each) == APPLICATION}
        appsets = {_name(each): parent for parent, each in destroyed if _kind(each) == APPLICATION_SET}
        found, owned = self.live.get(apps), self.live.owned_by(appsets)
        children = []
        for kind, parents in ((APPLICATION, apps), (APPLICATION_SET, appsets)):
            for name, parent in parents.items():
                child = found.get(name) if kind == APPLICATION else self.snapshot.get(kind, *name)
                cluster = cluster_of(parent.application, self.snapshot.clusters)
                elsewhere = cluster is None or cluster.server != IN_CLUSTER_SERVER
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
                    foreground = _BACKGROUND not in _finalizers(parent.application)
                    followers = removal_of_appset(child, owned.get(name, []), self.snapshot, foreground)
                for follower in followers:
                    if self.may_see(parent.application):
                        follower.via = parent.name.name
                        follower.notes.insert(0, f"It is reached through `{follower.via}`, which is deleted.")
                children += followers
        return children
