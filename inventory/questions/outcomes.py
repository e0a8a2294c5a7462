"""Asks the saved questions for one viewer, and keeps their text from a viewer who may not read it."""

import logging
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from django.db import Error as DatabaseError
from django.utils import timezone

from inventory.argocd.finding import SEVERITIES, finding_code
from inventory.caching import remembered
from inventory.formats.documents import InputError
from inventory.formats.tables import Row
from inventory.query.answer import Question
from inventory.query.caveats import instance_caveats, instances_in_scope
from inventory.query.errors import BadQuery
from inventory.query.filters import Criteria, Params
from inventory.query.fleet import Fleet
from inventory.questions.asks import read_ask, write_ask
from inventory.sources.config import SavedQuestion, current_config
from inventory.warnings import Caveat

log = logging.getLogger(__name__)

QUESTION_FAILED = finding_code("question-failed", "warning")
QuestionState = Literal["ok", "failed", "incomplete", "bad"]

# An answer can change with the clock alone, as that of `since=1h` does.
_KEPT_SECONDS = 10
_ROWS_READ = 500
_EXAMPLES = 5
_NAMING_KEYS = ("name", "app", "cluster", "code")
_ALWAYS_THE_SAME = ("clusters-hidden", "apps-hidden")  # the warnings whose text tells nothing of the question


class UnexpectedRows(NamedTuple):
    """Those of a failed question in one instance."""

    instance: str
    number: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class QuestionOutcome:
    """What one viewer may know of a saved question and its answer."""

    name: str
    expects_none: bool
    title: str = ""
    ask: str = ""  # empty if the viewer may not read it
    count: int | None = None  # None for a bad question
    error: str = ""
    warnings: tuple[Caveat, ...] = ()
    examples: tuple[str, ...] = ()  # the names in the first rows
    unexpected: tuple[UnexpectedRows, ...] = ()

    @property
    def state(self) -> QuestionState:
        if self.count is None:
            return "bad"
        if self.count and self.expects_none:
            return "failed"
        return "incomplete" if self.warnings else "ok"


_is_asking = ContextVar("is_asking", default=False)


def outcomes(fleet: Fleet) -> list[QuestionOutcome]:
    """Returns each saved question's outcome, in the order of the file. The list is cached, so do not change it.

    Inside the answer to a saved question there are none, so one that asks for the findings does not recurse.
    """
    saved = () if _is_asking.get() else _saved_questions()
    return _ask_all(fleet, saved) if saved else []


def _stamp(fleet: Fleet, saved: tuple[SavedQuestion, ...]) -> object:
    states = [(view.state, view.row.error) for view in fleet.instances.values()]
    return saved, fleet.stamp, states, timezone.now().timestamp() // _KEPT_SECONDS


@remembered(_stamp, key=lambda fleet, _: fleet.viewer, size=256)
def _ask_all(fleet: Fleet, saved: tuple[SavedQuestion, ...]) -> list[QuestionOutcome]:
    sees_all = fleet.viewer.identity is None or (
        bool(fleet.instances) and all(map(fleet.sees_everything, fleet.instances))
    )
    token = _is_asking.set(True)
    try:
        asked = [(each, _outcome(fleet, each)) for each in saved]
    finally:
        _is_asking.reset(token)
    return [outcome if sees_all or each.shared else _without_text(fleet, outcome) for each, outcome in asked]


def _saved_questions() -> tuple[SavedQuestion, ...]:
    try:
        return current_config().questions
    except InputError as error:
        # An edit broke the file under a running server. That must not read as "no questions".
        return (SavedQuestion("questions", "questions", error=str(error)),)


def _outcome(fleet: Fleet, saved: SavedQuestion) -> QuestionOutcome:
    unanswered = QuestionOutcome(saved.name, saved.expects_none, saved.title, saved.ask, error=saved.error)
    if saved.error:
        return unanswered
    try:
        question, params = read_ask(saved.ask)
        criteria = question.filters.criteria(params)
        _refuse_what_cannot_match(fleet, criteria)
        answer = question.ask(fleet, params)
        rows = answer.fetch(0, _ROWS_READ if saved.expects_none else _EXAMPLES) if answer.count else []
        is_failed = saved.expects_none and bool(rows)
        return replace(
            unanswered,
            ask=write_ask(question, params),
            count=answer.count,
            warnings=tuple(answer.warnings),
            examples=_names_in(rows),
            unexpected=tuple(_by_instance(fleet, question, params, rows, answer.count)) if is_failed else (),
        )
    except BadQuery as error:
        return replace(unanswered, error=f"`{saved.place}.ask`: {error}")
    except DatabaseError:
        raise
    except Exception as error:
        # Whatever a list raises, the other questions, the findings and /metrics must go on.
        log.exception("the saved question %s could not be answered", saved.name)
        return replace(unanswered, error=f"`{saved.place}.ask`: the list raised {type(error).__name__}; see the log")


def _refuse_what_cannot_match(fleet: Fleet, criteria: Criteria) -> None:
    """A mistyped instance or code would pass `expect: none` for ever."""
    if unknown := set(criteria.values("instance")) - fleet.instances.keys():
        raise BadQuery(f"there is no instance `{min(unknown)}`; there are: {', '.join(fleet.instances) or 'none'}")
    if unknown := set(criteria.values("code")) - SEVERITIES.keys():
        raise BadQuery(f"there is no finding with the code `{min(unknown)}`")
    if QUESTION_FAILED in criteria.values("code"):
        raise BadQuery(f"a saved question cannot ask for `{QUESTION_FAILED}`, which saved questions give")


def _names_in(rows: list[Row]) -> tuple[str, ...]:
    names = (next((str(row[key]) for key in _NAMING_KEYS if row.get(key)), "") for row in rows[:_EXAMPLES])
    return tuple(filter(None, names))


def _by_instance(
    fleet: Fleet, question: Question, params: Params, first: list[Row], count: int
) -> Iterator[UnexpectedRows]:
    """Rows that name no instance concern all that were asked."""
    asked = [view.name for view in instances_in_scope(fleet, question.filters.criteria(params))]
    is_divisible = {row.get("instance") for row in first} <= set(asked)
    for name in asked:
        own = [row for row in first if row.get("instance") == name]
        if is_divisible and count == len(first):
            found = UnexpectedRows(name, len(own), _names_in(own))
        elif is_divisible and "instance" in question.filters.base_filters:
            answer = question.ask(fleet, {**params, "instance": [name]})
            found = UnexpectedRows(name, answer.count, _names_in(answer.fetch(0, _EXAMPLES)))
        else:
            found = UnexpectedRows(name, count, _names_in(first))
        if found.number:
            yield found


def _without_text(fleet: Fleet, outcome: QuestionOutcome) -> QuestionOutcome:
    """Leaves out the title and the `ask`, which can name any app or cluster, and the messages that may quote them."""
    general = instance_caveats(fleet, Criteria())
    warnings = [each for each in outcome.warnings if each in general or each["code"] in _ALWAYS_THE_SAME]
    codes = dict.fromkeys(each["code"] for each in outcome.warnings if each not in warnings)
    message = "This count may be incomplete. An admin of every instance can see why."
    warnings += [Caveat(code=code, message=message) for code in codes]
    error = outcome.error and "it cannot be answered for you; an admin of every instance can read the question"
    return replace(outcome, title="", ask="", error=error, warnings=tuple(warnings))
