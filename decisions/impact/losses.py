"""Works out which of its live resources one Application loses, when it is deleted or when an update prunes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from decisions.appset.change import Change, DataObject
from decisions.base.snapshot import AppSummary, Snapshot
from decisions.impact.changes import cluster_of
from inventory.argocd import versions
from inventory.argocd.clusters import ClusterRegistry
from inventory.argocd.sync_policy import RESOURCES_FINALIZER, cascades, prunes_automatically, sync_option
from inventory.kube.objects import (
    APPLICATION,
    APPLICATION_SET,
    CRD,
    NAMESPACE,
    SECRET,
    GroupKind,
    Object,
    ObjectName,
    text_at,
)
from inventory.wording import listed

BACKGROUND_FINALIZER = RESOURCES_FINALIZER + "/background"
DATA_KINDS = (NAMESPACE, GroupKind("", "PersistentVolumeClaim"), GroupKind("", "PersistentVolume"), CRD)


def kind_of_entry(resource: Object) -> GroupKind:
    return GroupKind(resource.get("group", ""), resource["kind"])


def name_of_entry(resource: Object) -> ObjectName:
    return ObjectName(resource.get("namespace", ""), resource["name"])


def data_among(resources: Iterable[Object], data_kinds: Collection[GroupKind]) -> list[DataObject]:
    kinds = [*DATA_KINDS, *data_kinds]
    found = sorted(
        (kinds.index(kind), name_of_entry(each)) for each in resources if (kind := kind_of_entry(each)) in kinds
    )
    return [{"kind": kinds[at].kind, "namespace": name.namespace, "name": name.name} for at, name in found]


@dataclass
class Losses:
    """Records on each change what it destroys, and what could not be judged."""

    before: Snapshot
    snapshot: Snapshot  # after the change
    data_kinds: Collection[GroupKind] = ()
    racing: Collection[ObjectName] = ()  # may be deleted before the same change unregisters their cluster
    has_instance: bool = True
    version_doubts: list[tuple[Change, str]] = field(default_factory=list)

    def of_deletion(self, change: Change, resources: list[Object], summary: AppSummary) -> list[Object]:
        """Gives the resources that go with a deleted Application."""
        resources = [
            each for each in resources if (kind_of_entry(each), name_of_entry(each)) != (APPLICATION, change.name)
        ]
        spared = self.why_resources_stay(change) or self._why_option_spares(change, "Delete")
        destroyed = [] if spared else [each for each in resources if kind_of_entry(each) != CRD]
        change.left_behind = len(resources) - len(destroyed)
        # A copy without a status comes from git or was tidied, so it may also have lost its finalizer.
        if not summary.compared and (not spared or (self.snapshot.imported and not summary.has_status)):
            change.may_lose_data = True
            change.notes.append("Its resources are not all known; its finalizer, if it has one, destroys them.")
        elif spared:
            change.notes.append(spared)
        elif not resources:
            change.may_lose_data = self.snapshot.imported  # the tool that wrote the file may have dropped them
            change.notes.append("It lists no resources, but its finalizer destroys any that it has.")
        elif change.left_behind:
            change.notes.append("Its CustomResourceDefinitions stay.")
        return self._record(change, destroyed, "Delete")

    def why_resources_stay(self, change: Change) -> str:
        """Says why Argo CD deletes none of a deleted Application's resources, whatever their options."""
        application = change.live or change.application
        if not cascades(application):
            return "It has no resources finalizer, so its resources keep running."
        # Where the registered clusters are not all known, assume the worse.
        if (
            cluster_of(application, self.snapshot.clusters)
            or SECRET in self.snapshot.unreadable
            or not self.has_instance
        ):
            return ""
        if (
            self.before.imported
            and not cluster_of(application, self.before.clusters)
            and not self._is_disabled(application)
        ):
            change.notes.append("Its cluster's secret was not imported. If there is none, its resources keep running.")
            return ""
        if change.name in self.racing:
            change.notes.append("Its resources keep running only if its cluster is unregistered first.")
            return ""
        if self.snapshot.argo.version is None and self._is_disabled(application):
            self._doubt(change, "`cluster.inClusterEnabled` spares its resources", versions.DISABLES_IN_CLUSTER)
            return ""
        return "Its cluster is not registered, so Argo CD drops the finalizer and its resources keep running."

    def _is_disabled(self, application: Object) -> bool:
        return not self.snapshot.argo.in_cluster_enabled and cluster_of(application, ClusterRegistry(())) is not None

    def app_option(self, change: Change, key: str) -> str:
        """The Application's own `Delete=` or `Prune=`, if this version honours it."""
        value, honoured = sync_option(change.application, key), self.snapshot.argo.has(versions.APP_WIDE_DELETE_OPTIONS)
        if value in ("false", "confirm") and honoured is None:
            self._doubt(change, f"Its own sync option `{key}={value}` counts", versions.APP_WIDE_DELETE_OPTIONS)
        elif value in ("false", "confirm") and not honoured:
            since = versions.release_text(versions.APP_WIDE_DELETE_OPTIONS.since)
            change.note(f"Its own sync option `{key}={value}` does nothing before Argo CD {since}.")
        return value if honoured else ""

    def _why_option_spares(self, change: Change, key: str) -> str:
        is_off = self.app_option(change, key) == "false"
        return f"Its sync option `{key}=false` keeps its resources running." if is_off else ""

    def _doubt(self, change: Change, claim: str, behaviour: versions.Behaviour) -> None:
        text = f"{claim} {behaviour.doubt}."
        change.note(text)
        self.version_doubts.append((change, text))

    def of_update(self, change: Change, resources: list[Object], summary: AppSummary) -> list[Object]:
        """Gives the resources that an update prunes whatever its source holds."""
        live, new, argo = change.live or {}, change.application, self.snapshot.argo
        if not prunes_automatically(new, argo):
            return []
        fields = [each.field for each in change.differences]
        if any(each.startswith("spec.source") for each in fields):
            self.note_unrendered(change, resources, summary)
        old_namespace = text_at(live, "spec", "destination", "namespace")
        moves = "spec.destination.namespace" in fields and bool(old_namespace) and self._stays_on_cluster(live, new)
        starts_pruning = not prunes_automatically(live, argo) or sync_option(live, "Prune") != sync_option(new, "Prune")
        if (moves or starts_pruning) and not summary.compared:
            change.may_lose_data = True
        pruned = [
            each
            for each in resources
            if not each["hook"]
            and ((moves and each["namespace"] == old_namespace) or (starts_pruning and each["requiresPruning"]))
        ]
        if not pruned or self._why_option_spares(change, "Prune"):
            return []
        what = (
            f"what it has in `{old_namespace}`, unless the source sets that namespace"
            if moves
            else "what awaits pruning"
        )
        change.notes.append(f"Its next sync prunes {what}.")
        return self._record(change, pruned, "Prune")

    def note_unrendered(self, change: Change, resources: list[Object], summary: AppSummary) -> None:
        """Notes that an Application's source changes, so that its next sync may prune any of its resources."""
        change.may_prune = True
        has_children = any(kind_of_entry(each) in (APPLICATION, APPLICATION_SET) for each in resources)
        if has_children or data_among(resources, self.data_kinds) or not summary.compared:
            change.may_lose_data = True

    def _stays_on_cluster(self, old: Object, new: Object) -> bool:
        """Where either cluster is not known, it may be the same one."""
        one, other = (cluster_of(each, self.snapshot.clusters) for each in (old, new))
        return one is None or other is None or one.server == other.server

    def _record(self, change: Change, destroyed: list[Object], option: str) -> list[Object]:
        change.resources, change.precious = len(destroyed), data_among(destroyed, self.data_kinds)
        waiting = [
            f"{each['kind']} {name_of_entry(each)}" for each in destroyed if each["requiresDeletionConfirmation"]
        ]
        if waiting:
            change.notes.append(f"Argo CD waits until someone confirms the deletion of {listed(waiting)}.")
        elif destroyed and self.app_option(change, option) == "confirm":
            waiting = [option]
            change.notes.append(f"Its sync option `{option}=confirm` makes Argo CD wait until someone confirms.")
        change.awaits_confirmation = bool(waiting)
        return destroyed
