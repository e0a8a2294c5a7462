"""What an Application's `syncPolicy` says about pruning and deleting."""

from inventory.argocd.settings import ArgoSettings
from inventory.argocd.versions import AUTOMATED_ENABLED
from inventory.kube.objects import Object, dig, list_at


def syncs_automatically(application: Object, argo: ArgoSettings) -> bool:
    automated = dig(application, "spec", "syncPolicy", "automated")
    if not isinstance(automated, dict):
        return False
    return automated.get("enabled") is not False or argo.has(AUTOMATED_ENABLED) is False


def prunes_automatically(application: Object, argo: ArgoSettings) -> bool:
    return (
        syncs_automatically(application, argo) and dig(application, "spec", "syncPolicy", "automated", "prune") is True
    )


def sync_option(application: Object, key: str) -> str:
    """The value of `KEY=value` among the Application's own sync options; empty if it is not there."""
    options = (str(each).partition("=") for each in list_at(application, "spec", "syncPolicy", "syncOptions"))
    return next((value for name, _, value in options if name == key), "")
