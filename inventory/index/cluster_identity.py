"""Tells when clusters of different instances, or with different names, are the same cluster."""

import re
from collections.abc import Hashable

from inventory.argocd.clusters import IN_CLUSTER_SERVER
from inventory.index.instances import InstanceView
from inventory.index.places import Place

_SERVICE = re.compile(r"(https?://[^/:]+\.svc)(\.cluster\.local\.?)?(:[0-9]+)?")


def _normalised(url: str) -> str:
    return re.sub(r"^(https://[^/]+):443(?=/|$)", r"\1", url.lower().rstrip("/"))


def cluster_identity(instance: InstanceView, place: Place) -> Hashable:
    """Returns a key that is equal for two places on the same cluster.

    A Service address such as `kubernetes.default.svc` depends on where the instance runs, so its key includes that
    cluster.
    """
    home = _normalised(instance.row.api_server) or ("instance", place.instance)
    if not place.server:
        return place.instance, place.name
    if service := _SERVICE.fullmatch(server := _normalised(place.server)):
        return home if service[1] == IN_CLUSTER_SERVER else (home, service[1], service[3])
    return server
