"""What only Argo CD's API tells of an instance. It is stored as one object, so that every snapshot has it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from inventory.kube.objects import GroupKind, Object, ObjectName, map_at

API_REPORT = GroupKind("argoview", "ApiReport")
NOT_IN_THE_API = "Argo CD's API does not give {}; add a kubeconfig to the instance, or a file under its `objects`"


@dataclass(frozen=True)
class ApiReport:
    version: str = ""  # Argo CD's
    kube_versions: Mapping[str, str] = field(default_factory=dict)  # by server
    is_only_source: bool = False  # Kubernetes is not read, so a ConfigMap that is not stored may still exist

    @classmethod
    def read(cls, stored: Mapping[ObjectName, Object]) -> "ApiReport":
        return cls(**map_at(next(iter(stored.values()), {}), "spec"))

    def as_object(self) -> Object:
        metadata = {"name": "argocd"}
        return {
            "apiVersion": f"{API_REPORT.group}/v1",
            "kind": API_REPORT.kind,
            "metadata": metadata,
            "spec": asdict(self),
        }
