"""What the apps of a project need it to permit."""

from functools import cache

import numpy as np

from inventory.argocd.clusters import ClusterRegistry, RegisteredCluster, UnknownDestination
from inventory.index.columns import Ints
from inventory.index.frame import Frame
from inventory.index.instances import Contents
from inventory.index.sorting import combined
from inventory.index.table import Entry
from inventory.kube.objects import APP_PROJECT, GroupKind, Object
from inventory.kube.scopes import is_namespaced
from inventory.projects.tightening import Needs
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection, select

_NAMESPACE = GroupKind("", "Namespace")


def projects_by_name(contents: Contents) -> dict[str, Object]:
    return {project["metadata"]["name"]: project for project in contents.all_own(APP_PROJECT)}


def destination_of(entry: Entry, registry: ClusterRegistry) -> RegisteredCluster:
    """Returns the cluster to compare with a project's `destinations`; as written if it is not registered."""
    outline = entry.outline
    name, server = outline["destination_name"], outline["destination_server"]
    try:
        return registry.resolve(name, server)
    except UnknownDestination:
        return RegisteredCluster(name, server.rstrip("/"))


def _distinct(frame: Frame, rows: Ints, *names: str) -> Ints:
    """Picks one row for each distinct combination of these dimensions."""
    slots = frame.slots["resources"].take(rows)
    keys = (
        (each.codes(rows if each.part == "resources" else slots), each.size) for each in map(frame.__getitem__, names)
    )
    return rows.take(np.unique(combined(keys)[0], return_index=True)[1])


def _scopes_seen(fleet: Fleet) -> dict[GroupKind, bool]:
    """Infers whether each kind in the fleet is namespaced. One object without a namespace shows that it is not."""
    without_namespace = select(fleet, namespace="").distinct("group_kind")
    return {kind: kind not in without_namespace for kind in select(fleet).distinct("group_kind")}


def needs_of(selection: Selection, instance: str) -> Needs:
    """Collects the kinds, destinations and repositories that the selected apps use."""
    frame, needs = selection.frame, Needs()
    # A pass over the whole fleet, which only a custom kind in a sync result calls for.
    scopes_seen = cache(lambda: _scopes_seen(selection.fleet))
    registry, clusters = selection.fleet.instances[instance].contents.places.registry, {}
    for slot in selection.app_slots.tolist():
        entry = frame.entries[slot]
        outline, cluster = entry.outline, destination_of(entry, registry)
        clusters[slot], own_namespace = (cluster.name, cluster.server), outline["destination_namespace"]
        needs.destinations.add((*clusters[slot], own_namespace))
        needs.repos.update(source["repo"] for source in outline["sources"])
        if outline["creates_namespace"] and own_namespace:
            needs.cluster_scoped.setdefault(_NAMESPACE, set()).add(own_namespace)
        for group, kind_name, namespace in entry.status["last_sync"]:
            # A sync result gives cluster-scoped objects a namespace too. A kind of unknown scope gets both.
            kind = GroupKind(group, kind_name)
            namespaced = is_namespaced(kind) if namespace else False
            if namespaced is None:
                namespaced = scopes_seen().get(kind)
            if not namespaced:
                needs.cluster_scoped.setdefault(kind, set()).add(None)
            if namespaced is not False:
                needs.namespaced.add(kind)
                needs.destinations.add((*clusters[slot], namespace))
    is_cluster_scoped = frame["namespace"].among([""]).take(selection.rows)
    cluster_scoped, namespaced_rows = (
        _distinct(frame, selection.rows[is_cluster_scoped], "type", "name"),
        selection.rows[~is_cluster_scoped],
    )
    for kind, name in zip(
        frame["group_kind"].values(cluster_scoped), frame["name"].values(cluster_scoped), strict=True
    ):
        needs.cluster_scoped.setdefault(kind, set()).add(name)
    needs.namespaced.update(frame["group_kind"].values(_distinct(frame, namespaced_rows, "type")))
    rows = _distinct(frame, namespaced_rows, "destination", "namespace")
    owners = frame.slots["resources"].take(rows).tolist()
    needs.destinations.update(
        (*clusters[slot], space) for slot, space in zip(owners, frame["namespace"].values(rows), strict=True)
    )
    # No destination can be permitted for an app that names no cluster.
    needs.destinations = {each for each in needs.destinations if any(each[:2])}
    return needs
