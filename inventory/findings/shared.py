"""Objects that several Applications manage on one cluster."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.caching import remembered
from inventory.findings.registry import VIEWERS_KEPT, FleetFinding, fleet_check
from inventory.findings.sharing import shared_objects
from inventory.index.frame import Frame
from inventory.kube.objects import ObjectName
from inventory.query.fleet import Fleet
from inventory.query.selection import select
from inventory.wording import NAMED_AT_MOST, some_of

SHARED_RESOURCE = finding_code("shared-resource", "warning")


class _Dispute(NamedTuple):
    """The objects that some apps share, as far as one viewer may know."""

    slots: tuple[int, ...]  # of the visible apps
    has_hidden: bool
    first_rows: tuple[int, ...]
    object_count: int


@remembered(
    lambda fleet: (fleet.frame.table_id, [view.contents.places for view in fleet.instances.values()]),
    key=lambda fleet: fleet.viewer,
    size=VIEWERS_KEPT,
)
def _worded(fleet: Fleet) -> dict[_Dispute, list[FleetFinding]]:
    """Holds the findings of the last run, so that only new disputes are put into words."""
    return {}


def _disputes(fleet: Fleet) -> list[_Dispute]:
    is_visible = select(fleet).apps.tolist()
    found: dict[tuple[tuple[int, ...], bool], list[int]] = defaultdict(list)
    for slots, objects in shared_objects(fleet).items():
        if seen := tuple(slot for slot in slots if is_visible[slot]):
            found[seen, len(seen) < len(slots)] += map(itemgetter(slots.index(seen[0])), objects)
    return [_Dispute(*apps, tuple(sorted(rows)[:NAMED_AT_MOST]), len(rows)) for apps, rows in found.items()]


def _objects(frame: Frame, dispute: _Dispute) -> str:
    columns = (frame[name].values(np.array(dispute.first_rows)) for name in ("kind", "namespace", "name"))
    named = [f"{kind} `{ObjectName(*name)}`" for kind, *name in zip(*columns, strict=True)]
    return some_of(named, dispute.object_count)


def _findings(frame: Frame, dispute: _Dispute) -> Iterator[FleetFinding]:
    found = (frame[name].values(np.array(dispute.slots)) for name in ("identity", "cluster"))
    apps = list(zip(*found, strict=True))
    instances = dict.fromkeys(instance for (instance, _, _), _ in apps)
    names = [f"{name} (instance {at})" if len(instances) > 1 else name for (at, name, _), _ in apps]
    if dispute.has_hidden:
        names.append("an Application that you may not see")
    named = f"{names[0]} and {names[1]} both" if len(names) == 2 else f"{some_of(names)} all"
    objects = _objects(frame, dispute)
    for instance in instances:
        here = [(Subject("Application", space, name), cluster) for (at, name, space), cluster in apps if at == instance]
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


@fleet_check
def shared_resources(fleet: Fleet) -> Iterator[FleetFinding]:
    """Yields one finding for each set of apps that share objects, in each instance that has one of them."""
    frame, known = fleet.frame, _worded(fleet)
    current = {each: known.get(each) or list(_findings(frame, each)) for each in _disputes(fleet)}
    known.clear()
    known.update(current)
    return chain.from_iterable(current.values())
