"""The lists `resources/counts/`, `applications/counts/` and `history/counts/`."""

from typing import TypedDict

import numpy as np

from inventory.index.memory import large_query_lock
from inventory.index.sorting import Order
from inventory.query.answer import Answer, ordering_of, question
from inventory.query.caveats import caveats, history_caveats
from inventory.query.filters import Criteria, Option
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import HistoryFilters, ResourceFilters
from inventory.query.grouping import group, grouping_dimensions
from inventory.query.selection import Selection


class CountRow(TypedDict):
    """The counts of one group. The row also has a key for each of its dimensions."""

    resources: int
    apps: int


class CountFilters(ResourceFilters):
    by = Option("One or two filter names (not `q`), `label:KEY` or `cluster_label:KEY`, separated by a comma.")


class HistoryCountFilters(HistoryFilters, CountFilters):
    pass


def _answer(fleet: Fleet, criteria: Criteria, largest: str) -> Answer:
    names = grouping_dimensions(criteria, fleet.frame.is_history)
    selection = Selection(fleet, criteria).grouped_by(names)
    with large_query_lock(selection.max_rows):
        groups = group(selection, names, with_empty_apps=largest == "apps")
    ordering = ordering_of(criteria, groups.columns) or [(largest, True)]
    order = Order(np.arange(len(groups.keys), dtype=np.int32), [groups.sort_key(*each) for each in ordering])
    return Answer(
        groups.columns, len(order), lambda *ends: groups.rows(order.between(*ends)), caveats(selection, names)
    )


@question("resources/counts/", CountFilters, CountRow, command="resources")
def resource_counts(fleet: Fleet, criteria: Criteria) -> Answer:
    """Resources and apps for each value of one or two dimensions, largest first."""
    return _answer(fleet, criteria, "resources")


@question("applications/counts/", CountFilters, CountRow, command="applications")
def application_counts(fleet: Fleet, criteria: Criteria) -> Answer:
    """As resources/counts/, but with the apps that have no resources, and most apps first."""
    return _answer(fleet, criteria, "apps")


@question("history/counts/", HistoryCountFilters, CountRow, command="history")
def history_counts(fleet: Fleet, criteria: Criteria) -> Answer:
    """History's events and their apps for each value of one or two dimensions; `event` is one too."""
    answer = _answer(fleet.history, criteria, "resources")
    answer.warnings += history_caveats(fleet, criteria)
    return answer
