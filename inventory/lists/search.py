"""The list `search/`: things of every type whose name contains a text."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Literal, TypedDict

import numpy as np

from inventory.index.columns import combined, sort_in_place
from inventory.index.memory import large_query_lock
from inventory.kube.objects import object_name
from inventory.query.answer import Answer, question
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Criteria, Filters, Option
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection, select
from inventory.wording import counted

SearchType = Literal["kind", "application", "cluster", "applicationset", "project", "namespace", "resource", "image"]
_RESULTS_PER_TYPE = 5

Candidate = tuple[str, str, str, str]  # name, instance, namespace, detail


class SearchRow(TypedDict):
    type: SearchType
    name: str
    instance: str
    namespace: str
    detail: str


class SearchFilters(Filters):
    q = Option("A part of a name, in any letter case.")


def _closest_with_counts(selection: Selection, name: str, text: str) -> Iterator[Candidate]:
    dimension = selection.frame[name]
    vocabulary, size = dimension.vocabulary, dimension.size
    counts, positions = (
        np.bincount(dimension.codes(selection.rows), minlength=size),
        vocabulary.positions_of(text, size),
    )
    found = np.flatnonzero((counts > 0) & (positions >= 0))
    lengths = vocabulary.lengths(size).take(found)
    closeness = [(positions.take(found).clip(max=1), 2), (lengths, int(lengths.max(initial=0)) + 1)]
    key, _ = combined([*closeness, (vocabulary.ranks().take(found), len(vocabulary) + 1)])
    for code in found.take(sort_in_place(key)[:_RESULTS_PER_TYPE]).tolist():
        yield vocabulary.words[code], "", "", counted(int(counts[code]), "resource")


def _closeness(name: str, text: str) -> tuple[bool, int, str]:
    return not name.lower().startswith(text), len(name), name


def _candidates(fleet: Fleet, text: str) -> dict[SearchType, Iterable[Candidate]]:
    everything = select(fleet)
    return {
        "kind": _closest_with_counts(everything, "kind", text),
        "application": ((name, at, namespace, at) for at, name, namespace in everything.values("identity")),
        "cluster": ((place.name, place.instance, "", place.instance) for place in fleet.places),
        "applicationset": (
            (object_name(each).name, at, object_name(each).namespace, at) for at, each in fleet.appsets()
        ),
        "project": ((object_name(each).name, at, "", at) for at, each in fleet.projects()),
        "namespace": _closest_with_counts(everything, "namespace", text),
        "resource": _closest_with_counts(everything, "name", text),
        "image": ((image, "", "", "") for image in everything.distinct("image")),
    }


@question("search/", SearchFilters, SearchRow)
def search(fleet: Fleet, criteria: Criteria) -> Answer:
    """The five closest kinds, apps, clusters, sets, projects, namespaces, resources and images; exact names first."""
    text = criteria.one("q").lower()
    rows: list[SearchRow] = []
    with large_query_lock(int(fleet.frame.sizes.sum())):
        for what, candidates in _candidates(fleet, text).items() if text else ():
            matching = (each for each in candidates if text in each[0].lower())
            closest = heapq.nsmallest(_RESULTS_PER_TYPE, matching, key=lambda each: (_closeness(each[0], text), each))
            rows += [
                SearchRow(type=what, name=name, instance=instance, namespace=namespace, detail=detail)
                for name, instance, namespace, detail in closest
            ]
    rows.sort(key=lambda row: row["name"].lower() != text)
    return Answer.of_rows(rows, list(SearchRow.__annotations__), criteria, instance_caveats(fleet, criteria))
