"""Tells whether a built-in kind is namespaced, without asking an API server."""

from inventory.kube.objects import GroupKind

# For each group that is known, its cluster-scoped kinds; its others are namespaced.
_CLUSTER_SCOPED = {
    "": "Namespace Node PersistentVolume",
    "admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding "
    "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding "
    "ValidatingWebhookConfiguration",
    "apiextensions.k8s.io": "CustomResourceDefinition",
    "apiregistration.k8s.io": "APIService",
    "apps": "",
    "argoproj.io": "ClusterAnalysisTemplate ClusterWorkflowTemplate",
    "autoscaling": "",
    "batch": "",
    "coordination.k8s.io": "",
    "discovery.k8s.io": "",
    "networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
    "node.k8s.io": "RuntimeClass",
    "policy": "PodSecurityPolicy",
    "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
    "scheduling.k8s.io": "PriorityClass",
    "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
}


def is_namespaced(kind: GroupKind) -> bool | None:
    """Whether the kind is namespaced; None if its group is not one of Kubernetes' or Argo's own."""
    return kind.kind not in _CLUSTER_SCOPED[kind.group].split() if kind.group in _CLUSTER_SCOPED else None
