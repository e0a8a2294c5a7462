"""The exit status of `argoview preview` and `argoview whatif`, from the reply alone."""

from typing import Any

OK, ARGO_ERROR, DELETES, UNKNOWN = 0, 1, 3, 4
NO_INSTANCE = "no-instance"
OTHERS_DELETED = "others-deleted"
OTHERS_UNKNOWN = "others-unknown"
_NO_FRESH_STATE = {NO_INSTANCE, "instance-not-ok"}


def exit_status(reply: dict[str, Any], fail_on_delete: bool) -> tuple[int, str]:
    """The status, and why it is not 0."""
    deletions = sum(change["action"] == "delete" for change in reply["changes"])
    if fail_on_delete and deletions:
        return DELETES, f"{deletions} Application{'s' * (deletions > 1)} would be deleted"
    warnings = {warning["code"] for warning in reply["warnings"]}
    if fail_on_delete and OTHERS_DELETED in warnings:
        return DELETES, "Applications of other ApplicationSets would be deleted"
    if reply["errors"]:
        return ARGO_ERROR, "Argo CD would report an error"
    if reply["unknown"] or (fail_on_delete and OTHERS_UNKNOWN in warnings):
        return UNKNOWN, "part of the answer is unknown"
    if fail_on_delete and warnings & _NO_FRESH_STATE:
        return UNKNOWN, "--fail-on has no fresh live state to judge by"
    return OK, ""
