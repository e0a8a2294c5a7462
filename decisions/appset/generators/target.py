"""The cluster that an explanation is about."""

from datetime import datetime

from decisions.appset.generators.context import Context
from decisions.appset.generators.flatten import flatten
from decisions.languages.templates.renderer import Params
from inventory.argocd.clusters import PULL_MODEL_ANNOTATION, RegisteredCluster, UnknownDestination
from inventory.kube.objects import Object, annotations_of


class TargetCluster:
    """Identifies a cluster by name or server URL. It need not be registered."""

    def __init__(self, cluster: str, context: Context, now: datetime, hide_other_clusters: bool) -> None:
        self.context = context
        self.now = now
        self.hide_other_clusters = hide_other_clusters
        self.snapshot = context.environment.snapshot
        registry = self.snapshot.clusters
        known = (*registry.clusters, *registry.with_secret)
        self.registered: RegisteredCluster | None = next(
            (each for each in known if cluster.rstrip("/") in (each.name, each.server)), None
        )
        self.name = self.registered.name if self.registered else cluster
        self._aliases = {cluster, self.name, self.registered.server if self.registered else cluster} - {""}

    def is_destination_of(self, application: Object) -> bool:
        if pulled_by := annotations_of(application).get(PULL_MODEL_ANNOTATION):
            return pulled_by in self._aliases
        destination = application["spec"]["destination"]
        name, server = destination.get("name", ""), destination.get("server", "")
        try:
            return self.snapshot.clusters.resolve(name, server).server in self._aliases
        except UnknownDestination:
            return not self._aliases.isdisjoint((name, server.rstrip("/")))

    def is_named_in(self, row: Params) -> bool:
        # A label's value may equal the name of some other cluster.
        values = (value for key, value in flatten(row).items() if not key.startswith("metadata."))
        return any(value.rstrip("/") in self._aliases for value in values)
