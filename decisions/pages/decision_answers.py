"""What a chain answers to "why (not) this cluster?"."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from django.http import Http404

from decisions.appset.explain import ClusterExplanation
from decisions.base.errors import Unknown
from decisions.ocm.engine import Scheduling
from decisions.ocm.explain import about_placement
from decisions.pages.decision_diagram import Chain
from decisions.service.cluster_names import managed_name, places_meant
from decisions.service.explanations import Explanations
from inventory.query.fleet import Fleet


class PlacementAnswer(NamedTuple):
    cluster: str
    selected: bool | None
    reasons: list[str]

    @classmethod
    def of(cls, scheduling: Scheduling, cluster: str) -> "PlacementAnswer":
        verdict = scheduling.explain(cluster)
        return cls(cluster, verdict.selected, [about_placement(each).rstrip(".") for each in verdict.reasons])


class ChainAnswers:
    """Asks about one cluster, by name or URL. Where several clusters have the name, each gets an answer."""

    def __init__(self, fleet: Fleet, cluster: str) -> None:
        self._fleet, self._cluster = fleet, cluster
        self._service: Callable[[str], Explanations] = cache(partial(Explanations, fleet))

    def of_appset(self, chain: Chain) -> list[ClusterExplanation]:
        if not chain.check or not self._cluster:
            return []
        servers = [place.server for place in places_meant(self._fleet, chain.instance, self._cluster)]
        try:
            return self._service(chain.instance).explain(chain.check.appset, servers or [self._cluster])
        except Http404:
            return [ClusterExplanation.of_unknown(self._cluster, Unknown("there is no such cluster that you may get"))]

    def of_placement(self, chain: Chain) -> PlacementAnswer | None:
        """Answers for a chain that ends at its Placement."""
        if chain.check or not self._cluster:
            return None
        return PlacementAnswer.of(chain.schedulings[0], managed_name(self._fleet, chain.instance, self._cluster))
