"""Finds the OCM hubs that a viewer may see, and warns of those that they may not."""

from collections.abc import Iterator

from decisions.doctor.examination import Examination
from decisions.service.broken_links import examination_of
from inventory.kube.objects import GroupKind
from inventory.query.caveats import instance_caveats, instances_in_scope
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet
from inventory.warnings import Caveat, WarningCode

CLUSTERS_HIDDEN = WarningCode("clusters-hidden")
OCM_NOT_READ = WarningCode("ocm-not-read")
NAMESPACES_NOT_READ = WarningCode("namespaces-not-read")


def visible_hubs(fleet: Fleet, criteria: Criteria) -> Iterator[tuple[str, Examination]]:
    """Yields the hubs of which the viewer may get all clusters, since OCM's objects can name any."""
    for view in instances_in_scope(fleet, criteria):
        if fleet.access[view.name].sees_all_clusters:
            yield view.name, examination_of(view)


def hub_caveats(fleet: Fleet, criteria: Criteria, *kinds: GroupKind) -> list[Caveat]:
    """Warns of hidden or partly read hubs. `kinds` are the namespaced kinds that the answer lists."""
    found = instance_caveats(fleet, criteria)
    for view in instances_in_scope(fleet, criteria):
        if not fleet.access[view.name].sees_all_clusters:
            message = f"Cluster sets and Placements of instance {view.name} need the right to get all its clusters."
            found.append(CLUSTERS_HIDDEN.warning(message))
        elif view.state == "ok" and (unread := [view.unreadable[kind] for kind in kinds if kind in view.unreadable]):
            found.append(OCM_NOT_READ.warning(f"OCM's objects of instance {view.name} are unknown: {unread[0]}."))
        elif examination_of(view).snapshot.own_namespace_only.intersection(kinds):
            message = f"Instance {view.name} may list OCM's objects only in {view.namespace}; others are missing."
            found.append(NAMESPACES_NOT_READ.warning(message))
    return found
