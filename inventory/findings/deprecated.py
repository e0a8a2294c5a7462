"""Apps that deploy an API version which a Kubernetes release removes."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.argocd.resources import ResourceType
from inventory.findings.registry import FleetFinding, app_check
from inventory.index.places import Place
from inventory.kube.objects import ObjectName
from inventory.kube.removals import REMOVALS, Removal
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection
from inventory.wording import some_of

DEPRECATED_API = finding_code("deprecated-api", "warning")


def _removal(resource_type: ResourceType) -> Removal | None:
    return REMOVALS.get((f"{resource_type.group}/{resource_type.version}", resource_type.kind))


def _when_it_fails(fleet: Fleet, place: Place, removal: Removal) -> str:
    is_shown = place.secrets and fleet.access[place.instance].sees_place(place)
    version = place.secrets[0].kube_version if is_shown else ""
    left = removal.upgrades_left(version)
    if left is None:
        return "from that release on, the app's syncs fail"
    if left <= 0:
        return f"the cluster runs {version}, so it is gone now and the app's syncs fail"
    upgrades = "its next upgrade" if left == 1 else f"{left} more upgrades"
    return f"the cluster runs {version}, so it is gone with {upgrades}, and the app's syncs then fail"


@app_check
def deprecated_apis(apps: Selection) -> Iterator[tuple[int, FleetFinding]]:
    fleet, frame = apps.fleet, apps.frame
    affected = apps.where("resource_type", _removal)
    rows = affected.rows
    columns = (frame[name].values(rows) for name in ("requires_pruning", "resource_type", "namespace", "name"))
    names: dict[tuple[int, ResourceType], list[str]] = defaultdict(list)
    for slot, awaits_pruning, resource_type, *name in zip(affected.owners.tolist(), *columns, strict=True):
        # A resource that awaits pruning is no longer in the source, so no sync applies it.
        if not awaits_pruning:
            names[slot, resource_type].append(f"`{ObjectName(*name)}`")
    slots = np.array([slot for slot, _ in names], np.int32)
    uses = zip(names.items(), frame["identity"].values(slots), frame["place"].values(slots), strict=True)
    for ((slot, resource_type), objects), (instance, app, app_namespace), place in uses:
        removal, (kind, group, version) = _removal(resource_type), resource_type
        assert removal is not None
        message = (
            f"{app} deploys {kind} {some_of(objects)} to {place.name} as `{group}/{version}`, which Kubernetes "
            f"{removal.release} removes; {_when_it_fails(fleet, place, removal)}. "
            + (f"Its replacement is `{removal.replacement}`." if removal.replacement else "It has no replacement.")
        )
        fix = (
            f"# In the source of {app}; fields can differ between the versions.\n"
            f"apiVersion: {removal.replacement}\nkind: {kind}"
            if removal.replacement
            else f"Take the {kind} out of the source of {app}, and label its namespaces for Pod Security Admission."
        )
        finding = Finding(DEPRECATED_API, Subject("Application", app_namespace, app), message, fix)
        yield slot, FleetFinding(instance, finding, removal.release)
