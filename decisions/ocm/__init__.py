"""Open Cluster Management: the names of its API here, and its placement controller in the modules beside."""

from inventory.kube.objects import GroupKind

GROUP = "cluster.open-cluster-management.io"

MANAGED_CLUSTER = GroupKind(GROUP, "ManagedCluster")
CLUSTER_SET = GroupKind(GROUP, "ManagedClusterSet")
CLUSTER_SET_BINDING = GroupKind(GROUP, "ManagedClusterSetBinding")
PLACEMENT = GroupKind(GROUP, "Placement")
PLACEMENT_DECISION = GroupKind(GROUP, "PlacementDecision")
ADD_ON_SCORE = GroupKind(GROUP, "AddOnPlacementScore")

API_VERSIONS = {
    MANAGED_CLUSTER: f"{GROUP}/v1",
    CLUSTER_SET: f"{GROUP}/v1beta2",
    CLUSTER_SET_BINDING: f"{GROUP}/v1beta2",
    PLACEMENT: f"{GROUP}/v1beta1",
    PLACEMENT_DECISION: f"{GROUP}/v1beta1",
    ADD_ON_SCORE: f"{GROUP}/v1alpha1",
}

CLUSTER_SET_LABEL = f"{GROUP}/clusterset"
PLACEMENT_LABEL = f"{GROUP}/placement"
GROUP_INDEX_LABEL = f"{GROUP}/decision-group-index"
GROUP_NAME_LABEL = f"{GROUP}/decision-group-name"
SCHEDULING_DISABLED_ANNOTATION = f"{GROUP}/experimental-scheduling-disable"
OUTAGE_TAINTS = (f"{GROUP}/unreachable", f"{GROUP}/unavailable")
