"""The list `search/`: things of every type whose name contains a text."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypedDict, cast

import numpy as np

from inventory.index.columns import Bools, Dimension, Ints, Words, in_pieces
from inventory.index.memory import large_query_lock
from inventory.kube.objects import object_name
from inventory.query.answer import Answer, question
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Criteria, Filters, Option
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection, select
from inventory.wording import counted

SearchType = Literal["kind", "application", "cluster", "applicationset", "project", "namespace", "resource", "image"]
RESULTS_PER_TYPE = 5


class _Match(NamedTuple):
    name: str
    instance: str = ""
    namespace: str = ""
    detail: str = ""
    server: str = ""


class SearchRow(TypedDict):
    type: SearchType
    name: str
    instance: str
    namespace: str
    detail: str
    server: str  # of a cluster


class SearchFilters(Filters):
    q = Option("A part of a name or of a cluster's server URL, in any letter case.")


def _shortest(vocabulary: Words, codes: Ints) -> list[int]:
    """Returns the codes of the shortest words, those of one length in alphabetical order."""
    ranks, best = vocabulary.ranks(), codes[:0]
    for piece in in_pieces(len(codes)):
        best = np.concatenate([best, codes[piece]])
        lengths, wanted = vocabulary.lengths(best), min(2 * RESULTS_PER_TYPE, len(best))
        is_short = lengths <= np.partition(lengths, wanted - 1)[wanted - 1]
        best = best[is_short]
        best = best[np.lexsort([ranks.take(best), lengths[is_short]])[:wanted]]
    return list(best.tolist())


def _closest_codes(dimension: Dimension, in_use: Bools, text: str) -> list[int]:
    """Finds the words in use that start with the text and then those that hold it, each the shortest first."""
    vocabulary = dimension.vocabulary
    holding = np.flatnonzero(in_use & vocabulary.containing(text, dimension.size))
    closest: list[int] = []
    for codes in (vocabulary.starting_with(text, holding), holding):
        if len(closest) < RESULTS_PER_TYPE and len(codes):
            closest += [code for code in _shortest(vocabulary, codes) if code not in closest]
    return closest[:RESULTS_PER_TYPE]


def _closest_words(selection: Selection, name: str, text: str) -> Iterator[tuple[str, int]]:
    """Yields the closest values of a dimension, each with the number of the viewer's rows that have it."""
    dimension = selection.frame[name]
    counts = selection.counts(dimension)
    for code in _closest_codes(dimension, counts > 0, text):
        yield dimension.vocabulary.words[code], int(counts[code])


def _closest_with_counts(selection: Selection, name: str, text: str) -> Iterator[_Match]:
    return (_Match(word, detail=counted(count, "resource")) for word, count in _closest_words(selection, name, text))


def _closest_apps(selection: Selection, text: str) -> Iterator[_Match]:
    names = selection.frame["app"].among(word for word, _ in _closest_words(selection, "app", text))
    identities = selection.frame["identity"].values(np.flatnonzero(names & selection.apps))
    return (_Match(name, at, namespace, at) for at, name, namespace in identities)


def _closeness(name: str, text: str) -> tuple[bool, bool, int, str]:
    return not name.lower().startswith(text), text not in name.lower(), len(name), name


def _candidates(fleet: Fleet, text: str) -> dict[SearchType, Iterable[_Match]]:
    everything = select(fleet)
    return {
        "kind": _closest_with_counts(everything, "kind", text),
        "application": _closest_apps(everything, text),
        "cluster": (_Match(place.name, place.instance, "", place.instance, place.server) for place in fleet.places),
        "applicationset": (
            _Match(object_name(each).name, at, object_name(each).namespace, at) for at, each in fleet.appsets()
        ),
        "project": (_Match(object_name(each).name, at, "", at) for at, each in fleet.projects()),
        "namespace": _closest_with_counts(everything, "namespace", text),
        "resource": _closest_with_counts(everything, "name", text),
        "image": (_Match(image) for image, _ in _closest_words(everything, "image", text)),
    }


@question("search/", SearchFilters, SearchRow)
def search(fleet: Fleet, criteria: Criteria) -> Answer:
    """The five closest kinds, apps, clusters, sets, projects, namespaces, resources and images; exact names first."""
    text = criteria.one("q").lower()
    address = text.rstrip("/") or text
    rows: list[SearchRow] = []
    with large_query_lock(int(fleet.frame.sizes.sum())):
        for what, candidates in _candidates(fleet, text).items() if text else ():
            matching = (each for each in candidates if text in each.name.lower() or address in each.server.lower())
            closest = heapq.nsmallest(RESULTS_PER_TYPE, matching, key=lambda each: (_closeness(each.name, text), each))
            rows += [cast(SearchRow, {"type": what, **each._asdict()}) for each in closest]
    rows.sort(key=lambda row: row["name"].lower() != text)
    return Answer.of_rows(rows, list(SearchRow.__annotations__), criteria, instance_caveats(fleet, criteria))
