"""Why a cluster is in or out of a Placement."""

from datetime import datetime

from decisions import ocm
from decisions.base.errors import Unknown
from decisions.base.snapshot import Snapshot
from decisions.ocm.engine import Scheduling
from decisions.ocm.hub import Hub
from inventory.kube.objects import ObjectName


def explain_cluster(snapshot: Snapshot, placement: ObjectName, cluster: str, now: datetime) -> list[str]:
    """Why the cluster is in or out of the Placement's real decision, a sentence per reason."""
    found = snapshot.get(ocm.PLACEMENT, *placement)
    if found is None:
        return [Unknown(f"Placement `{placement}` is not stored").as_reason()]
    return Scheduling(Hub(snapshot, now), found).explain(cluster).reasons
