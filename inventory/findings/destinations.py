"""Apps whose destination Argo CD does not know."""

import shlex
from collections.abc import Iterator

import numpy as np

from inventory.argocd.finding import Finding, Subject
from inventory.findings.registry import FleetFinding, fleet_check
from inventory.index.columns import Bools
from inventory.index.places import Destination
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection
from inventory.warnings import Caveat
from inventory.wording import counted


def _is_malformed(destination: Destination) -> bool:
    return bool(destination.name) == bool(destination.server)


def _refused(fleet: Fleet, certainly: bool) -> Bools:
    """Where cluster secrets were not read, a destination may only seem unknown."""

    def test(word: tuple[str, Destination]) -> bool:
        view, destination = fleet.instances[word[0]], word[1]
        is_certain = _is_malformed(destination) or view.knows_clusters
        return is_certain == certainly and bool(view.contents.places.resolve(destination)[1])

    return fleet.frame["destination"].where(test)


@fleet_check
def unknown_destinations(fleet: Fleet) -> Iterator[FleetFinding]:
    frame = fleet.frame
    slots = np.flatnonzero(fleet.visible & _refused(fleet, certainly=True))
    for (instance, app, namespace), (_, destination) in zip(
        frame["identity"].values(slots), frame["destination"].values(slots), strict=True
    ):
        problem = fleet.instances[instance].contents.places.resolve(destination)[1]
        message = f"{app} has nowhere to go: {problem}. Argo CD neither compares nor syncs it, and its resources stay."
        if _is_malformed(destination):
            fix = "Set exactly one of `name` and `server` in spec.destination."
        else:
            name = f" --name {shlex.quote(destination.name)}" if destination.name else ""
            fix = f"# Correct spec.destination, or register the cluster, once:\nargocd cluster add CONTEXT{name}"
        yield FleetFinding(
            instance, Finding("unknown-destination", Subject("Application", namespace, app), message, fix)
        )


def destination_caveats(selection: Selection) -> list[Caveat]:
    number = int((selection.in_scope & _refused(selection.fleet, certainly=False)).sum())
    message = f"Cluster secrets were not read, so the destinations of {counted(number, 'Application')} are not checked."
    return [{"code": "destinations-not-checked", "message": message}] if number else []
