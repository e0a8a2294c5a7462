"""What happens to the Applications of a removed ApplicationSet."""

from decisions.appset.change import ApplicationChange
from decisions.appset.policy import SyncPolicy
from decisions.base.snapshot import Snapshot
from inventory.argocd.sync_policy import RESOURCES_FINALIZER
from inventory.argocd.versions import FINALIZER_KEEPS_APPS
from inventory.kube.objects import APPLICATION_SET, Object, list_at, object_name


def owner_of(application: Object) -> str:
    owners = list_at(application, "metadata", "ownerReferences")
    return next((owner.get("name", "") for owner in owners if owner.get("kind") == APPLICATION_SET.kind), "")


def removal_of_appset(
    appset: Object, apps: list[Object], snapshot: Snapshot, in_foreground: bool = False
) -> list[ApplicationChange]:
    """Says what happens to a removed ApplicationSet's apps: deleted, unless the controller disowns them first."""
    name, policy = object_name(appset).name, SyncPolicy.of(appset["spec"], snapshot.argo)
    protected = not policy.deletes and RESOURCES_FINALIZER in list_at(appset, "metadata", "finalizers")
    if protected and snapshot.argo.has(FINALIZER_KEEPS_APPS) is False:
        note = "Its ApplicationSet is removed, and in this version of Argo CD no finalizer or policy keeps it."
        return [ApplicationChange(name, "delete", app, app, notes=[note]) for app in apps]
    if protected and not in_foreground:
        note = "Its ApplicationSet's finalizer and policy keep it, with no owner. A foreground deletion would not."
        doubt = "" if snapshot.argo.version else f"A finalizer keeps them {FINALIZER_KEEPS_APPS.doubt}."
        return [
            ApplicationChange(name, "keep", app, app, notes=[note], held_by_policy=True, version_doubt=doubt)
            for app in apps
        ]
    note = "Its ApplicationSet is removed."
    if protected:
        note += " In a foreground deletion, the garbage collector can beat the finalizer that would keep it."
    elif not policy.deletes:
        note += f" The policy `{policy.effective}` only keeps it if the ApplicationSet has `{RESOURCES_FINALIZER}`."
    return [ApplicationChange(name, "delete", app, app, notes=[note]) for app in apps]
