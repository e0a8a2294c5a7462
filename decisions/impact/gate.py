"""The exit status of `argoview preview`, `whatif` and `plan`, from the reply alone."""

from collections.abc import Sequence
from enum import StrEnum

from decisions.impact.reply import CommonReply, collateral_of, is_never_created
from inventory.warnings import WarningCode
from inventory.wording import counted

OK, ARGO_ERROR, DELETES, UNKNOWN = 0, 1, 3, 4

REMOVAL_POSTPONED = WarningCode("removal-postponed")
APPSET_FROZEN = WarningCode("appset-frozen")

# `--fail-on` acts on these warnings.
NO_INSTANCE = WarningCode("no-instance")
OTHERS_DELETED = WarningCode("others-deleted")
OTHERS_UNKNOWN = WarningCode("others-unknown")
OWNERS_NOT_READ = WarningCode("owners-not-read")
POLICY_NOT_READ = WarningCode("policy-not-read")
MAY_BE_DELETED = WarningCode("may-be-deleted")
DATA_NOT_JUDGED = WarningCode("data-not-judged")

_NO_FRESH_STATE = {NO_INSTANCE.code, "instance-not-ok"}
_DELETIONS_UNKNOWN = {OTHERS_UNKNOWN.code, OWNERS_NOT_READ.code, POLICY_NOT_READ.code, MAY_BE_DELETED.code}


class FailOn(StrEnum):
    DELETE = "delete"
    DATA_LOSS = "data-loss"


_LEAVE_IN_DOUBT = {
    FailOn.DELETE: _DELETIONS_UNKNOWN,
    FailOn.DATA_LOSS: _DELETIONS_UNKNOWN | {OTHERS_DELETED.code, DATA_NOT_JUDGED.code},
}


def _loss(reply: CommonReply, fail_on: FailOn, warnings: set[str], deleted: Sequence[bool]) -> str:
    if fail_on is FailOn.DATA_LOSS:
        data = sum(len(each["precious"]) for each in reply["changes"]) + sum(
            len(each["precious"]) for each in collateral_of(reply)
        )
        data = sum(deleted) or data
        return f"{counted(data, 'object')} with data would be destroyed" if data else ""
    deletions = [change for change in reply["changes"] if change["action"] == "delete"]
    if existing := sum(not is_never_created(change) for change in deletions):
        return f"{counted(existing, 'Application')} would be deleted"
    if deleted:
        return f"{counted(len(deleted), 'object')} would be deleted"
    if deletions:
        return f"{counted(len(deletions), 'Application')} may be created before the change lands, and then be deleted"
    return "Applications of other ApplicationSets would be deleted" if OTHERS_DELETED.code in warnings else ""


def exit_status(reply: CommonReply, fail_on: FailOn | None, deleted: Sequence[bool] = ()) -> tuple[int, str]:
    """Gives the exit status and, unless it is 0, the reason.

    `deleted` says of each object that a plan deletes whether it holds data.
    """
    warnings = {warning["code"] for warning in reply["warnings"]}
    if fail_on and (loss := _loss(reply, fail_on, warnings, deleted)):
        return DELETES, loss
    if reply["errors"]:
        return ARGO_ERROR, "Argo CD would report an error"
    if reply["unknown"] or (fail_on and warnings & _LEAVE_IN_DOUBT[fail_on]):
        return UNKNOWN, "part of the answer is unknown"
    # An ApplicationSet that fails now may have been mended when the toleration runs out.
    may_thaw = {REMOVAL_POSTPONED.code, APPSET_FROZEN.code} <= warnings
    if may_thaw or any(change.get("after_seconds") for change in reply["changes"]):
        return UNKNOWN, "what happens depends on whether a taint outlasts its toleration"
    if fail_on and warnings & _NO_FRESH_STATE:
        return UNKNOWN, "--fail-on has no fresh live state to judge by"
    # A server from before `collateral` does not look for all the ways in which data is lost.
    if fail_on is FailOn.DATA_LOSS and "collateral" not in reply:
        return UNKNOWN, "the server is too old to judge data loss"
    return OK, ""
