"""The list `history/`."""

from typing import TypedDict

from inventory.argocd.resource_rows import ResourceRow
from inventory.history.events import ResourceEvent
from inventory.lists.resources import resource_answer
from inventory.query.answer import Answer, question
from inventory.query.caveats import history_caveats
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import HistoryFilters
from inventory.query.selection import Selection


class _EventKeys(TypedDict):
    at: str
    event: ResourceEvent


class HistoryRow(_EventKeys, ResourceRow):
    pass


@question("history/", HistoryFilters, HistoryRow, command="history")
def history(fleet: Fleet, criteria: Criteria) -> Answer:
    """Resources that were added or removed, newest first, each with its Application as it was then."""
    answer = resource_answer(Selection(fleet.history, criteria), list(HistoryRow.__annotations__))
    answer.warnings += history_caveats(fleet, criteria)
    return answer
