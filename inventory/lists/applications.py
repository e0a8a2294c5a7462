"""The list `applications/`."""

from typing import TypedDict, cast

import numpy as np

from inventory.argocd.application import SourceSummary
from inventory.argocd.problems import health_since
from inventory.index.columns import Ints
from inventory.index.sorting import combined, sort_in_place
from inventory.index.table import AppPolicy
from inventory.query.answer import Answer, ordering_of, question
from inventory.query.caveats import caveats
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import ResourceFilters
from inventory.query.rows import app_url
from inventory.query.selection import Selection


class SourceRow(SourceSummary):
    revision: str


class ApplicationRow(TypedDict):
    instance: str
    name: str
    namespace: str
    project: str
    appset: str
    cluster: str
    server: str
    destination_namespace: str
    labels: dict[str, str]
    sync: str
    health: str
    compared: bool
    images: list[str]
    sources: list[SourceRow]
    conditions: list[dict[str, str]]
    resources: int
    argocd_url: str
    health_since: str  # empty unless Argo CD gives it, or argoview saw the change
    deployed_at: str
    operation: str
    operation_message: str
    deleting_since: str
    auto_sync: bool
    auto_prune: bool
    self_heal: bool
    cascades: bool
    pinned: bool


_DIMENSION_OF = {"name": "app", "namespace": "app_namespace", "sync": "app_sync", "health": "app_health"} | {
    each: each for each in ("instance", "project", "appset", "cluster", "server", "operation", *AppPolicy._fields[:5])
}


def application_rows(selection: Selection, slots: Ints) -> list[ApplicationRow]:
    frame = selection.frame
    rows: list[ApplicationRow] = []
    derived = (frame["appset"].values(slots), frame["place"].values(slots), selection.sizes.take(slots).tolist())
    for slot, appset, place, size in zip(slots.tolist(), *derived, strict=True):
        entry = frame.entries[slot]
        outline, status = entry.outline, entry.status
        synced = [*status["revisions"], *[""] * len(outline["sources"])]
        policy, operation = AppPolicy.of(outline), status.get("operation")
        since = health_since(status, entry.first_seen)
        rows.append(
            {
                "instance": entry.instance,
                "name": entry.name,
                "namespace": entry.namespace,
                "project": outline["project"],
                "appset": appset,
                "cluster": place.name,
                "server": place.server,
                "destination_namespace": outline["destination_namespace"],
                "labels": outline["labels"],
                "sync": status["sync"],
                "health": status["health"],
                "compared": status["compared"],
                "images": status["images"],
                "sources": [
                    cast(SourceRow, {**each, "revision": at})
                    for each, at in zip(outline["sources"], synced, strict=False)
                ],
                "conditions": status["conditions"],
                "resources": size,
                "argocd_url": app_url(selection.fleet, entry.instance, entry.namespace, entry.name),
                "health_since": since.time if since.is_exact else "",
                "deployed_at": status.get("deployed_at", ""),
                "operation": operation["phase"] if operation else "",
                "operation_message": operation["message"] if operation else "",
                "deleting_since": outline.get("deleting_since", ""),
                "auto_sync": policy.auto_sync,
                "auto_prune": policy.auto_prune,
                "self_heal": policy.self_heal,
                "cascades": policy.cascades,
                "pinned": policy.pinned,
            }
        )
    return rows


@question("applications/", ResourceFilters, ApplicationRow, command="applications")
def applications(fleet: Fleet, criteria: Criteria) -> Answer:
    """Applications that match, with the number of their resources that do."""
    selection, frame, columns = Selection(fleet, criteria), fleet.frame, list(ApplicationRow.__annotations__)
    slots = frame.order[selection.apps.take(frame.order)]
    ordering = ordering_of(criteria, columns)
    if any(name not in (*_DIMENSION_OF, "resources") for name, _ in ordering):
        return Answer.of_rows(application_rows(selection, slots), columns, criteria, caveats(selection))

    def key(name: str, descending: bool) -> tuple[Ints, int]:
        sizes = selection.sizes.take(slots), int(np.max(selection.sizes, initial=0)) + 1
        ranks, bound = sizes if name == "resources" else frame[_DIMENSION_OF[name]].ranks(slots)
        return bound - 1 - ranks if descending else ranks, bound

    ordered = slots.take(sort_in_place(combined(key(*each) for each in ordering)[0])) if ordering else slots
    return Answer(
        columns, len(slots), lambda start, stop: application_rows(selection, ordered[start:stop]), caveats(selection)
    )
