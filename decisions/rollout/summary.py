"""Words a rollout's rows in one line."""

from collections import Counter
from collections.abc import Sequence

from decisions.rollout.progress import STATES, RolloutRow
from inventory.wording import counted

STATE_TITLES = dict(zip(STATES, ("Failed", "Waiting", "Not yet noticed", "Syncing", "Healthy"), strict=True))


def summary_of(rows: Sequence[RolloutRow]) -> str:
    """Completes a sentence that starts with the commit."""
    counts = Counter(each["state"] for each in rows)
    if counts.keys() <= {"healthy"}:
        return f"has rolled out to {counted(len(rows), 'Application')}" if rows else "reaches no Application"
    states = ", ".join(f"{counts[each]:,} {STATE_TITLES[each].lower()}" for each in STATES if counts[each])
    return f"reaches {counted(len(rows), 'Application')}: {states}"
