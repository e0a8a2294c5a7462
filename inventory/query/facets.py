"""For each filter, the values that it could take next and how many resources each would leave."""

from typing import Any, TypedDict

import numpy as np

from inventory.index.memory import large_query_lock
from inventory.query.fleet_filters import FLEET_FILTERS
from inventory.query.selection import Selection
from inventory.query.spelling import Spelling

FACETS = [name for name, each in FLEET_FILTERS.items() if each.facet]


class FacetValue(TypedDict):
    value: str
    count: int


def facets(selection: Selection) -> dict[str, list[FacetValue]]:
    with large_query_lock(int(selection.frame.sizes.sum())):
        return _facets(selection)


def _facets(selection: Selection) -> dict[str, list[FacetValue]]:
    found: dict[str, list[FacetValue]] = {}
    # Several facets are derived from one column, which is then counted once.
    tallies: dict[tuple[Selection, int], Any] = {}
    dimensions = {name: FLEET_FILTERS[name].dimension(selection.frame) for name in FACETS}
    dimensions["cluster"], spelling = selection.frame["cluster_and_id"], Spelling(selection.fleet)
    for name, dimension in dimensions.items():
        others = selection.without([name])
        key = (others, id(dimension.base))
        if key not in tallies:
            on_resources = dimension.part == "resources"
            base, weights = (dimension.base.take(others.rows), None) if on_resources else (dimension.base, others.sizes)
            tallies[key] = np.bincount(base, weights)
        counts = tallies[key]
        if dimension.mapping is not None:
            counts = np.bincount(dimension.mapping[: len(counts)], counts)
        present = np.flatnonzero(counts)
        words = [dimension.vocabulary.words[code] for code in present.tolist()]
        values = [spelling.cluster(*word) if name == "cluster" else spelling.value(name, word) for word in words]
        pairs = sorted(zip((-counts.take(present)).tolist(), values, strict=True))
        found[name] = [{"value": value, "count": int(-negative)} for negative, value in pairs]
    return found
