"""The list `placements/`."""

from dataclasses import replace
from typing import TypedDict

from decisions import ocm
from decisions.ocm.engine import Scheduling
from decisions.service.cluster_names import with_servers
from decisions.service.visible_hubs import hub_caveats, visible_hubs
from inventory.kube.objects import Object, ObjectName, list_at, object_name
from inventory.query.answer import Answer, question
from inventory.query.filters import Criteria, InstanceFilters, Match
from inventory.query.fleet import Fleet


class _PlacementFacts(TypedDict):
    """The keys that are cheap to work out, and that a list can therefore be ordered by."""

    instance: str
    namespace: str
    name: str
    clusters: list[str]
    cluster_sets: list[str]
    decisions: list[str]
    conditions: list[Object]


class PlacementCandidate(TypedDict):
    cluster: str
    selected: bool | None
    reasons: list[str]


class PlacementRow(_PlacementFacts):
    candidates: list[PlacementCandidate]
    differs: list[str]
    unknown: str


class PlacementFilters(InstanceFilters):
    namespace = Match("The Placement's namespace.")
    name = Match("The Placement's name.")
    cluster = Match("A cluster in its decisions, by name or server URL.")
    cluster_set = Match("A cluster set that it chooses from.")


def _with_reasons(facts: _PlacementFacts, scheduling: Scheduling) -> PlacementRow:
    verdicts = {name: scheduling.explain(name) for name in sorted(scheduling.candidates | scheduling.real)}
    return {
        **facts,
        "candidates": [
            {"cluster": name, "selected": each.selected, "reasons": each.reasons} for name, each in verdicts.items()
        ],
        "differs": scheduling.disagreements(),
        "unknown": str(scheduling.unknown or ""),
    }


@question("placements/", PlacementFilters, PlacementRow, command="placements")
def placements(fleet: Fleet, criteria: Criteria) -> Answer:
    """OCM's Placements: the clusters that the controller decided, and why each candidate is in or out."""
    hubs = dict(visible_hubs(fleet, criteria))
    rows: list[_PlacementFacts] = [
        {
            "instance": instance,
            "namespace": name.namespace,
            "name": name.name,
            "clusters": sorted(scheduling.real),
            "cluster_sets": list(examination.hub.eligible_sets(scheduling.placement)),
            "decisions": [object_name(each).name for each in examination.hub.real.objects.get(name, [])],
            "conditions": list_at(scheduling.placement, "status", "conditions"),
        }
        for instance, examination in hubs.items()
        for name, scheduling in examination.schedulings.items()
    ]

    def is_kept(row: _PlacementFacts) -> bool:
        clusters = with_servers(hubs[row["instance"]].hub, row["clusters"]) if "cluster" in criteria.names() else []
        return criteria.keeps({**row, "cluster": clusters, "cluster_set": row["cluster_sets"]})

    kept = list(filter(is_kept, rows))
    facts = Answer.of_rows(
        kept, list(_PlacementFacts.__annotations__), criteria, hub_caveats(fleet, criteria, ocm.PLACEMENT)
    )

    def fetch(start: int, stop: int) -> list[PlacementRow]:
        """Reasons are worked out only for the rows that are shown."""
        return [
            _with_reasons(row, hubs[row["instance"]].schedulings[ObjectName(row["namespace"], row["name"])])
            for row in facts.fetch(start, stop)
        ]

    return replace(facts, columns=list(PlacementRow.__annotations__), block=fetch)
