"""The finding `question-failed`: a saved question has rows where none is expected."""

from collections.abc import Iterator

from django.conf import settings

from inventory.argocd.finding import Finding, Subject
from inventory.findings.registry import FleetFinding
from inventory.query.fleet import Fleet
from inventory.questions.asks import page_of
from inventory.questions.outcomes import QUESTION_FAILED, QuestionOutcome, UnexpectedRows, outcomes
from inventory.warnings import Caveat, WarningCode
from inventory.wording import counted, some_of

QUESTION_NOT_ANSWERED = WarningCode("question-not-answered")


def _finding(outcome: QuestionOutcome, rows: UnexpectedRows) -> Finding:
    count, title = outcome.count or 0, f" ({outcome.title})" if outcome.title else ""
    message = f"The saved question `{outcome.name}`{title} expects no rows, and has {counted(rows.number, 'row')}"
    message += "" if rows.number == count else f" in this instance, of {count:,} in all"
    message += f": {some_of(rows.examples, rows.number)}." if rows.examples else "."
    if outcome.warnings:
        message += " That answer has warnings, which `argoview questions` shows."
    fix = "Ask an admin what the question checks. With `shared: true` in the instances file, you can open its rows."
    if outcome.ask:
        page = f"{settings.ARGOVIEW_URL.rstrip('/')}/{page_of(outcome.ask)}"
        fix = f"Put right what the page {page} lists, or change the question in the instances file."
    return Finding(QUESTION_FAILED, Subject("Question", "", outcome.name), message, fix)


def failed_questions(fleet: Fleet) -> Iterator[FleetFinding]:
    for outcome in outcomes(fleet):
        for rows in outcome.unexpected:
            yield FleetFinding(rows.instance, _finding(outcome, rows))


def unanswered_caveats(fleet: Fleet) -> list[Caveat]:
    """Warns of the questions that give no finding only as far as is known."""
    found = []
    for outcome in outcomes(fleet):
        if outcome.state == "bad":
            found.append(f"The saved question `{outcome.name}` is bad, so it checks nothing: {outcome.error}")
        elif outcome.state == "incomplete" and outcome.expects_none:
            cause = outcome.warnings[0]["message"]
            found.append(f"The saved question `{outcome.name}` has no rows, but only as far as is known. {cause}")
    return list(map(QUESTION_NOT_ANSWERED.warning, found))
