"""Argo CD's RBAC, for the one action that argoview needs: `get`."""

from inventory.argocd.rbac.identity import Identity
from inventory.argocd.rbac.policy import READ_RESOURCES, Policy
from inventory.argocd.rbac.rights import Explanation, Rights, app_object, cluster_object

__all__ = ["READ_RESOURCES", "Explanation", "Identity", "Policy", "Rights", "app_object", "cluster_object"]
