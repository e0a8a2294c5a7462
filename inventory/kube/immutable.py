"""The fields that the API server does not let an update change."""

from collections.abc import Iterable

from inventory.kube.objects import Object, group_kind

_SELECTOR = ("spec.selector",)
_IMMUTABLE = {
    "Deployment.apps": _SELECTOR,
    "DaemonSet.apps": _SELECTOR,
    "ReplicaSet.apps": _SELECTOR,
    "StatefulSet.apps": (*_SELECTOR, "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"),
    "Job.batch": (*_SELECTOR, "spec.template", "spec.completionMode", "spec.podFailurePolicy"),
    "Service": ("spec.clusterIP", "spec.loadBalancerClass"),
    "Secret": ("type",),
    "PersistentVolumeClaim": (
        "spec.accessModes",
        "spec.storageClassName",
        "spec.volumeMode",
        "spec.selector",
        "spec.dataSource",
    ),
    "RoleBinding.rbac.authorization.k8s.io": ("roleRef",),
    "ClusterRoleBinding.rbac.authorization.k8s.io": ("roleRef",),
    "StorageClass.storage.k8s.io": ("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
    "PriorityClass.scheduling.k8s.io": ("value", "preemptionPolicy"),
    "IngressClass.networking.k8s.io": ("spec.controller",),
    "CustomResourceDefinition.apiextensions.k8s.io": ("spec.scope",),
}
_WHEN_MARKED = ("data", "binaryData", "immutable")  # of a ConfigMap or Secret with `immutable: true`


def immutable_fields(old: Object, changed: Iterable[str]) -> list[str]:
    """Names the immutable fields that these dotted paths lie in."""
    kind = str(group_kind(old))
    is_marked = kind in ("ConfigMap", "Secret") and old.get("immutable") is True
    fixed, paths = (*_IMMUTABLE.get(kind, ()), *(_WHEN_MARKED if is_marked else ())), list(changed)
    return [each for each in fixed if any(path == each or path.startswith((f"{each}.", f"{each}[")) for path in paths)]
