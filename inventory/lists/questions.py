"""The list `questions/`."""

from typing import TypedDict, get_args

from inventory.findings.questions import QUESTION_NOT_ANSWERED
from inventory.query.answer import Answer, question
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Criteria, ListFilters, Option, one_of
from inventory.query.fleet import Fleet
from inventory.questions.asks import OWN_ROUTE
from inventory.questions.outcomes import QuestionOutcome, QuestionState, outcomes
from inventory.warnings import Caveat


class QuestionRow(TypedDict):
    name: str
    title: str  # empty, as is `ask`, if the viewer may not read it
    ask: str
    expect: str
    state: QuestionState
    count: int | None  # null for a bad question
    examples: list[str]
    error: str
    warnings: list[Caveat]


class QuestionFilters(ListFilters):
    name = Option("The saved question's name.")
    state = Option("`ok`, `failed`, `incomplete` or `bad`.", one_of(*get_args(QuestionState)))


def _row(outcome: QuestionOutcome) -> QuestionRow:
    return {
        "name": outcome.name,
        "title": outcome.title,
        "ask": outcome.ask,
        "expect": "none" if outcome.expects_none else "",
        "state": outcome.state,
        "count": outcome.count,
        "examples": list(outcome.examples),
        "error": outcome.error,
        "warnings": list(outcome.warnings),
    }


@question(OWN_ROUTE, QuestionFilters, QuestionRow, command="questions")
def questions(fleet: Fleet, criteria: Criteria) -> Answer:
    """The saved questions of the instances file, each with its count of the rows that you may see."""
    every = [_row(each) for each in outcomes(fleet)]
    general = instance_caveats(fleet, Criteria())
    warnings = list(general)
    # Whatever `state` asks for: a question that is bad or incomplete may be a failed one.
    for row in (row for row in every if criteria.only(["name"]).keeps(row)):
        about = f"Question `{row['name']}`"
        if row["error"]:
            warnings.append(QUESTION_NOT_ANSWERED.warning(f"{about} is bad: {row['error']}"))
        own = (each for each in row["warnings"] if each not in general)
        warnings += [Caveat(code=each["code"], message=f"{about}: {each['message']}") for each in own]
    rows = [row for row in every if criteria.keeps(row)]
    return Answer.of_rows(rows, list(QuestionRow.__annotations__), criteria, warnings)
