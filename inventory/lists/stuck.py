"""The list `stuck/`: the Applications that need attention, and since when."""

from collections import Counter
from typing import TypedDict, get_args

import numpy as np
from django.utils import timezone

from inventory.argocd.problems import ProblemName, Since, counts_at, problems_of
from inventory.index.columns import Ints
from inventory.query.answer import Answer, question
from inventory.query.caveats import caveats
from inventory.query.filters import Criteria, one_of
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import OwnMatch, ResourceFilters
from inventory.query.rows import app_url
from inventory.query.selection import Selection

PROBLEMS: tuple[ProblemName, ...] = get_args(ProblemName)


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


class StuckFilters(ResourceFilters):
    problem = OwnMatch(f"What the app waits for or suffers from: {', '.join(PROBLEMS)}.", one_of(*PROBLEMS))


def count_by_problem(fleet: Fleet, criteria: Criteria) -> Counter[str]:
    counts, found = counts_at(timezone.now()), Counter[str]()
    for problems, apps in Counter(Selection(fleet, criteria).values("problems")).items():
        found.update(dict.fromkeys((name for name, since in problems if counts(name, since)), apps))
    return found


@question("stuck/", StuckFilters, StuckRow, command="stuck")
def stuck(fleet: Fleet, criteria: Criteria) -> Answer:
    """Applications that are degraded, out of sync, failing, waiting or stuck deleting, oldest first."""
    counts = counts_at(timezone.now())
    wanted = {name for name in PROBLEMS if criteria.keeps({"problem": name})}

    def since(problems: tuple[tuple[ProblemName, Since], ...]) -> str | None:
        return next((began.time for name, began in problems if name in wanted and counts(name, began)), None)

    selection, frame = Selection(fleet, criteria), fleet.frame
    times = frame["problems"].derive(since)
    slots = frame.order[(selection.apps & ~times.among([None])).take(frame.order)]
    # Where no time is known, it may be the oldest.
    slots = slots[np.argsort(times.derive(lambda time: time or "").ranks(slots)[0], kind="stable")]

    def rows(some: Ints) -> list[StuckRow]:
        found: list[StuckRow] = []
        for slot, appset, place in zip(
            some.tolist(), frame["appset"].values(some), frame["place"].values(some), strict=True
        ):
            entry = frame.entries[slot]
            outline = entry.outline
            problems = [each for each in problems_of(outline, entry.status, entry.first_seen) if counts(*each[:2])]
            gravest = next(each for each in problems if each.name in wanted)
            found.append(
                {
                    "instance": entry.instance,
                    "app": entry.name,
                    "app_namespace": entry.namespace,
                    "cluster": place.name,
                    "server": place.server,
                    "project": outline["project"],
                    "appset": appset,
                    "problem": gravest.name,
                    "since": gravest.since.time,
                    "since_exact": gravest.since.is_exact,
                    "message": gravest.message,
                    "other_problems": [each.name for each in problems if each is not gravest],
                    "argocd_url": app_url(fleet, entry.instance, entry.namespace, entry.name),
                }
            )
        return found

    columns, warnings = list(StuckRow.__annotations__), caveats(selection, ["operation"])
    if criteria.values("ordering"):
        return Answer.of_rows(rows(slots), columns, criteria, warnings)
    return Answer(columns, len(slots), lambda start, stop: rows(slots[start:stop]), warnings)
