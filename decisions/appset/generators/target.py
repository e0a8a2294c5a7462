"""The cluster that an explanation is about."""

from datetime import datetime

from decisions.appset.generators.context import Context
from decisions.appset.generators.flatten import flatten
from decisions.base.snapshot import Snapshot
from decisions.languages.templates.renderer import Params
from inventory.argocd.clusters import PULL_MODEL_ANNOTATION, UnknownDestination
from inventory.kube.objects import Object, annotations_of, text_at


class TargetCluster:
    """Identifies a cluster by server URL, or by a name that only one has. It need not be registered."""

    context: Context  # set while the generators explain themselves

    def __init__(self, cluster: str, snapshot: Snapshot, now: datetime, hide_other_clusters: bool) -> None:
        self.snapshot = snapshot
        self.now = now
        self.hide_other_clusters = hide_other_clusters
        written, registry = cluster.rstrip("/"), snapshot.clusters
        known = [*registry.with_secret, *(each for each in registry.clusters if not each.secret)]
        found = [each for each in known if each.server == written] or [each for each in known if each.name == written]
        self.server = found[0].server if found else ""
        # Secrets that share a server are one cluster.
        self.secrets = [each for each in known if found and each.server == self.server]
        self.names = [each.name for each in self.secrets if each.name] or [self.server or cluster]
        self.name = self.names[0]
        self.namesakes = [each for each in known if each.name in self.names and each.server != self.server]
        # A generator sets this where it cannot tell the cluster from a namesake.
        self.is_taken_at_random = False
        self._aliases = {written, self.server, *self.names} - {""}
        self._other_servers = {each.server for each in self.namesakes}

    def is_called(self, name_or_server: str) -> bool:
        return name_or_server.rstrip("/") in self._aliases

    def is_destination_of(self, application: Object) -> bool:
        if pulled_by := annotations_of(application).get(PULL_MODEL_ANNOTATION):
            return pulled_by in self._aliases
        name, server = (text_at(application, "spec", "destination", key) for key in ("name", "server"))
        try:
            return self.snapshot.clusters.resolve(name, server).server in self._aliases
        except UnknownDestination:
            return self.is_called(name) or self.is_called(server)

    def shares_name_with(self, application: Object) -> bool:
        """Whether the Application's server is that of this cluster or of a namesake."""
        server = text_at(application, "spec", "destination", "server").rstrip("/")
        return server == self.server or server in self._other_servers

    def is_named_in(self, row: Params) -> bool:
        # A label's value may equal the name of some other cluster.
        values = {value.rstrip("/") for key, value in flatten(row).items() if not key.startswith("metadata.")}
        if self.server not in values and not values.isdisjoint(self._other_servers):
            return False
        return not values.isdisjoint(self._aliases)
