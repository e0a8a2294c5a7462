"""Objects that several Applications manage on one cluster."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.findings.registry import FleetFinding, fleet_check
from inventory.index.cluster_identity import cluster_identity
from inventory.index.columns import Ints, run_starts
from inventory.index.memory import large_query_lock
from inventory.index.sorting import combined, sort_in_place
from inventory.kube.objects import ObjectName
from inventory.query.fleet import Fleet
from inventory.query.selection import select
from inventory.wording import NAMED_AT_MOST, some_of

SHARED_RESOURCE = finding_code("shared-resource", "warning")


def _shared_objects(fleet: Fleet) -> dict[tuple[tuple[int, ...], bool], list[int]]:
    """Finds the objects that several apps manage.

    Each key is the slots of the visible apps, and whether a hidden app is involved too. Its value has one resource row
    for each object that exactly these apps share.
    """
    frame = fleet.frame
    rows = frame.resources_of(np.flatnonzero(frame.alive))
    slots = frame.slots["resources"].take(rows)
    clusters = frame["place"].derive(lambda place: cluster_identity(fleet.instances[place.instance], place))
    parts = (frame[name] for name in ("group_kind", "namespace", "name"))
    key, _ = combined([(clusters.codes(slots), clusters.size), *((each.codes(rows), each.size) for each in parts)])
    order = sort_in_place(key)
    slots = slots[order]
    # One app can list an object twice, under two API versions.
    disputed: Ints = np.unique(key[1:][(key[1:] == key[:-1]) & (slots[1:] != slots[:-1])])
    involved = np.flatnonzero(np.isin(key, disputed))
    starts = [*run_starts(key.take(involved)).tolist(), len(involved)]
    owners, examples = slots.take(involved).tolist(), rows.take(order.take(involved)).tolist()
    found, is_visible = defaultdict(list), select(fleet).apps.tolist()
    for start, stop in pairwise(starts):
        seen = [at for at in range(start, stop) if is_visible[owners[at]]]
        if seen:
            found[tuple(dict.fromkeys(owners[at] for at in seen)), len(seen) < stop - start].append(examples[seen[0]])
    return found


def _objects(fleet: Fleet, rows: list[int]) -> str:
    columns = (
        fleet.frame[name].values(np.array(sorted(rows)[:NAMED_AT_MOST])) for name in ("kind", "namespace", "name")
    )
    return some_of([f"{kind} `{ObjectName(*name)}`" for kind, *name in zip(*columns, strict=True)], len(rows))


@fleet_check
def shared_resources(fleet: Fleet) -> Iterator[FleetFinding]:
    """Yields one finding for each set of apps that share objects, in each instance that has one of them."""
    with large_query_lock(int(fleet.frame.sizes.sum())):
        shared = _shared_objects(fleet)
    for (slots, has_hidden), rows in shared.items():
        found = (fleet.frame[name].values(np.array(slots)) for name in ("identity", "cluster"))
        apps = sorted(zip(*found, strict=True))
        instances = dict.fromkeys(instance for (instance, _, _), _ in apps)
        names = [f"{name} (instance {at})" if len(instances) > 1 else name for (at, name, _), _ in apps]
        if has_hidden:
            names.append("an Application that you may not see")
        named = f"{names[0]} and {names[1]} both" if len(names) == 2 else f"{some_of(names)} all"
        objects = _objects(fleet, rows)
        for instance in instances:
            here = [
                (Subject("Application", space, name), cluster) for (at, name, space), cluster in apps if at == instance
            ]
            subject, cluster = here[0]
            message = (
                f"{named} manage {objects} on {cluster}. Each sync overwrites "
                "another app's version, and pruning or deleting one app can delete what another still needs."
            )
            fix = (
                "# Keep each object in one app's source. To make a sync fail, rather than take it over:\n"
                f"argocd app set {shlex.quote(f'{subject.namespace}/{subject.name}')} "
                "--sync-option FailOnSharedResource=true"
            )
            also = tuple(str(other) for other, _ in here[1:])
            yield FleetFinding(instance, Finding(SHARED_RESOURCE, subject, message, fix), also_about=also)
