"""The list `clusters/`."""

from typing import TypedDict

from inventory.index.cluster_identity import cluster_identity
from inventory.index.places import Place, shown_name
from inventory.kube.objects import SECRET_TYPE_LABEL
from inventory.query.answer import Answer, question
from inventory.query.caveats import caveats, instances_in_scope
from inventory.query.filters import Criteria, Option, boolean
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import CLUSTER_FILTERS, FLEET_FILTERS, ResourceFilters
from inventory.query.selection import Selection
from inventory.query.totals import Totals, TotalsKeys
from inventory.warnings import Caveat, WarningCode
from inventory.wording import some_of

APPS_HIDDEN = WarningCode("apps-hidden")
MATCHED_ELSEWHERE = WarningCode("matched-elsewhere")
NEVER_SYNCED = WarningCode("never-synced")

# A question about states is about Applications, not about what a cluster has.
_STATE_FILTERS = frozenset(("app_sync", "app_health", "compared", "sync", "health"))


class _ClusterKeys(TypedDict):
    instance: str
    name: str
    server: str
    labels: dict[str, str]
    project: str
    registered: bool
    other_names: list[str]


class ClusterRow(_ClusterKeys, TotalsKeys):
    cluster_id: str
    secrets_read: bool  # if not, `registered` and `labels` say nothing


class ClusterFilters(ResourceFilters):
    missing = Option("List the clusters that have no match instead.", boolean)
    cluster_q = Option("A part of the cluster's name or of its server URL, in any letter case.")


def _row(fleet: Fleet, place: Place, totals: Totals) -> ClusterRow:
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
        "cluster_id": place.id,
        "secrets_read": fleet.instances[place.instance].knows_clusters,
    }


def _matched_elsewhere(selection: Selection, lacking: list[Place]) -> list[str]:
    """Names the clusters in `lacking` that do have a match under another instance."""
    instances, anywhere = selection.fleet.instances, selection.without(["cluster", "cluster_label"])
    places = set(anywhere.distinct("place")) - _without_a_sync(anywhere)[0]
    matched = {cluster_identity(instances[place.instance], place) for place in places}
    return [
        f"{place.name} of {place.instance}"
        for place in lacking
        if cluster_identity(instances[place.instance], place) in matched
    ]


def _without_a_sync(selection: Selection) -> tuple[set[Place], set[Place]]:
    """Finds the clusters whose every match was never synced, and the others whose matches have at best no status."""
    if _STATE_FILTERS & selection.criteria.names():
        return set(), set()
    not_ruled_out = selection.where("app_state", lambda state: not state.never_synced)
    if not_ruled_out.app_count == selection.app_count and "" not in selection.distinct("app_sync"):
        return set(), set()
    possible = set(not_ruled_out.distinct("place"))
    certain = set(not_ruled_out.where("app_sync", bool).distinct("place"))
    return set(selection.distinct("place")) - possible, possible - certain


def _sync_caveats(selection: Selection, never: set[Place], unknown: set[Place], missing: bool) -> list[Caveat]:
    def named(places: set[Place]) -> str:
        return some_of([f"{place.name} of {place.instance}" for place in selection.clusters if place in places])

    found = []
    if names := named(never):
        outcome = "so that counts as missing" if missing else "so that counts as no match"
        found.append(f"On {names}, the matching Applications were never synced, {outcome}. Sync them.")
    if missing and (names := named(unknown)):
        found.append(
            f"On {names}, the matching Applications have no status, so they may never have been synced. "
            "Import the live ones."
        )
    return list(map(NEVER_SYNCED.warning, found))


@question("clusters/", ClusterFilters, ClusterRow, command="clusters")
def clusters(fleet: Fleet, criteria: Criteria) -> Answer:
    """Clusters with their matching apps and resources or, with missing=true, those that have no match."""
    selection, missing = Selection(fleet, criteria), criteria.one("missing", False)
    totals, places = Totals(selection, "place"), selection.clusters
    if parts := [each.lower() for each in criteria.values("cluster_q")]:
        places = [each for each in places if any(part in f"{each.name} {each.server}/".lower() for part in parts)]
    warnings = caveats(selection)
    if missing or criteria.only(FLEET_FILTERS).without(CLUSTER_FILTERS).conditions:
        never, unknown = _without_a_sync(selection)
        places = [each for each in places if (bool(totals.of(each)["apps"]) and each not in never) != missing]
        warnings += _sync_caveats(selection, never, unknown, missing)
    if missing and not all(fleet.sees_all_apps(view.name) for view in instances_in_scope(fleet, criteria)):
        message = "Only Applications that you may get count, so a cluster may have a match that you cannot see."
        warnings.append(APPS_HIDDEN.warning(message))
    if missing and (elsewhere := _matched_elsewhere(selection, places)):
        message = f"{some_of(elsewhere)} may lack nothing: another instance has a match on the same cluster."
        warnings.append(MATCHED_ELSEWHERE.warning(message))
    return Answer.of_rows(
        [_row(fleet, place, totals) for place in places], list(ClusterRow.__annotations__), criteria, warnings
    )
