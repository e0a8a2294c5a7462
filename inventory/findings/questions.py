"""The finding `question-failed`: a saved question has rows where none is expected."""

from collections.abc import Iterator

from inventory.argocd.finding import Finding, Subject
from inventory.findings.registry import FleetFinding
from inventory.query.fleet import Fleet
from inventory.questions.outcomes import QUESTION_FAILED, QuestionOutcome, outcomes
from inventory.warnings import Caveat, WarningCode
from inventory.wording import counted, some_of

QUESTION_NOT_ANSWERED = WarningCode("question-not-answered")


def _finding(outcome: QuestionOutcome) -> Finding:
    count, title = outcome.count or 0, f" ({outcome.title})" if outcome.title else ""
    message = f"The saved question `{outcome.name}`{title} expects no rows, and has {counted(count, 'row')} in all"
    message += f": {some_of(outcome.examples, count)}." if outcome.examples else "."
    if outcome.warnings:
        message += " That answer has warnings, which `argoview questions` shows."
    fix = (
        f"Put right what /api/v1/{outcome.ask} lists, or change the question in the instances file."
        if outcome.ask
        else "Ask an admin what the question checks. With `shared: true` in the instances file, you can open its rows."
    )
    return Finding(QUESTION_FAILED, Subject("Question", "", outcome.name), message, fix)


def failed_questions(fleet: Fleet) -> Iterator[FleetFinding]:
    for outcome in outcomes(fleet):
        for instance in outcome.failed_in:
            yield FleetFinding(instance, _finding(outcome))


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
