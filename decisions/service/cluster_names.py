"""Finds the cluster that someone means by a name or a server URL."""

from collections.abc import Iterable

from decisions.ocm.hub import Hub
from decisions.service.broken_links import examination_of
from inventory.index.places import Place
from inventory.query.fleet import Fleet
from inventory.query.resemblance import by_address, closest


def _names_of(place: Place) -> list[str]:
    return [place.name, *(each.name for each in place.secrets if each.name)]


def places_meant(fleet: Fleet, instance: str, written: str) -> list[Place]:
    """Lists the registered clusters with this URL or, failing that, this name, of those that the viewer may get."""
    written = written.strip().rstrip("/")
    registered = fleet.instances[instance].contents.places.registered
    if (place := registered.get(written)) and fleet.sees_place(place):
        return [place]
    if fleet.access[instance].sees_all_clusters:
        written = _managed_at(examination_of(fleet.instances[instance]).hub, written) or written
    return [each for each in registered.values() if written in (each.id, *_names_of(each)) and fleet.sees_place(each)]


def _managed_at(hub: Hub, url: str) -> str:
    return next((name for name, each in hub.clusters.items() if url in each.urls), "") if "://" in url else ""


def managed_name(fleet: Fleet, instance: str, written: str) -> str:
    """Gives the name by which OCM knows the cluster. The viewer must be allowed to get all clusters."""
    hub, written = examination_of(fleet.instances[instance]).hub, written.strip().rstrip("/")
    names = [name for place in places_meant(fleet, instance, written) for name in _names_of(place)]
    names = [written, _managed_at(hub, written), *names]
    return next((name for name in names if name in hub.clusters), names[-1] or written)


def close_names(fleet: Fleet, instance: str, written: str) -> list[str]:
    """Gives what may be meant by a name that no cluster has. The viewer must be allowed to get all clusters."""
    view = fleet.instances[instance]
    places = view.contents.places.registered.values()
    names = {*examination_of(view).hub.clusters, *(name for each in places for name in (each.server, *_names_of(each)))}
    return [] if managed_name(fleet, instance, written) in names else closest(written.strip(), names, by_address)


def with_servers(hub: Hub, names: Iterable[str]) -> list[str]:
    """Adds their URLs to the names of managed clusters, so that a filter takes either."""
    found = []
    for name in names:
        found += [name, hub.snapshot.servers.get(name, ""), *(hub.clusters[name].urls if name in hub.clusters else ())]
    return list(filter(None, found))
