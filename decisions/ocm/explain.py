"""Why a cluster is in or out of a Placement."""

from datetime import datetime

from decisions import ocm
from decisions.base.errors import Unknown
from decisions.base.snapshot import Snapshot
from decisions.ocm.engine import Scheduling
from decisions.ocm.hub import Hub
from inventory.kube.objects import ObjectName

_LEADS = {
    "in: ": "selects it: ",
    "out: ": "leaves it out: ",
    "engine: in: ": "would select it, by argoview's engine: ",
    "engine: out: ": "would leave it out, by argoview's engine: ",
    "unknown: ": "has reasons that are unknown: ",
}


def about_placement(reason: str, placement: str = "the Placement") -> str:
    """Words one of a verdict's reasons as a sentence about the Placement."""
    for lead, verb in _LEADS.items():
        if reason.startswith(lead):
            return f"{placement} {verb}{reason.removeprefix(lead)}"
    return reason


def explain_cluster(snapshot: Snapshot, placement: ObjectName, cluster: str, now: datetime) -> list[str]:
    """Why the cluster is in or out of the Placement's real decision, a sentence per reason."""
    found = snapshot.get(ocm.PLACEMENT, *placement)
    if found is None:
        return [Unknown(f"Placement `{placement}` is not stored").as_reason()]
    return Scheduling(Hub(snapshot, now), found).explain(cluster).reasons
