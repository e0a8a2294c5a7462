"""Apps whose destination Argo CD does not know."""

import shlex
from collections.abc import Iterator

from inventory.argocd.clusters import UNKNOWN_DESTINATION
from inventory.argocd.finding import Finding, Subject
from inventory.findings.registry import FleetFinding, app_check
from inventory.index.places import Destination
from inventory.query.selection import Selection
from inventory.warnings import Caveat, WarningCode
from inventory.wording import counted

DESTINATIONS_NOT_CHECKED = WarningCode("destinations-not-checked")


def _is_malformed(destination: Destination) -> bool:
    return bool(destination.name) == bool(destination.server)


def _unresolved(selection: Selection, certainly: bool) -> Selection:
    """Selects the apps whose destination does not resolve.

    With `certainly`, those for which that is certain; without, those whose instance's cluster secrets were not read.
    """

    def test(word: tuple[str, Destination]) -> bool:
        view, destination = selection.fleet.instances[word[0]], word[1]
        is_certain = _is_malformed(destination) or view.knows_clusters
        return is_certain == certainly and bool(view.contents.places.resolve(destination)[1])

    return selection.among(selection.frame["destination"].among(filter(test, selection.distinct("destination"))))


@app_check
def unknown_destinations(apps: Selection) -> Iterator[tuple[int, FleetFinding]]:
    fleet, refused = apps.fleet, _unresolved(apps, certainly=True)
    for slot, (instance, app, namespace), (_, destination) in zip(
        refused.app_slots.tolist(), refused.values("identity"), refused.values("destination"), strict=True
    ):
        problem = fleet.instances[instance].contents.places.resolve(destination)[1]
        message = f"{app} has nowhere to go: {problem}. Argo CD neither compares nor syncs it, and its resources stay."
        if _is_malformed(destination):
            fix = "Set exactly one of `name` and `server` in spec.destination."
        else:
            name = f" --name {shlex.quote(destination.name)}" if destination.name else ""
            fix = f"# Correct spec.destination, or register the cluster, once:\nargocd cluster add CONTEXT{name}"
        finding = Finding(UNKNOWN_DESTINATION, Subject("Application", namespace, app), message, fix)
        yield slot, FleetFinding(instance, finding)


def destination_caveats(selection: Selection) -> list[Caveat]:
    """Warns of the destinations that cannot be checked because cluster secrets were not read."""
    if all(view.knows_clusters for view in selection.fleet.instances.values()):
        return []
    number = _unresolved(selection, certainly=False).app_count
    message = f"Cluster secrets were not read, so the destinations of {counted(number, 'Application')} are not checked."
    return [DESTINATIONS_NOT_CHECKED.warning(message)] if number else []
