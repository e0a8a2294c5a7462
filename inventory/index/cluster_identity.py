"""When the clusters of different instances, or under different names, are one and the same."""

import re
from collections.abc import Hashable

from inventory.argocd.clusters import IN_CLUSTER_SERVER
from inventory.index.instances import InstanceView
from inventory.index.places import Place

_SERVICE = re.compile(r"(https?://[^/:]+\.svc)(\.cluster\.local\.?)?(:[0-9]+)?")


def _plain(url: str) -> str:
    return re.sub(r"^(https://[^/]+):443(?=/|$)", r"\1", url.lower().rstrip("/"))


def cluster_identity(instance: InstanceView, place: Place) -> Hashable:
    """A Service's address names something only within the cluster that its instance runs in."""
    home = _plain(instance.row.api_server) or ("instance", place.instance)
    if not place.server:
        return place.instance, place.name
    if service := _SERVICE.fullmatch(server := _plain(place.server)):
        return home if service[1] == IN_CLUSTER_SERVER else (home, service[1], service[3])
    return server
