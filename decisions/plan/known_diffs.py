"""Works out a plan's diffs ahead, so that showing it to a viewer takes only look-ups."""

from decisions.plan.diff_text import KnownDiffs, diff_key, diff_lines
from decisions.plan.folding import without_own_name
from decisions.plan.model import Plan


def diffs_of(plan: Plan) -> KnownDiffs:
    """Gives the lines of each field's change, also without its object's name: what is folded depends on the viewer.

    They are found by the change's content, so a viewer gets only those of the rows that they may see.
    """
    parts = [*plan["parts"], *(each["instead"] for each in plan["parts"] if "instead" in each)]
    rows = [row for part in parts for row in part.get("resources", ())]
    diffs = [
        *(each["diff"] for part in parts for each in part.get("changes", ())),
        *(each["diff"] for each in rows),
        *(without_own_name(each)["diff"] for each in rows if each["name"]),
    ]
    distinct = {diff_key(change): change for diff in diffs for change in diff}
    return {key: list(diff_lines([change])) for key, change in distinct.items()}
