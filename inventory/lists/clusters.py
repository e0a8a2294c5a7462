"""The list `clusters/`."""

from typing import TypedDict

from inventory.argocd.clusters import SECRET_TYPE_LABEL
from inventory.index.cluster_identity import cluster_identity
from inventory.index.places import Place, shown_name
from inventory.query.answer import Answer, question
from inventory.query.caveats import caveats, instances_in_scope
from inventory.query.filters import Criteria, Option, boolean
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import CLUSTER_FILTERS, FLEET_FILTERS, ResourceFilters
from inventory.query.selection import Selection
from inventory.query.totals import Totals, TotalsKeys
from inventory.warnings import WarningCode
from inventory.wording import some_of

APPS_HIDDEN = WarningCode("apps-hidden")
MATCHED_ELSEWHERE = WarningCode("matched-elsewhere")


class _ClusterKeys(TypedDict):
    instance: str
    name: str
    server: str
    labels: dict[str, str]
    project: str
    registered: bool
    other_names: list[str]


class ClusterRow(_ClusterKeys, TotalsKeys):
    pass


class ClusterFilters(ResourceFilters):
    missing = Option("List the clusters that have no match instead.", boolean)


def _row(place: Place, totals: Totals) -> ClusterRow:
    labels = {key: value for each in reversed(place.label_sets) for key, value in each.items()}
    labels.pop(SECRET_TYPE_LABEL, None)
    return {
        "instance": place.instance,
        "name": place.name,
        "server": place.server,
        "labels": labels,
        "project": place.project,
        "registered": bool(place.secrets),
        "other_names": sorted(set(map(shown_name, place.secrets)) - {place.name}),
        **totals.of(place),
    }


def _matched_elsewhere(selection: Selection, lacking: list[Place]) -> list[str]:
    """Names the clusters in `lacking` that do have a match under another instance."""
    instances, places = selection.fleet.instances, selection.without(["cluster", "cluster_label"]).distinct("place")
    matched = {cluster_identity(instances[place.instance], place) for place in places}
    return [
        f"{place.name} of {place.instance}"
        for place in lacking
        if cluster_identity(instances[place.instance], place) in matched
    ]


@question("clusters/", ClusterFilters, ClusterRow, command="clusters")
def clusters(fleet: Fleet, criteria: Criteria) -> Answer:
    """Clusters with their matching apps and resources or, with missing=true, those that have no match."""
    selection, missing = Selection(fleet, criteria), criteria.one("missing", False)
    totals, places = Totals(selection, "place"), selection.clusters
    if missing or criteria.only(FLEET_FILTERS).without(CLUSTER_FILTERS).conditions:
        places = [place for place in places if bool(totals.of(place)["apps"]) != missing]
    warnings = caveats(selection)
    if missing and not all(fleet.sees_all_apps(view.name) for view in instances_in_scope(fleet, criteria)):
        message = "Only Applications that you may get count, so a cluster may have a match that you cannot see."
        warnings.append(APPS_HIDDEN.warning(message))
    if missing and (elsewhere := _matched_elsewhere(selection, places)):
        message = f"{some_of(elsewhere)} may lack nothing: another instance has a match on the same cluster."
        warnings.append(MATCHED_ELSEWHERE.warning(message))
    return Answer.of_rows(
        [_row(place, totals) for place in places], list(ClusterRow.__annotations__), criteria, warnings
    )
