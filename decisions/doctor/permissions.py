"""Whether Kubernetes' RBAC lets the ApplicationSet controller list a resource."""

from collections.abc import Iterator
from functools import cached_property

from decisions.base.snapshot import Snapshot
from inventory.kube.objects import GroupKind, Object, labels_of, list_at, text_at
from inventory.kube.selectors import SelectorError, from_label_selector

GROUP = "rbac.authorization.k8s.io"
ROLE = GroupKind(GROUP, "Role")
ROLE_BINDING = GroupKind(GROUP, "RoleBinding")
CLUSTER_ROLE = GroupKind(GROUP, "ClusterRole")
CLUSTER_ROLE_BINDING = GroupKind(GROUP, "ClusterRoleBinding")

# The stock manifests, the Helm chart and the operator all end the account's name with this.
ACCOUNT_SUFFIX = "applicationset-controller"
STOCK_ACCOUNT = f"argocd-{ACCOUNT_SUFFIX}"


class ControllerRights:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.namespace = snapshot.namespace

    def _accounts_in(self, binding: Object) -> Iterator[str]:
        for subject in list_at(binding, "subjects"):
            name = text_at(subject, "name")
            namespace = text_at(subject, "namespace") or text_at(binding, "metadata", "namespace")
            if subject.get("kind") == "ServiceAccount" and namespace == self.namespace:
                yield name
            elif subject.get("kind") == "User" and name.startswith(f"system:serviceaccount:{self.namespace}:"):
                yield name.rpartition(":")[2]

    @cached_property
    def _bindings(self) -> list[Object]:
        snapshot = self.snapshot
        return [*snapshot.in_namespace(ROLE_BINDING, self.namespace), *snapshot.of(CLUSTER_ROLE_BINDING).values()]

    @cached_property
    def accounts(self) -> list[str]:
        """The controller's service account, as far as the bindings show one."""
        named = {name for each in self._bindings for name in self._accounts_in(each) if name.endswith(ACCOUNT_SUFFIX)}
        return sorted(named, key=lambda name: (name != STOCK_ACCOUNT, name))

    @cached_property
    def _rules(self) -> list[Object] | None:
        """The controller's RBAC rules, or None if some cannot be read."""
        kinds = (ROLE, ROLE_BINDING, CLUSTER_ROLE, CLUSTER_ROLE_BINDING)
        if not self.accounts or any(kind in self.snapshot.unreadable for kind in kinds):
            return None
        groups = ("system:authenticated", "system:serviceaccounts", f"system:serviceaccounts:{self.namespace}")
        rules = []
        for binding in self._bindings:
            by_group = any(
                each.get("kind") == "Group" and each.get("name") in groups for each in list_at(binding, "subjects")
            )
            if not by_group and set(self._accounts_in(binding)).isdisjoint(self.accounts):
                continue
            name = text_at(binding, "roleRef", "name")
            is_local = text_at(binding, "roleRef", "kind") == "Role"
            role = (
                self.snapshot.get(ROLE, self.namespace, name) if is_local else self.snapshot.get(CLUSTER_ROLE, "", name)
            )
            if role is None and self.snapshot.imported:
                return None
            rules += self._with_aggregated(role) if role else []
        return rules

    def _with_aggregated(self, role: Object) -> list[Object]:
        roles = [role]
        for each in roles:  # grows while it is read
            for written in list_at(each, "aggregationRule", "clusterRoleSelectors"):
                try:
                    selector = from_label_selector(written)
                except SelectorError:
                    continue
                others = self.snapshot.of(CLUSTER_ROLE).values()
                roles += [other for other in others if selector.matches(labels_of(other)) and other not in roles]
        return [rule for each in roles for rule in list_at(each, "rules")]

    def may_list(self, group: str, plural: str, name: str) -> bool | None:
        """Tells whether the controller may list the resource, or None. `resourceNames` can cover one `name`."""
        if self._rules is None:
            return None
        return any(
            {"list", "*"} & set(list_at(rule, "verbs"))
            and {group, "*"} & set(list_at(rule, "apiGroups"))
            and {plural, "*"} & set(list_at(rule, "resources"))
            and name in (list_at(rule, "resourceNames") or [name])
            for rule in self._rules
        )
