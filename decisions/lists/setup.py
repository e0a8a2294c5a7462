"""The list `setup/`."""

from typing import TypedDict, get_args

from decisions.service.setup import SetupState, instance_checks, plan_check
from decisions.service.setup_repositories import repository_checks
from inventory.query.answer import Answer, question
from inventory.query.caveats import instance_caveats, instances_in_scope
from inventory.query.filters import Criteria, InstanceFilters, Match, one_of
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection
from inventory.sources.config import current_config

_STATES = get_args(SetupState)


class SetupRow(TypedDict):
    instance: str  # empty for what concerns the server
    check: str
    state: SetupState
    message: str
    fix: str


class SetupFilters(InstanceFilters):
    state = Match("`missing`; `off`, for a feature that is not turned on; or `works`.", one_of(*_STATES))


@question("setup/", SetupFilters, SetupRow, command="setup")
def setup(fleet: Fleet, criteria: Criteria) -> Answer:
    """What argoview needs and has, what it lacks, and the line that mends each."""
    makes_plans = bool(current_config().rendered_repositories)
    found = [
        (view.name, check)
        for view in instances_in_scope(fleet, criteria)
        for check in instance_checks(fleet, view, makes_plans)
    ]
    apps = Selection(fleet, criteria.only(["instance"]))
    found += [("", check) for check in (plan_check(makes_plans), *repository_checks(fleet, apps))]
    rows = [{"instance": name, **each._asdict()} for name, each in found if criteria.keeps({"state": each.state})]
    rows.sort(key=lambda row: _STATES.index(row["state"]))
    return Answer.of_rows(rows, list(SetupRow.__annotations__), criteria, instance_caveats(fleet, criteria))
