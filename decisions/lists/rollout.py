"""The list `rollout/`."""

import re

from decisions.rollout.progress import STATES, RolloutRow
from decisions.service.rollouts import rollout_report
from inventory.query.answer import Answer, question
from inventory.query.filters import Criteria, InstanceFilters, Match, Option, one_of
from inventory.query.fleet import Fleet


def _commit_id(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{7,64}", text.lower()):
        raise ValueError("write a commit's id, or at least its first seven digits")
    return text.lower()


class RolloutFilters(InstanceFilters):
    commit = Option("The commit that has landed.", _commit_id)
    since = Option("The commit before it, if several landed together; else its first parent.", _commit_id)
    repo = Option("Its repository; else each listed one is tried.")
    app = Match("The Application's name.")
    cluster = Match("The cluster's name.")
    state = Match(f"How far the app has come: {', '.join(STATES)}.", one_of(*STATES))


@question("rollout/", RolloutFilters, RolloutRow, is_heavy=True)
def rollout(fleet: Fleet, criteria: Criteria) -> Answer:
    """Each Application that a commit reaches, and how far it has come with it."""
    commit, since, repo = criteria.required("commit"), criteria.one("since"), criteria.one("repo")
    report = rollout_report(fleet, commit, since, repo, criteria.values("instance"))
    rows = [each for each in report.rows if criteria.without(["since"]).keeps(each)]
    return Answer.of_rows(rows, list(RolloutRow.__annotations__), criteria, report.warnings)
