"""The lists `stuck/` and `stuck/causes/`: the Applications that need attention, why, and since when."""

from collections.abc import Callable
from typing import Any, TypedDict

import numpy as np

from inventory.index.columns import Ints
from inventory.query.answer import Answer, question
from inventory.query.caveats import caveats
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet
from inventory.query.rows import app_url
from inventory.query.stuck_selection import StuckFilters, StuckSelection


class StuckRow(TypedDict):
    instance: str
    app: str
    app_namespace: str
    cluster: str
    server: str
    project: str
    appset: str
    problem: str  # the gravest
    since: str
    since_exact: bool  # if not, it began then or before
    message: str
    other_problems: list[str]
    argocd_url: str
    cause: str  # equal for the apps that share it; empty if it is not known
    reason: str  # the resource or condition


class CauseRow(StuckRow):
    """The row of the app that has had the cause for longest."""

    apps: int
    clusters: int


def _rows(found: StuckSelection, positions: Ints) -> list[StuckRow]:
    fleet, slots = found.selection.fleet, found.slots[positions]
    columns = (fleet.frame[name].values(slots) for name in ("identity", "project", "appset", "place"))
    rows: list[StuckRow] = []
    for position, (instance, name, namespace), project, appset, place in zip(positions.tolist(), *columns, strict=True):
        gravest, others = found.problems(position)
        rows.append(
            {
                "instance": instance,
                "app": name,
                "app_namespace": namespace,
                "cluster": place.name,
                "server": place.server,
                "project": project,
                "appset": appset,
                "problem": gravest.name,
                "since": gravest.since.time,
                "since_exact": gravest.since.is_exact,
                "message": gravest.message,
                "other_problems": [each.name for each in others],
                "argocd_url": app_url(fleet, instance, namespace, name),
                "cause": gravest.cause,
                "reason": gravest.reason,
            }
        )
    return rows


def _answer(found: StuckSelection, row: type, count: int, rows: Callable[[Ints], list[Any]]) -> Answer:
    columns, warnings = list(row.__annotations__), caveats(found.selection, ["operation"])
    criteria, numbers = found.selection.criteria, np.arange(count)
    if criteria.values("ordering"):
        return Answer.of_rows(rows(numbers), columns, criteria, warnings)
    return Answer(columns, count, lambda start, stop: rows(numbers[start:stop]), warnings)


@question("stuck/", StuckFilters, StuckRow, command="stuck")
def stuck(fleet: Fleet, criteria: Criteria) -> Answer:
    """Applications in a state that will not end by itself, oldest first."""
    found = StuckSelection(fleet, criteria)
    return _answer(found, StuckRow, len(found.slots), lambda positions: _rows(found, positions))


def causes_of(found: StuckSelection) -> Answer:
    groups, places = found.causes(), found.selection.frame["place"]

    def rows(some: Ints) -> list[CauseRow]:
        members = [found.slots[groups.members_of(group)] for group in some.tolist()]
        return [
            {**oldest, "apps": len(slots), "clusters": len({(each.name, each.server) for each in places.values(slots)})}
            for oldest, slots in zip(_rows(found, groups.members[groups.starts[some]]), members, strict=True)
        ]

    return _answer(found, CauseRow, len(groups.starts), rows)


@question("stuck/causes/", StuckFilters, CauseRow, command="stuck")
def causes(fleet: Fleet, criteria: Criteria) -> Answer:
    """Stuck Applications, with one row for each cause, such as a cluster that cannot be reached."""
    return causes_of(StuckSelection(fleet, criteria))
