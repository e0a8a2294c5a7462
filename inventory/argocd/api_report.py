"""What only Argo CD's API tells of an instance. It is stored as one object, so that every snapshot has it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TypedDict

from inventory.kube.objects import GroupKind, Object, ObjectName, map_at

API_REPORT = GroupKind("argoview", "ApiReport")
NOT_IN_THE_API = "Argo CD's API does not give {}; use the instance's `fromKubernetes`, or a file under its `objects`"
_DIGEST = "sha256"  # under a name with `token` in it, it would be stored as a stand-in


class ServedApis(TypedDict):
    """One list of APIs, as Helm names them, and the clusters that serve just these."""

    apis: Sequence[str]
    servers: list[str]


def shared_lists(by_server: Mapping[str, Sequence[str]]) -> list[ServedApis]:
    """A list has hundreds of entries, and most clusters of a fleet have the same."""
    servers: dict[tuple[str, ...], list[str]] = {}
    for server, apis in sorted(by_server.items()):
        servers.setdefault(tuple(apis), []).append(server)
    return [{"apis": list(apis), "servers": each} for apis, each in servers.items() if apis]


@dataclass(frozen=True)
class ApiReport:
    version: str = ""  # Argo CD's
    kube_versions: Mapping[str, str] = field(default_factory=dict)  # by server
    is_only_source: bool = False  # Kubernetes is not read, so a ConfigMap that is not stored may still exist
    address: str = ""  # of the API
    token_digest: str = ""  # SHA-256 of the token, to tell that a token at hand is the one for that address
    programs: Mapping[str, str] = field(default_factory=dict)  # what `helm` and `kustomize` say of their versions
    served: Sequence[ServedApis] = ()

    @cached_property
    def apis(self) -> dict[str, Sequence[str]]:
        """By server."""
        return {server: each["apis"] for each in self.served for server in each["servers"]}

    @classmethod
    def read(cls, stored: Mapping[ObjectName, Object]) -> "ApiReport":
        spec = dict(map_at(next(iter(stored.values()), {}), "spec"))
        digest = spec.pop(_DIGEST, "")
        return cls(**spec, token_digest=digest)

    def as_object(self) -> Object:
        metadata, spec = {"name": "argocd"}, asdict(self)
        spec[_DIGEST] = spec.pop("token_digest")
        return {
            "apiVersion": f"{API_REPORT.group}/v1",
            "kind": API_REPORT.kind,
            "metadata": metadata,
            "spec": spec,
        }
