"""The list `clustersets/`."""

from collections.abc import Iterator
from typing import TypedDict

from decisions import ocm
from decisions.doctor.examination import Examination
from decisions.ocm.hub import selector_type
from decisions.service.cluster_names import with_servers
from decisions.service.visible_hubs import hub_caveats, visible_hubs
from inventory.kube.objects import Object, list_at
from inventory.kube.selectors import SelectorError
from inventory.query.answer import Answer, question
from inventory.query.filters import Criteria, InstanceFilters, Match
from inventory.query.fleet import Fleet


class ClusterSetRow(TypedDict):
    instance: str
    name: str
    selector_type: str
    clusters: list[str]
    namespaces: list[str]
    conditions: list[Object]
    error: str


class ClusterSetFilters(InstanceFilters):
    name = Match("The ManagedClusterSet's name.")
    cluster = Match("A member, by name or server URL.")
    namespace = Match("A namespace that it is bound to.")


def cluster_set_rows(instance: str, examination: Examination) -> Iterator[ClusterSetRow]:
    hub = examination.hub
    for (_, name), cluster_set in sorted(hub.snapshot.of(ocm.CLUSTER_SET).items()):
        try:
            members, error = sorted(hub.members(name)), ""
        except SelectorError as problem:
            members, error = [], str(problem)
        if ocm.MANAGED_CLUSTER in hub.left_out or ocm.MANAGED_CLUSTER in hub.snapshot.unreadable:
            error = error or "its members are unknown, since the ManagedClusters were not read"
        yield {
            "instance": instance,
            "name": name,
            "selector_type": selector_type(cluster_set),
            "clusters": members,
            "namespaces": [namespace for namespace, sets in hub.bindings.items() if name in sets],
            "conditions": list_at(cluster_set, "status", "conditions"),
            "error": error,
        }


@question("clustersets/", ClusterSetFilters, ClusterSetRow, command="clustersets")
def cluster_sets(fleet: Fleet, criteria: Criteria) -> Answer:
    """OCM's ManagedClusterSets, with their members and the namespaces that they are bound to."""
    rows = [
        row
        for instance, examination in visible_hubs(fleet, criteria)
        for row in cluster_set_rows(instance, examination)
        if criteria.keeps(
            {**row, "cluster": with_servers(examination.hub, row["clusters"]), "namespace": row["namespaces"]}
        )
    ]
    warnings = hub_caveats(fleet, criteria, ocm.CLUSTER_SET_BINDING)
    return Answer.of_rows(rows, list(ClusterSetRow.__annotations__), criteria, warnings)
