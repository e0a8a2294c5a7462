"""What the engines may tell the person who asks. The defaults hide nothing."""

from collections.abc import Callable
from dataclasses import dataclass

from inventory.argocd.clusters import RegisteredCluster
from inventory.kube.objects import Object


def _everything(*_: object) -> bool:
    return True


@dataclass(frozen=True)
class Visibility:
    """Tells which objects the viewer may see."""

    everything: bool = True  # every Application and cluster, and the instance's own errors
    all_clusters: bool = True
    cluster: Callable[[RegisteredCluster], bool] = _everything
    project: Callable[[str], bool] = _everything
    application: Callable[[Object], bool] = _everything
    appset: Callable[[Object], bool] = _everything
