"""What a change does only later, when a Placement stops tolerating a taint."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from decisions.appset.change import Change
from decisions.base.errors import Unknown
from decisions.base.snapshot import Snapshot
from decisions.impact.affected import readers_of_placement
from decisions.impact.gate import REMOVAL_POSTPONED
from decisions.impact.report import Report
from decisions.ocm.change import Expiry, Redecision, placement_name
from inventory.wording import listed, span_of_time


def with_postponed(
    report: Report, redecision: Redecision, changes_under: Callable[[Snapshot], list[Change]]
) -> list[Change]:
    """Lists the changes that happen at once, and then those that each expiry adds."""

    def identity(change: Change) -> Hashable:
        return change.name, change.action, repr(change.differences)

    changes = changes_under(redecision.snapshot)
    for expiry in redecision.expiries:
        if expiry.snapshot is None:
            report_unjudged(report, redecision.snapshot, [expiry])
            continue
        _warn(report, expiry)
        known = set(map(identity, changes))
        added = (each for each in changes_under(expiry.snapshot) if identity(each) not in known)
        changes += [replace(each, after_seconds=expiry.seconds) for each in added]
    return changes


def report_unjudged(report: Report, snapshot: Snapshot, expiries: Iterable[Expiry]) -> None:
    """Records an unknown for each ApplicationSet that reads a Placement which drops a cluster later."""
    for expiry in expiries:
        _warn(report, expiry)
        for each in expiry.removals:
            reason = (
                f"after {span_of_time(expiry.seconds)}, the Placement `{each['placement']}` drops `{each['cluster']}`, "
                "unless the taint is gone by then. Its Applications there may then be deleted"
            )
            for appset in readers_of_placement(snapshot, placement_name(each)):
                report.add_unknown(appset, Unknown(reason))


def _warn(report: Report, expiry: Expiry) -> None:
    placements = defaultdict(list)
    for each in expiry.removals:
        placements[each["cluster"]].append(each["placement"])
    for cluster, names in placements.items():
        who = f"Placement {listed(names)} tolerates" if len(names) == 1 else f"Placements {listed(names)} tolerate"
        report.warn(
            REMOVAL_POSTPONED,
            f"The {who} the taint of `{cluster}` for only {span_of_time(expiry.seconds)}. "
            "If the taint is still there then, OCM drops the cluster.",
        )
