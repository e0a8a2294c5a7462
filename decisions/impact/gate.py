"""The exit status of `argoview preview` and `argoview whatif`, from the reply alone."""

from decisions.impact.reply import CommonReply
from inventory.warnings import WarningCode

OK, ARGO_ERROR, DELETES, UNKNOWN = 0, 1, 3, 4
# A preview gives these warnings, and `--fail-on` acts on them.
NO_INSTANCE = WarningCode("no-instance")
OTHERS_DELETED = WarningCode("others-deleted")
OTHERS_UNKNOWN = WarningCode("others-unknown")
_NO_FRESH_STATE = {NO_INSTANCE.code, "instance-not-ok"}


def exit_status(reply: CommonReply, fail_on_delete: bool) -> tuple[int, str]:
    """Gives the exit status and, unless it is 0, the reason."""
    deletions = sum(change["action"] == "delete" for change in reply["changes"])
    if fail_on_delete and deletions:
        return DELETES, f"{deletions} {'Application' if deletions == 1 else 'Applications'} would be deleted"
    warnings = {warning["code"] for warning in reply["warnings"]}
    if fail_on_delete and OTHERS_DELETED.code in warnings:
        return DELETES, "Applications of other ApplicationSets would be deleted"
    if reply["errors"]:
        return ARGO_ERROR, "Argo CD would report an error"
    if reply["unknown"] or (fail_on_delete and OTHERS_UNKNOWN.code in warnings):
        return UNKNOWN, "part of the answer is unknown"
    if fail_on_delete and warnings & _NO_FRESH_STATE:
        return UNKNOWN, "--fail-on has no fresh live state to judge by"
    return OK, ""
