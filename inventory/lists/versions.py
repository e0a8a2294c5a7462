"""The list `versions/`."""

from collections import defaultdict
from typing import TypedDict

import numpy as np

from inventory.argocd.repositories import address_key
from inventory.formats.tables import Row
from inventory.index.columns import Ints
from inventory.index.sorting import combined, sort_in_place
from inventory.lists.clusters import APPS_HIDDEN
from inventory.query.answer import Answer, ordering_of, question
from inventory.query.caveats import caveats, instances_in_scope
from inventory.query.errors import BadQuery
from inventory.query.filters import Criteria, Option, boolean, one_of
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import ResourceFilters
from inventory.query.grouping import grouping_dimensions
from inventory.query.matrix import Matrix
from inventory.query.revision_caveats import NOT_A_VERSION
from inventory.query.running import VERSIONED, Running, RunState
from inventory.warnings import Caveat, WarningCode
from inventory.wording import listed

CHART_NAME_SHARED = WarningCode("chart-name-shared")


class VersionRow(TypedDict):
    """One version of a chart or image in one place. The row also has the keys of its dimension."""

    name: str
    version: str  # empty unless `state` is `runs`
    apps: int
    since: str
    behind: bool | None
    state: RunState
    wanted: list[str]
    newest: str
    since_exact: bool


class VersionFilters(ResourceFilters):
    of = Option("`chart`, the default, or `image`.", one_of("chart", "image"))
    by = Option(
        "What to tell apart: `cluster`, the default, another filter's name, `label:KEY` or `cluster_label:KEY`."
    )
    behind = Option("Keep only the versions that are, or are not, older than the newest that runs.", boolean)
    missing = Option("List the places where a chart or image does not run instead.", boolean)


class MatrixAnswer(Answer):
    """An answer from which the page can also draw the matrix."""

    matrix: Matrix
    positions: Ints  # the groups that are its rows


def _dimension(criteria: Criteria) -> str:
    if not criteria.values("by"):
        return "cluster"
    if len(criteria.values("by")) > 1 or "," in criteria.one("by"):
        raise BadQuery("`by` takes one dimension here, such as by=cluster or by=cluster_label:env")
    (name,) = grouping_dimensions(criteria)
    if name in VersionRow.__annotations__:
        raise BadQuery(f"bad value for `by`: the rows have a `{name}` of their own")
    return name


def hidden_apps_caveats(fleet: Fleet, criteria: Criteria) -> list[Caveat]:
    if all(fleet.sees_all_apps(view.name) for view in instances_in_scope(fleet, criteria)):
        return []
    message = "Only Applications that you may get count, so what seems missing may run, and newer versions may too."
    return [APPS_HIDDEN.warning(message)]


def _shared_name_caveats(running: Running, criteria: Criteria) -> list[Caveat]:
    """Warns where a chart is judged against one of its name from another repository."""
    fleet = running.selection.fleet
    everywhere, charts, repos = (
        running.versioned.select(fleet, criteria.only(["repo"])),
        running.names,
        fleet.frame["repo"],
    )
    rows = np.flatnonzero(everywhere.matching_items("sources") & everywhere.apps.take(fleet.frame.slots["sources"]))
    rows = rows[np.isin(charts.codes(rows), running.codes(charts)[running.lag > 0])]
    rows = rows[np.unique(charts.codes(rows).astype(np.int64) * repos.size + repos.codes(rows), return_index=True)[1]]
    origins = defaultdict(set)
    for chart, url in zip(charts.values(rows), repos.values(rows), strict=True):
        origins[chart].add(address_key(url))
    shared = sorted(chart for chart, keys in origins.items() if len(keys) > 1)
    message = (
        f"Several repositories have a chart named {listed(shared)}. If they are not mirrors, `behind` compares "
        "different charts; filter by `repo`."
    )
    return [CHART_NAME_SHARED.warning(message)] if shared else []


def _gaps(matrix: Matrix, criteria: Criteria, columns: list[str], warnings: list[Caveat]) -> MatrixAnswer:
    if criteria.names() & {"behind", "ordering"}:
        raise BadQuery("`missing` cannot be combined with `behind` or `ordering`")
    if not matrix.has_gaps:
        raise BadQuery(f"nothing can be missing by `{matrix.running.by}`; ask by a place, such as by=cluster")
    nothing: Row = {"version": "", "apps": 0, "since": "", "behind": None, "state": "missing"}
    nothing |= {"wanted": [], "newest": "", "since_exact": False}

    def fetch(start: int, stop: int) -> list[Row]:
        return [{"name": name, **column, **nothing} for name, column in matrix.gaps(start, stop)]

    return MatrixAnswer(columns, matrix.gap_count, fetch, warnings)


def _ordered(running: Running, positions: Ints, ordering: list[tuple[str, bool]]) -> Ints:
    dimensions = {"name": running.names, **running.columns}
    rows = running.rows(positions) if {name for name, _ in ordering} - {*dimensions, "apps", "behind"} else []

    def key(name: str, descending: bool) -> tuple[Ints, int]:
        if name in dimensions:
            ranks = running.ranks(dimensions[name])[0][positions]
        elif name in ("apps", "behind"):
            ranks = (running.apps if name == "apps" else running.lag + 1)[positions]
        else:
            texts = [str(row[name]) for row in rows]
            places = {text: at for at, text in enumerate(sorted(set(texts)))}
            ranks = np.array([places[text] for text in texts], np.int32)
        bound = int(ranks.max(initial=0)) + 1
        return bound - 1 - ranks if descending else ranks, bound

    return positions[sort_in_place(combined(key(*each) for each in ordering)[0])] if ordering else positions


@question("versions/", VersionFilters, VersionRow, command="versions")
def versions(fleet: Fleet, criteria: Criteria) -> Answer:
    """The version of each chart or image that runs on each cluster, since when, and whether it is behind."""
    of, by = criteria.one("of", "chart"), _dimension(criteria)
    running = Running(fleet, criteria, VERSIONED[of], by)
    matrix, positions = Matrix(running, criteria), np.arange(len(running))
    columns = ["name", *running.columns, *list(VersionRow.__annotations__)[1:]]
    warnings = caveats(running.selection, [by, *running.versioned.filters]) + hidden_apps_caveats(fleet, criteria)
    if criteria.one("missing", False):
        answer = _gaps(matrix, criteria, columns, warnings)
    else:
        if (behind := criteria.one("behind", None)) is not None:
            warnings += _unjudged_caveats(running)
            positions = np.flatnonzero(running.lag == behind)
        if of == "chart":
            warnings += _shared_name_caveats(running, criteria)
        ordered = _ordered(running, positions, ordering_of(criteria, columns))
        answer = MatrixAnswer(columns, len(ordered), lambda start, stop: running.rows(ordered[start:stop]), warnings)
    answer.matrix, answer.positions = matrix, positions
    return answer


def _unjudged_caveats(running: Running) -> list[Caveat]:
    codes = np.unique(running.codes(running.versions)[running.lag < 0]).tolist()
    words = sorted({running.versions.vocabulary.words[code][:20] for code in codes} - {""})
    message = (
        f"`behind` leaves out what cannot be read as an exact version: {listed(words)}. Without it they are listed."
    )
    return [NOT_A_VERSION.warning(message)] if words else []
