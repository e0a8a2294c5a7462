"""What an instance's own ConfigMaps say about how it behaves."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from inventory.argocd.glob import matches_any_namespace_pattern

SETTINGS_CONFIG_MAP = "argocd-cm"
PARAMS_CONFIG_MAP = "argocd-cmd-params-cm"
RBAC_CONFIG_MAP = "argocd-rbac-cm"
APPLICATION_NAMESPACES = "application.namespaces"
APPLICATION_SET_NAMESPACES = "applicationsetcontroller.namespaces"


@dataclass(frozen=True)
class ArgoSettings:
    namespace: str = "argocd"
    settings: Mapping[str, str] = field(default_factory=dict)  # argocd-cm
    params: Mapping[str, str] = field(default_factory=dict)  # argocd-cmd-params-cm, overridden by `params`

    @property
    def in_cluster_enabled(self) -> bool:
        return self.settings.get("cluster.inClusterEnabled") != "false"

    def param_list(self, key: str) -> list[str]:
        return [item for part in self.params.get(key, "").split(",") if (item := part.strip())]

    def serves(self, namespace: str, param: str = APPLICATION_NAMESPACES) -> bool:
        """Whether the instance looks at Applications (or, by `param`, ApplicationSets) in this namespace."""
        return namespace == self.namespace or matches_any_namespace_pattern(self.param_list(param), namespace)
