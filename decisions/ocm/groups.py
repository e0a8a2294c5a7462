"""How a Placement's clusters are spread over PlacementDecision objects."""

import math
from collections.abc import Iterable

from decisions import ocm
from decisions.ocm.filters import Misconfigured, Predicate
from decisions.ocm.hub import Hub
from inventory.kube.objects import Object, dig, list_at, map_at, object_name, text_at

CLUSTERS_PER_OBJECT = 100
_DECISION_TYPE = {"apiVersion": ocm.API_VERSIONS[ocm.PLACEMENT_DECISION], "kind": ocm.PLACEMENT_DECISION.kind}


def read_groups(placement: Object) -> tuple[list[tuple[str, Predicate]], Misconfigured | None]:
    """The named groups up to the first invalid one, and what is wrong with that."""
    groups: list[tuple[str, Predicate]] = []
    size = dig(placement, "spec", "decisionStrategy", "groupStrategy", "clustersPerDecisionGroup")
    if isinstance(size, str) and not size.endswith("%"):
        path = "spec.decisionStrategy.groupStrategy.clustersPerDecisionGroup"
        return groups, Misconfigured(path, "a number must not be in quotes")
    for index, group in enumerate(list_at(placement, "spec", "decisionStrategy", "groupStrategy", "decisionGroups")):
        path = f"spec.decisionStrategy.groupStrategy.decisionGroups[{index}].groupClusterSelector"
        try:
            groups.append((text_at(group, "groupName"), Predicate.read(map_at(group, "groupClusterSelector"), path)))
        except Misconfigured as problem:
            return groups, problem
    return groups, None


def _group_size(placement: Object, total: int) -> int:
    written = dig(placement, "spec", "decisionStrategy", "groupStrategy", "clustersPerDecisionGroup")
    size = math.ceil(float(written[:-1]) / 100 * total) if isinstance(written, str) else written or 0
    return size if 0 < size <= total else max(total, 1)


def _cut(names: list[str], size: int) -> list[list[str]]:
    return [names[start : start + size] for start in range(0, len(names), size)]


def decision_groups(placement: Object, chosen: Iterable[str], hub: Hub) -> list[tuple[str, list[str]]]:
    """Each group's name and clusters, in order. The controller stops at an invalid group, and drops the rest."""
    rest = sorted(chosen)
    named, problem = read_groups(placement)
    if problem and not named:
        return []
    size = _group_size(placement, len(rest))
    groups = []
    for group_name, predicate in named:
        taken = {name for name in rest if name in hub.clusters and not predicate.misses(hub.clusters[name], hub)}
        groups += [(group_name, part) for part in _cut(sorted(taken), size)]
        rest = [name for name in rest if name not in taken]
    if problem:
        return groups
    return groups + [("", part) for part in _cut(rest, size)] or [("", [])]


def decision_objects(placement: Object, chosen: Iterable[str], hub: Hub) -> list[Object]:
    namespace, name = object_name(placement)
    objects: list[Object] = []
    for index, (group_name, members) in enumerate(decision_groups(placement, chosen, hub)):
        labels = {ocm.PLACEMENT_LABEL: name, ocm.GROUP_INDEX_LABEL: str(index), ocm.GROUP_NAME_LABEL: group_name}
        for part in _cut(members, CLUSTERS_PER_OBJECT) or [[]]:
            metadata = {"namespace": namespace, "name": f"{name}-decision-{len(objects) + 1}", "labels": labels}
            status = {"decisions": [{"clusterName": cluster, "reason": ""} for cluster in part]}
            objects.append({**_DECISION_TYPE, "metadata": metadata, "status": status})
    return objects
