"""What a change does only later, when a Placement stops tolerating a taint."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace

from decisions.appset.change import ApplicationChange
from decisions.base.errors import Unknown
from decisions.base.snapshot import Snapshot
from decisions.ocm.change import Expiry, Redecision, placement_name
from decisions.plan.generate.affected import readers_of_placement
from decisions.plan.model import doubt
from decisions.plan.report import Report
from inventory.warnings import WarningCode
from inventory.wording import listed, span_of_time

REMOVAL_POSTPONED = WarningCode("removal-postponed")
_REMEDY = "Take the taint off before then, or tolerate it for good"


def with_postponed(
    report: Report, redecision: Redecision, changes_under: Callable[[Snapshot], list[ApplicationChange]]
) -> list[ApplicationChange]:
    """Lists the changes that happen at once, and then those that each expiry adds."""

    def identity(change: ApplicationChange) -> Hashable:
        return change.name, change.action, repr(change.differences)

    changes = changes_under(redecision.snapshot)
    for expiry in redecision.expiries:
        known = set(map(identity, changes))
        added = (
            [each for each in changes_under(expiry.snapshot) if identity(each) not in known] if expiry.snapshot else []
        )
        changes += [replace(each, after_seconds=expiry.seconds) for each in added]
        # An ApplicationSet that fails now may have been mended when the toleration runs out.
        _report(report, expiry, is_in_doubt=bool(added) or report.is_frozen)
        for each in expiry.removals if expiry.snapshot is None else ():
            cause = (
                f"after {span_of_time(expiry.seconds)}, the Placement `{each['placement']}` drops `{each['cluster']}`"
            )
            for appset in readers_of_placement(redecision.snapshot, placement_name(each)):
                report.add_unknown(appset, Unknown(f"{cause}, and its Applications there may then be deleted"), _REMEDY)
    return changes


def _report(report: Report, expiry: Expiry, is_in_doubt: bool) -> None:
    placements = defaultdict(list)
    for each in expiry.removals:
        placements[each["cluster"]].append(each["placement"])
    for cluster, names in placements.items():
        who = f"Placement {listed(names)} tolerates" if len(names) == 1 else f"Placements {listed(names)} tolerate"
        cause = (
            f"The {who} the taint of `{cluster}` for only {span_of_time(expiry.seconds)}. "
            "If the taint is still there then, OCM drops the cluster."
        )
        if is_in_doubt:
            report.add_doubt(doubt(cause, _REMEDY, code=REMOVAL_POSTPONED))
        else:
            report.warn(REMOVAL_POSTPONED, cause)
