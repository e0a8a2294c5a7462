"""The list `compare/`."""

from collections import defaultdict
from typing import Literal, TypedDict

import numpy as np

from inventory.argocd.revisions import UNKNOWN_REVISION
from inventory.argocd.tags import is_older, may_move
from inventory.lists.versions import hidden_apps_caveats
from inventory.query.answer import Answer, question
from inventory.query.caveats import caveats
from inventory.query.errors import BadQuery
from inventory.query.filters import Condition, Criteria, Option, one_of
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import ResourceFilters
from inventory.query.matchers import names_of
from inventory.query.resemblance import by_address, closest
from inventory.query.revision_caveats import NOT_A_VERSION
from inventory.query.running import VERSIONED, Running
from inventory.query.selection import Selection, known_places
from inventory.warnings import Caveat, WarningCode
from inventory.wording import counted, listed

NOT_COMPARED = WarningCode("not-in-comparison")

Difference = Literal["only_a", "only_b", "version", "unknown"]


class ComparisonRow(TypedDict):
    of: str
    name: str
    difference: Difference
    a: list[str]  # the versions that run
    b: list[str]
    behind: str  # `a` or `b`, if it runs a version older than all of the other's
    a_wanted: list[str]
    b_wanted: list[str]
    a_apps: int  # those that run it or may
    b_apps: int


class CompareFilters(ResourceFilters):
    a = Option("One cluster, by name, server URL or `cluster_id`.")
    b = Option("The other cluster.")
    of = Option(
        "Compare only `chart`, `image` or `appset`: what an ApplicationSet deploys from git.", one_of(*VERSIONED)
    )


def cluster_id(fleet: Fleet, criteria: Criteria, side: str) -> str:
    """Returns the id of the cluster that `a` or `b` names. A hidden one gets the error of one that does not exist."""
    written, places = criteria.required(side), known_places(fleet)
    ids = sorted({place.id for place in places if written.rstrip("/") in names_of(fleet, place)})
    if len(ids) > 1:
        raise BadQuery(f"bad value for `{side}`: several clusters are `{written[:64]}`; write one of {listed(ids)}")
    if not ids:
        close = closest(written, {place.name for place in places}, by_address)
        hint = f"did you mean {listed(close)}?" if close else "`clusters` lists those that you may see"
        raise BadQuery(f"bad value for `{side}`: there is no cluster `{written[:64]}` that you may see; {hint}")
    return ids[0]


def _lags(own: list[str], other: list[str]) -> bool:
    return bool(other) and any(all(is_older(version, each) for each in other) for version in own)


class _Side:
    """What one cluster has of one chart, image or ApplicationSet."""

    def __init__(self) -> None:
        self.versions: set[str] = set()
        self.wanted: set[str] = set()
        self.apps: set[int] = set()  # those that run it or may
        self.is_unknown = False


def _row(of: str, name: str, one: _Side, other: _Side) -> ComparisonRow | None:
    a, b = sorted(one.versions), sorted(other.versions)
    difference: Difference
    if bool(one.apps) != bool(other.apps) and (a or b):
        difference = "only_a" if a else "only_b"
    elif one.is_unknown or other.is_unknown:
        difference = "unknown"
    elif a != b:
        difference = "version"
    else:
        return None
    return {
        "of": of,
        "name": name,
        "difference": difference,
        "a": a,
        "b": b,
        "behind": "" if difference != "version" else "a" if _lags(a, b) else "b" if _lags(b, a) else "",
        "a_wanted": sorted(one.wanted),
        "b_wanted": sorted(other.wanted),
        "a_apps": len(one.apps),
        "b_apps": len(other.apps),
    }


def _differences(running: Running, of: str, ids: list[str]) -> tuple[list[ComparisonRow], list[str]]:
    """Returns the rows, and the images that count as alike only by a tag such as `latest`."""
    by_name: dict[str, tuple[_Side, _Side]] = defaultdict(lambda: (_Side(), _Side()))
    members = running.each_member(running.names, running.columns["cluster_id"], running.versions)
    for name, cluster, version, app, wanted in members:
        side = by_name[name][ids.index(cluster)]
        if wanted:
            side.wanted.add(wanted)
        if version:
            side.apps.add(app)
            if of != "image" and version == UNKNOWN_REVISION:
                side.is_unknown = True
            else:
                side.versions.add(version)
    rows, doubtful = [], []
    for name, sides in by_name.items():
        if row := _row(of, name, *sides):
            rows.append(row)
        elif of == "image":
            doubtful += [f"{name}:{each}" for each in sorted(sides[0].versions) if may_move(each)]
    return rows, doubtful


def _left_out_caveats(selection: Selection, ids: list[str], kinds: list[str]) -> list[Caveat]:
    frame, in_use = selection.frame, selection.distinct("cluster_id")
    messages = [f"`{each}` has no Application that matches." for each in ids if each not in in_use]
    if len(kinds) == len(VERSIONED):
        from_git = frame.entries_with("sources", frame["chart"].among([""]))
        only_git = from_git & ~frame.entries_with("sources", frame["chart"].where(bool))
        unnamed = only_git & frame["appset"].among([""]) & selection.apps
        if number := int(unnamed.sum()):
            messages.append(
                f"{counted(number, 'Application')} from git, with no ApplicationSet, can be compared only by images: "
                f"{listed(sorted(frame['app'].values(np.flatnonzero(unnamed))))}."
            )
    return list(map(NOT_COMPARED.warning, messages))


@question("compare/", CompareFilters, ComparisonRow, command="compare")
def compare(fleet: Fleet, criteria: Criteria) -> Answer:
    """What only one of two clusters runs, and what they run in different versions."""
    ids = [cluster_id(fleet, criteria, side) for side in "ab"]
    if ids[0] == ids[1]:
        raise BadQuery(f"`a` and `b` are the same cluster, `{ids[0]}`")
    on_both = Criteria((*criteria.conditions, Condition("cluster", False, tuple(ids))))
    kinds = [each for each in VERSIONED if each in (criteria.values("of") or VERSIONED)]
    rows: list[ComparisonRow] = []
    doubtful: list[str] = []
    for of in kinds:
        found, alike = _differences(Running(fleet, on_both, VERSIONED[of], "cluster"), of, ids)
        rows += found
        doubtful += alike
    selection = Selection(fleet, on_both)
    warnings = caveats(selection, [name for of in kinds for name in VERSIONED[of].filters])
    warnings += hidden_apps_caveats(fleet, criteria) + _left_out_caveats(selection, ids, kinds)
    if doubtful:
        message = f"Both run {listed(doubtful)}. Such a tag is no version, so the images may still differ."
        warnings.append(NOT_A_VERSION.warning(message))
    return Answer.of_rows(rows, list(ComparisonRow.__annotations__), criteria, warnings)
