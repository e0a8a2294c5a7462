"""Where a kind is listed, and which of the listed objects belong to the instance."""

from dataclasses import dataclass
from typing import Any

from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import Object, text_at
from inventory.sources.config import NAMESPACE_NAME
from inventory.sources.source import ObjectList
from inventory.sync.kinds import Kind, Scope


@dataclass
class Listing:
    """One list request of a full sync; a watch goes on from its version."""

    api_version: str
    kind: str
    path: str
    guessing: bool  # the settings that name the served namespaces could not be read; a stored key
    version: str = ""

    @classmethod
    def of(cls, kind: Kind, namespace: str, settings_unread: bool) -> "Listing":
        return cls(
            kind.api_version,
            kind.group_kind.kind,
            ObjectList(kind.api_version, kind.plural, namespace).path,
            settings_unread,
        )

    def objects(self, kind: Kind) -> ObjectList:
        namespace = self.path.partition("/namespaces/")[2].rpartition("/")[0]
        return ObjectList(self.api_version, kind.plural, namespace, kind.label_selector)

    def complete(self, item: Any) -> Object:
        """Adds the apiVersion and kind, which list items of built-in kinds lack."""
        return {**(item if isinstance(item, dict) else {}), "apiVersion": self.api_version, "kind": self.kind}


def wants_all_namespaces(kind: Kind, argo: ArgoSettings, settings_unread: bool) -> bool:
    if kind.scope is Scope.SERVED:
        return settings_unread or bool(argo.param_list(kind.namespaces_param))
    return kind.scope is not Scope.OWN


def fallback_namespaces(kind: Kind, argo: ArgoSettings) -> tuple[list[str], bool]:
    """Returns the namespaces to list when a cluster-wide list is forbidden, and whether they cover everything."""
    if kind.scope is not Scope.SERVED:
        return [argo.namespace], kind.scope is Scope.ALL_IF_ALLOWED
    patterns = argo.param_list(kind.namespaces_param)
    literal = [each for each in patterns if NAMESPACE_NAME.fullmatch(each)]
    return list(dict.fromkeys([argo.namespace, *literal])), len(literal) == len(patterns)


def belongs(kind: Kind, obj: Object, argo: ArgoSettings, settings_unread: bool) -> bool:
    """Whether a listed object belongs to this instance.

    If its settings could not be read, an Application's `status.controllerNamespace` also counts.
    """
    if kind.scope is not Scope.SERVED or argo.api.is_only_source:
        return True
    if settings_unread and text_at(obj, "status", "controllerNamespace") == argo.namespace:
        return True
    return argo.serves(text_at(obj, "metadata", "namespace"), kind.namespaces_param)


def rbac_rule(kind: Kind, namespace: str) -> str:
    """Words the RBAC rule that would allow listing this kind."""
    role = f"a Role in the namespace {namespace}" if namespace else "a ClusterRole"
    rule = f'{{apiGroups: ["{kind.group_kind.group}"], resources: ["{kind.plural}"], verbs: ["list", "watch"]}}'
    return f"grant it with this rule in {role}: {rule}"
