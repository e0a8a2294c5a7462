"""Where a kind is listed, and which of the listed objects belong to the instance."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import APPLICATION, Object, list_at, text_at
from inventory.models import Application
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


def is_guessing(kind: Kind, argo: ArgoSettings, config_maps_unread: bool) -> bool:
    """Whether the settings that name the namespaces of this kind are not known."""
    is_flag = (
        kind.scope is Scope.SERVED and argo.is_run_by_operator and not argo.knows_namespaces(kind.namespaces_param)
    )
    return config_maps_unread or is_flag


def fallback_namespaces(kind: Kind, argo: ArgoSettings, projects: Iterable[Object]) -> tuple[list[str], bool]:
    """Returns the namespaces to list when a cluster-wide list is forbidden, and whether they cover everything."""
    if kind.scope is not Scope.SERVED:
        return [argo.namespace], kind.scope is Scope.ALL_IF_ALLOWED
    if not argo.knows_namespaces(kind.namespaces_param):
        # An app in another namespace works only if its project names that.
        return [argo.namespace], not any(list_at(each, "spec", "sourceNamespaces") for each in projects)
    patterns = argo.param_list(kind.namespaces_param)
    literal = [each for each in patterns if NAMESPACE_NAME.fullmatch(each)]
    return list(dict.fromkeys([argo.namespace, *literal])), len(literal) == len(patterns)


def namespaces_with_apps(instance_id: int) -> set[str]:
    return set(Application.objects.filter(instance_id=instance_id).values_list("namespace", flat=True).distinct())


def membership(instance_id: int, kind: Kind, argo: ArgoSettings, guessing: bool) -> Callable[[Object], bool]:
    """Gives the test of whether a listed object belongs to this instance.

    Where its settings are not known, an Application's `status.controllerNamespace` tells. An ApplicationSet has no
    such field, but makes its Applications in its own namespace.
    """
    if kind.scope is not Scope.SERVED or argo.api.is_only_source:
        return lambda obj: True
    is_known = argo.knows_namespaces(kind.namespaces_param)
    own = {argo.namespace, *(() if is_known or kind.group_kind == APPLICATION else namespaces_with_apps(instance_id))}

    def belongs(obj: Object) -> bool:
        if guessing and text_at(obj, "status", "controllerNamespace") == argo.namespace:
            return True
        namespace = text_at(obj, "metadata", "namespace")
        return argo.serves(namespace, kind.namespaces_param) if is_known else namespace in own

    return belongs


def rbac_rule(kind: Kind, namespace: str) -> str:
    """Words the RBAC rule that would allow listing this kind."""
    role = f"a Role in the namespace {namespace}" if namespace else "a ClusterRole"
    rule = f'{{apiGroups: ["{kind.group_kind.group}"], resources: ["{kind.plural}"], verbs: ["list", "watch"]}}'
    return f"grant it with this rule in {role}: {rule}"
