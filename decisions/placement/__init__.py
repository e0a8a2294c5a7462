"""Open Cluster Management's placement controller, as functions over a snapshot."""

from datetime import datetime

from decisions import ocm
from decisions.placement.change import Redecision, redecide
from decisions.placement.engine import Scheduling, Verdict
from decisions.placement.hub import Hub, placement_of
from decisions.snapshot import Snapshot
from inventory.kube.objects import ObjectName

__all__ = ["Hub", "Redecision", "Scheduling", "Verdict", "explain_cluster", "placement_of", "redecide"]


def explain_cluster(snapshot: Snapshot, placement: ObjectName, cluster: str, now: datetime) -> list[str]:
    """Why the cluster is in or out of the Placement's real decision, a sentence per reason."""
    found = snapshot.get(ocm.PLACEMENT, *placement)
    if found is None:
        return [f"unknown: Placement `{placement}` is not stored"]
    return Scheduling(Hub(snapshot, now), found).explain(cluster).reasons
