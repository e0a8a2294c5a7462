"""The list `resources/`."""

from collections.abc import Sequence

import numpy as np

from inventory.argocd.resource_rows import ResourceRow
from inventory.index.columns import Ints, look_up
from inventory.index.sorting import Order, SortKey, directed
from inventory.query.answer import Answer, ordering_of, question
from inventory.query.caveats import caveats
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import ResourceFilters
from inventory.query.rows import resource_rows
from inventory.query.selection import Selection

_URL_ORDER = ("argocd_url", "app_namespace", "app", "group", "kind", "namespace", "name")


def _order(selection: Selection, ordering: Sequence[tuple[str, bool]]) -> Order:
    fleet, frame = selection.fleet, selection.frame
    owners = frame.slots["resources"]

    def key(name: str, descending: bool) -> SortKey:
        values = (
            frame["instance"].derive(lambda each: fleet.instances[each].url) if name == "argocd_url" else frame[name]
        )
        if values.part == "resources":
            return lambda rows: directed(values.ranks(rows), descending)
        return of_app(*directed(values.ranks(np.arange(len(frame.alive))), descending))

    def of_app(ranks: Ints, bound: int) -> SortKey:
        if ranks.min(initial=bound) == ranks.max(initial=0):
            return lambda rows: (np.zeros(len(rows), np.int8), 1)
        return lambda rows: (look_up(ranks, look_up(owners, rows)), bound)

    by_default = np.zeros(len(frame.alive), np.int32)
    by_default[frame.order] = np.arange(len(frame.order))
    keys = [key(each, down) for name, down in ordering for each in (_URL_ORDER if name == "argocd_url" else [name])]
    return Order(selection.rows, [*keys, of_app(by_default, len(frame.alive))])


def resource_answer(selection: Selection, columns: Sequence[str]) -> Answer:
    ordering = ordering_of(selection.criteria, columns)
    row_range = _order(selection, ordering).between if ordering else selection.ordered_rows
    warnings = caveats(selection, [name for name, _ in ordering])
    return Answer(columns, selection.total, lambda *ends: resource_rows(selection.fleet, row_range(*ends)), warnings)


@question("resources/", ResourceFilters, ResourceRow, command="resources")
def resources(fleet: Fleet, criteria: Criteria) -> Answer:
    """Every resource that an Application manages."""
    return resource_answer(Selection(fleet, criteria), list(ResourceRow.__annotations__))
