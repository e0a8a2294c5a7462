"""The clusters that generators have decided, with their Applications, as far as a viewer may see them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from decisions.appset.generators.decision_resources import Decision
from decisions.doctor.generators import GeneratorCheck
from inventory.caching import remembered
from inventory.index.places import Place
from inventory.kube.objects import ObjectName, object_name
from inventory.query.fleet import Fleet
from inventory.query.selection import select


class Decided(NamedTuple):
    decision: Decision
    apps: list[str]


@remembered(lambda fleet: fleet.stamp, key=lambda fleet: fleet.viewer, size=16)
def _owned(fleet: Fleet) -> dict[tuple[str, str, str], dict[Place, list[str]]]:
    generated = select(fleet).where("appset", bool)
    owned: dict[tuple[str, str, str], dict[Place, list[str]]] = defaultdict(lambda: defaultdict(list))
    columns = (generated.values(name) for name in ("identity", "appset", "place"))
    for (at, name, namespace), owner, place in zip(*columns, strict=True):
        owned[at, namespace, owner][place].append(name)
    return owned


def apps_by_place(fleet: Fleet, instance: str, appset: ObjectName) -> dict[Place, list[str]]:
    """The ApplicationSet's Applications that the viewer may get."""
    return _owned(fleet).get((instance, *appset), {})


def decided_clusters(
    fleet: Fleet, instance: str, check: GeneratorCheck, among: Collection[str] = ()
) -> Iterator[Decided]:
    """Yields the decided clusters whose cluster or app the viewer may see.

    A name that no secret has needs the right to all clusters. `among` narrows them to some names and servers.
    """
    decisions = [each for each in check.result.decisions if not among or each.cluster in among or each.server in among]
    if not decisions:
        return
    access, registered = fleet.access[instance], fleet.instances[instance].contents.places.registered
    apps = apps_by_place(fleet, instance, object_name(check.appset))
    unregistered = {place.name: names for place, names in apps.items() if not place.secrets}
    seen = set()
    for decision in decisions:
        key = (decision.source_name, decision.cluster)
        if not decision.cluster or key in seen:
            continue
        seen.add(key)
        place = registered.get(decision.server or "")
        names = sorted(apps.get(place, []) if place else unregistered.get(decision.cluster, []))
        if names or access.sees_all_clusters or (place and access.sees_place(place)):
            yield Decided(decision, names)
