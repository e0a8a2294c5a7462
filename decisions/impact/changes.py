"""Prepares changes for a reply: orders them, names their clusters and notes probable renames."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from decisions.appset.change import ACTIONS, Change
from decisions.appset.compare import Difference
from decisions.appset.overrides import destination_of
from decisions.impact.reply import ChangeRow, FieldChange
from inventory.argocd.application import sources_of
from inventory.argocd.clusters import PULL_MODEL_ANNOTATION, ClusterRegistry, RegisteredCluster, UnknownDestination
from inventory.kube.objects import Object, annotations_of, map_at, text_at
from inventory.secrets.stand_ins import shown
from inventory.wording import counted, span_of_time

_MOVES = "Its destination changes: what it has on another cluster stays with no owner, and a prune takes the rest."


def most_dangerous_first(changes: list[Change]) -> list[Change]:
    return sorted(changes, key=lambda each: (ACTIONS.index(each.action), not each.precious, not each.live, each.name))


def cluster_of(application: Object, registry: ClusterRegistry) -> RegisteredCluster | None:
    destination = map_at(application, "spec", "destination")
    try:
        return registry.resolve(text_at(destination, "name"), text_at(destination, "server"))
    except UnknownDestination:
        return None


def name_clusters_and_renames(changes: list[Change], before: ClusterRegistry, after: ClusterRegistry) -> None:
    """Sets each change's cluster, and marks a delete and a create of one source and destination as a rename."""
    places: dict[tuple[Any, ...], dict[str, list[Change]]] = defaultdict(lambda: defaultdict(list))
    for change in changes:
        application = change.application
        cluster = cluster_of(application, before if change.action in ("delete", "keep") else after)
        pulled_by = annotations_of(application).get(PULL_MODEL_ANNOTATION)
        change.cluster = pulled_by or (cluster and cluster.name) or destination_of(application)
        if not change.resources and any(each.field.startswith("spec.destination") for each in change.differences):
            change.notes.append(_MOVES)
        if cluster and (change.action == "create" or (change.action == "delete" and change.live)):
            spec, place = application["spec"], pulled_by or cluster.server
            sources = sources_of(application)
            origin = tuple(text_at(source, key) for source in sources for key in ("repoURL", "path", "chart"))
            places[place, text_at(spec, "destination", "namespace"), origin][change.action].append(change)
            # Where the cluster itself gets a new name, the path or the namespace may hold that name too.
            old, new = (
                cluster_of({"spec": {"destination": {"server": cluster.server}}}, each) for each in (before, after)
            )
            if old and new and old.name != new.name:
                places[place, change.appset][change.action].append(change)
    for found in places.values():
        if len(found["delete"]) == len(found["create"]) == 1 and not found["delete"][0].renamed_to:
            _note_rename(found["delete"][0], found["create"][0])


def _note_rename(deleted: Change, created: Change) -> None:
    deleted.renamed_to = created.name.name
    effect = "destroys its resources" if deleted.resources else "deletes the old Application"
    if deleted.name == created.name:
        deleted.notes.insert(0, f"`{created.appset}` creates it again, but first Argo CD {effect}.")
    else:
        deleted.notes.insert(0, f"Probably a rename to `{created.name.name}`. Argo CD knows no rename: it {effect}.")
        created.notes.append(f"Probably a rename of `{deleted.name.name}`.")


def _postponement(change: Change) -> list[str]:
    if not change.after_seconds or not (change.live or change.action == "create"):
        return []
    fate = {"delete": "deleted", "keep": "no longer generated"}.get(change.action, f"{change.action}d")
    cost = f", with {counted(change.resources, 'resource')}" if change.resources and change.action == "delete" else ""
    return [f"After {span_of_time(change.after_seconds)}, this app is {fate}{cost}."]


def field_changes(differences: Iterable[Difference]) -> list[FieldChange]:
    sides = ((each.field, *shown(each.old, each.new)) for each in differences)
    return [{"field": field, "old": old, "new": new} for field, old, new in sides]


def change_row(change: Change) -> ChangeRow:
    return {
        "appset": change.appset,
        "app": change.name.name,
        "action": change.action,
        "fields": [each.field for each in change.differences],
        "resources": change.resources,
        "left_behind": change.left_behind,
        "app_namespace": change.name.namespace,
        "cluster": change.cluster,
        "precious": change.precious,
        "via": change.via,
        "renamed_to": change.renamed_to,
        "diff": field_changes(change.differences),
        "note": " ".join([*_postponement(change), *change.notes]),
        "awaits_confirmation": change.awaits_confirmation,
        "may_prune": change.may_prune,
        "may_lose_data": change.may_lose_data,
        "exists": change.live is not None,
        "after_seconds": change.after_seconds,
    }
