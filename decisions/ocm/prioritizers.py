"""The scores by which a Placement with `numberOfClusters` ranks its clusters."""

from collections.abc import Sequence
from dataclasses import dataclass

from decisions.ocm.filters import Misconfigured
from decisions.ocm.hub import Hub, ManagedCluster, parse_time
from inventory.kube.objects import Object, ObjectName, dig, list_at, map_at, text_at
from inventory.kube.quantity import parse_quantity

_RESOURCES = {"ResourceAllocatableCPU": "cpu", "ResourceAllocatableMemory": "memory"}
_DEFAULTS = ("Balance", "Steady")


@dataclass(frozen=True)
class Prioritizer:
    weight: int
    built_in: str = ""
    add_on: tuple[str, str] | None = None  # the AddOnPlacementScore's name, and the score's

    def __str__(self) -> str:
        return "/".join(self.add_on) if self.add_on else self.built_in

    def scores(self, clusters: Sequence[ManagedCluster], placement: ObjectName, hub: Hub) -> dict[str, int]:
        """From -100 to 100, before the weight; a cluster that is left out scores 0."""
        if self.add_on:
            return {cluster.name: _add_on_score(cluster.name, *self.add_on, hub) for cluster in clusters}
        if self.built_in == "Steady":
            return dict.fromkeys(hub.real.clusters(placement), 100)
        if self.built_in == "Balance":
            load = hub.real.load_from_others(placement)
            most = max(load.values(), default=0)
            return {
                each.name: 2 * int(100 * (0.5 - load[each.name] / most)) if each.name in load else 100
                for each in clusters
            }
        return _resource_scores(clusters, _RESOURCES[self.built_in])


def _add_on_score(cluster: str, resource: str, score: str, hub: Hub) -> int:
    status = hub.add_on_status(cluster, resource)
    valid_until = parse_time(dig(status, "validUntil"))
    if valid_until and valid_until < hub.now:
        return 0
    return int({each.get("name"): each.get("value") for each in list_at(status, "scores")}.get(score) or 0)


def _resource_scores(clusters: Sequence[ManagedCluster], resource: str) -> dict[str, int]:
    amounts = {}
    for cluster in clusters:
        amount = parse_quantity(str(dig(cluster.obj, "status", "allocatable", resource)))
        if amount is not None and resource in map_at(cluster.obj, "status", "capacity"):
            # Kubernetes multiplies thousandths by 0.001, whose rounding can move a score by one.
            amounts[cluster.name] = float(amount) if amount.denominator == 1 else float(amount * 1000) * 0.001
    least, most = min(amounts.values(), default=0), max(amounts.values(), default=0)
    if least == most:
        return dict.fromkeys(amounts, 100)
    return {name: int(((amount - least) / (most - least) - 0.5) * 2.0 * 100.0) for name, amount in amounts.items()}


def read_prioritizers(policy: Object) -> list[Prioritizer]:
    path = "spec.prioritizerPolicy"
    mode = text_at(policy, "mode") or "Additive"
    if mode not in ("Additive", "Exact"):
        raise Misconfigured(f"{path}.mode", f"`{mode}` is neither Additive nor Exact")
    # A later entry replaces an earlier one, except that OCM never takes two add-on entries for the same.
    listed: dict[object, tuple[str, Object, int]] = {
        ("BuiltIn", name): (path, {"builtIn": name}, 1) for name in _DEFAULTS if mode == "Additive"
    }
    for index, entry in enumerate(list_at(policy, "configurations")):
        item_path, coordinate = f"{path}.configurations[{index}].scoreCoordinate", dig(entry, "scoreCoordinate")
        if not isinstance(coordinate, dict):
            raise Misconfigured(item_path, "it is required")
        key = index if "addOn" in coordinate else (coordinate.get("type", "BuiltIn"), coordinate.get("builtIn"))
        listed[key] = (item_path, coordinate, entry.get("weight", 1))
    return [_prioritizer(item_path, coordinate, weight) for item_path, coordinate, weight in listed.values() if weight]


def _prioritizer(item_path: str, coordinate: Object, weight: int) -> Prioritizer:
    if coordinate.get("type", "BuiltIn") == "BuiltIn":
        name, known = text_at(coordinate, "builtIn"), (*_DEFAULTS, *_RESOURCES)
        if name not in known:
            raise Misconfigured(f"{item_path}.builtIn", f"`{name}` is none of {', '.join(known)}")
        return Prioritizer(weight, name)
    if "addOn" not in coordinate:
        raise Misconfigured(item_path, "the type AddOn needs `addOn`")
    add_on = map_at(coordinate, "addOn")
    return Prioritizer(weight, add_on=(text_at(add_on, "resourceName"), text_at(add_on, "scoreName")))
