"""The exit status of `argoview preview`, `whatif` and `plan`, from the plan and what it accepts."""

from enum import StrEnum
from typing import get_args

from decisions.plan.accept_file import Acceptance
from decisions.plan.accepting import lines_to_accept
from decisions.plan.model import Plan, Stops
from decisions.plan.reply import PlanReply
from inventory.wording import counted

OK, ARGO_ERROR, DELETES, UNKNOWN = 0, 1, 3, 4


class FailOn(StrEnum):
    DELETE = "delete"
    DATA_LOSS = "data-loss"


def _loss(reply: PlanReply, fail_on: FailOn) -> str:
    """A deletion that waits or is blocked counts too: nothing asks again when it goes ahead."""
    deleted = [each for each in reply["resources"] if each["action"] == "delete" and not each["accepted"]]
    if fail_on is FailOn.DATA_LOSS:
        data = sum(each["data"] for each in deleted)
        return f"{counted(data, 'object')} with data would be destroyed" if data else ""
    apps = [each for each in reply["changes"] if each["action"] == "delete" and not each["accepted"]]
    if existing := sum(each["exists"] for each in apps):
        return f"{counted(existing, 'Application')} would be deleted"
    if deleted:
        return f"{counted(len(deleted), 'object')} would be deleted"
    if apps:
        return f"{counted(len(apps), 'Application')} may be created before the change lands, and then be deleted"
    return ""


def _stopping(fail_on: FailOn | None) -> tuple[Stops, ...]:
    return ("always", "gates", fail_on.value) if fail_on else ("always",)


def what_would_pass(plan: Plan, fail_on: FailOn | None, reason: str) -> list[Acceptance]:
    """Gives the lines that let a plan through this gate, or through any. No line lets an error through."""
    return lines_to_accept(
        plan, fail_on is FailOn.DATA_LOSS, _stopping(fail_on) if fail_on else get_args(Stops), reason
    )


def exit_status(reply: PlanReply, fail_on: FailOn | None) -> tuple[int, str]:
    """Gives the exit status and, unless it is 0, the reason."""
    if fail_on and (loss := _loss(reply, fail_on)):
        return DELETES, loss
    if reply["errors"]:
        return ARGO_ERROR, "Argo CD would report an error"
    if any(each["stops"] in _stopping(fail_on) and not each["accepted"] for each in reply["doubts"]):
        return UNKNOWN, "part of the answer is unknown"
    return OK, ""
