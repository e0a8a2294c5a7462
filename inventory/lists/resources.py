"""The list `resources/`."""

from collections.abc import Callable, Sequence

import numpy as np

from inventory.argocd.resource_rows import ResourceRow
from inventory.index.columns import Dimension, Ints, combined, sort_in_place
from inventory.index.memory import large_query_lock
from inventory.query.answer import Answer, ordering_of, question
from inventory.query.caveats import caveats
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import ResourceFilters
from inventory.query.rows import resource_rows
from inventory.query.selection import Selection

_URL_ORDER = ("argocd_url", "app_namespace", "app", "group", "kind", "namespace", "name")


def _sorted_rows(selection: Selection, ordering: Sequence[tuple[str, bool]]) -> Ints:
    fleet, frame = selection.fleet, selection.frame
    rows = selection.ordered_rows()
    slots = frame.slots["resources"].take(rows)

    def dimension(name: str) -> Dimension:
        return frame["instance"].derive(lambda each: fleet.instances[each].url) if name == "argocd_url" else frame[name]

    def key(name: str, descending: bool) -> tuple[Ints, int]:
        values = dimension(name)
        ranks, bound = values.ranks(rows if values.part == "resources" else slots)
        return bound - 1 - ranks if descending else ranks, bound

    keys = (key(each, down) for name, down in ordering for each in (_URL_ORDER if name == "argocd_url" else [name]))
    return rows.take(sort_in_place(combined(keys)[0]))


def resource_answer(selection: Selection, columns: Sequence[str]) -> Answer:
    ordering = ordering_of(selection.criteria, columns)
    row_range: Callable[[int, int], Ints] = selection.ordered_rows
    if ordering:
        with large_query_lock(selection.max_rows):
            rows = _sorted_rows(selection, ordering).astype(np.int32)
        row_range = lambda start, stop: rows[start:stop]  # noqa: E731
    warnings = caveats(selection, [name for name, _ in ordering])
    return Answer(columns, selection.total, lambda *ends: resource_rows(selection.fleet, row_range(*ends)), warnings)


@question("resources/", ResourceFilters, ResourceRow, command="resources")
def resources(fleet: Fleet, criteria: Criteria) -> Answer:
    """Every resource that an Application manages."""
    return resource_answer(Selection(fleet, criteria), list(ResourceRow.__annotations__))
