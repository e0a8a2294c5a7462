"""For each filter, the values that it could take next and how many resources each would leave."""

from itertools import starmap
from typing import TypedDict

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
    dimensions = {name: FLEET_FILTERS[name].dimension(selection.frame) for name in FACETS}
    dimensions["cluster"], spelling = selection.frame["cluster_and_id"], Spelling(selection.fleet)
    for name, dimension in dimensions.items():
        others = selection.without([name])
        if dimension.part == "resources":
            counts = others.counts(dimension)
        else:
            counts = np.bincount(dimension.codes(others.app_slots), others.sizes.take(others.app_slots))
        present = np.flatnonzero(counts)
        words = dimension.vocabulary.decode(present)
        values = list(starmap(spelling.cluster, words)) if name == "cluster" else spelling.values(name, words)
        pairs = sorted(zip((-counts.take(present).astype(np.int64)).tolist(), values, strict=True))
        found[name] = [{"value": value, "count": -negative} for negative, value in pairs]
    return found
