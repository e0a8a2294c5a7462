"""The API versions that Kubernetes has removed, or has marked for removal.

From Kubernetes' deprecation guide, and the lifecycle marks of the module k8s.io/api at 1.36.
"""

import re
from typing import NamedTuple


class Removal(NamedTuple):
    release: str
    replacement: str  # an apiVersion; empty if the kind is gone

    def upgrades_left(self, kube_version: str) -> int | None:
        """How many minor releases a cluster is short of this one: 0 or less if it has it. None if that is not known."""
        found = re.match(r"v?1\.([0-9]{1,4})", kube_version)
        return int(self.release.partition(".")[2]) - int(found[1]) if found else None


_WORKLOADS = "Deployment DaemonSet ReplicaSet StatefulSet ControllerRevision"
_FLOW_CONTROL = "FlowSchema PriorityLevelConfiguration"
_DEVICES = "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice"
_VALIDATING = "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding"
_MUTATING = "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding"
# The release, the apiVersion, its kinds, and what replaces it; a bare version is in the same group.
_TABLE = (
    ("1.16", "apps/v1beta1", _WORKLOADS, "v1"),
    ("1.16", "apps/v1beta2", _WORKLOADS, "v1"),
    ("1.16", "extensions/v1beta1", "Deployment DaemonSet ReplicaSet", "apps/v1"),
    ("1.16", "extensions/v1beta1", "NetworkPolicy", "networking.k8s.io/v1"),
    ("1.16", "extensions/v1beta1", "PodSecurityPolicy", ""),
    ("1.22", "admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration", "v1"),
    ("1.22", "admissionregistration.k8s.io/v1beta1", "ValidatingWebhookConfiguration", "v1"),
    ("1.22", "apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "v1"),
    ("1.22", "apiregistration.k8s.io/v1beta1", "APIService", "v1"),
    ("1.22", "certificates.k8s.io/v1beta1", "CertificateSigningRequest", "v1"),
    ("1.22", "coordination.k8s.io/v1beta1", "Lease", "v1"),
    ("1.22", "extensions/v1beta1", "Ingress", "networking.k8s.io/v1"),
    ("1.22", "networking.k8s.io/v1beta1", "Ingress IngressClass", "v1"),
    ("1.22", "rbac.authorization.k8s.io/v1beta1", "ClusterRole ClusterRoleBinding Role RoleBinding", "v1"),
    ("1.22", "scheduling.k8s.io/v1beta1", "PriorityClass", "v1"),
    ("1.22", "storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", "v1"),
    ("1.24", "storage.k8s.io/v1alpha1", "CSIStorageCapacity VolumeAttachment", "v1"),
    ("1.25", "autoscaling/v2beta1", "HorizontalPodAutoscaler", "v2"),
    ("1.25", "batch/v1beta1", "CronJob", "v1"),
    ("1.25", "discovery.k8s.io/v1beta1", "EndpointSlice", "v1"),
    ("1.25", "events.k8s.io/v1beta1", "Event", "v1"),
    ("1.25", "node.k8s.io/v1beta1", "RuntimeClass", "v1"),
    ("1.25", "policy/v1beta1", "PodDisruptionBudget", "v1"),
    ("1.25", "policy/v1beta1", "PodSecurityPolicy", ""),
    ("1.26", "autoscaling/v2beta2", "HorizontalPodAutoscaler", "v2"),
    ("1.26", "flowcontrol.apiserver.k8s.io/v1beta1", _FLOW_CONTROL, "v1"),
    ("1.27", "storage.k8s.io/v1beta1", "CSIStorageCapacity", "v1"),
    ("1.29", "flowcontrol.apiserver.k8s.io/v1beta2", _FLOW_CONTROL, "v1"),
    ("1.32", "admissionregistration.k8s.io/v1alpha1", _VALIDATING, "v1"),
    ("1.32", "flowcontrol.apiserver.k8s.io/v1beta3", _FLOW_CONTROL, "v1"),
    ("1.34", "admissionregistration.k8s.io/v1beta1", _VALIDATING, "v1"),
    ("1.35", "storage.k8s.io/v1alpha1", "VolumeAttributesClass", "v1"),
    ("1.37", "networking.k8s.io/v1beta1", "IPAddress ServiceCIDR", "v1"),
    ("1.37", "storage.k8s.io/v1beta1", "VolumeAttributesClass", "v1"),
    ("1.38", "admissionregistration.k8s.io/v1alpha1", _MUTATING, "v1"),
    ("1.38", "resource.k8s.io/v1beta1", _DEVICES, "v1"),
    ("1.39", "resource.k8s.io/v1beta2", _DEVICES, "v1"),
    ("1.40", "admissionregistration.k8s.io/v1beta1", _MUTATING, "v1"),
)

# By apiVersion and kind.
REMOVALS = {
    (api_version, kind): Removal(release, new if "/" in new or not new else f"{api_version.split('/')[0]}/{new}")
    for release, api_version, kinds, new in _TABLE
    for kind in kinds.split()
}
