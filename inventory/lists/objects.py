"""Clusters, projects, ApplicationSets and instances as rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from inventory.argocd.clusters import SECRET_TYPE_LABEL
from inventory.index.cluster_identity import cluster_identity
from inventory.index.places import Place, shown_name
from inventory.kube.objects import Object, labels_of, list_at, map_at, object_name, text_at
from inventory.query.answer import Answer, Row, question
from inventory.query.caveats import caveats, instance_caveats, instance_error, instances_in_scope, timestamp
from inventory.query.filters import ClusterFilters, Criteria, InstanceFilters, ListFilters, Match
from inventory.query.fleet import Fleet
from inventory.query.matching import APP_FILTERS, PLACE_FILTERS, RESOURCE_FILTERS, place_matches
from inventory.query.selection import Selection
from inventory.wording import some_of

_TOTALS: dict[str, type] = {"apps": int, "resources": int, "health": dict}
_NAMED: dict[str, type] = {"instance": str, "name": str}
CLUSTER_COLUMNS = (
    _NAMED | {"server": str, "labels": dict, "project": str, "registered": bool, "other_names": list} | _TOTALS
)
PROJECT_COLUMNS = _NAMED | {"description": str, "source_repos": list, "destinations": list} | _TOTALS
APPSET_COLUMNS = (
    _NAMED | {"namespace": str, "project": str, "labels": dict, "generators": list, "conditions": list} | _TOTALS
)
INSTANCE_COLUMNS: dict[str, type] = dict.fromkeys(
    ("name", "state", "synced_at", "error", "source", "namespace", "url"), str
)


class Totals:
    """The matching apps and resources, and the apps by health, for each combination of some dimensions."""

    def __init__(self, selection: Selection, *names: str) -> None:
        slots = np.flatnonzero(selection.apps)
        keys = zip(*(selection.frame[name].values(slots) for name in names), strict=True)
        self._resources: Counter[tuple[Any, ...]] = Counter()
        self._health: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
        healths, sizes = selection.frame["app_health"].values(slots), selection.sizes.take(slots).tolist()
        for key, health, size in zip(keys, healths, sizes, strict=True):
            self._resources[key] += size
            self._health[key][health] += 1

    def of(self, *key: Any) -> Row:
        health = dict(sorted(self._health.get(key, {}).items()))
        return {"apps": sum(health.values()), "resources": self._resources[key], "health": health}


def cluster_row(place: Place) -> Row:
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
    }


def _matched_elsewhere(selection: Selection, rows: list[Row]) -> list[str]:
    fleet, lacking = selection.fleet, {(row["instance"], row["name"], row["server"]) for row in rows}
    places = set(fleet.frame["place"].values(np.flatnonzero(selection.without(["cluster", "cluster_label"]).apps)))
    matched = {cluster_identity(fleet.instances[place.instance], place) for place in places}
    return [
        f"{place.name} of {place.instance}"
        for place in fleet.places
        if (place.instance, place.name, place.server) in lacking
        and cluster_identity(fleet.instances[place.instance], place) in matched
    ]


@question("clusters/", ClusterFilters, CLUSTER_COLUMNS)
def clusters(fleet: Fleet, criteria: Criteria) -> Answer:
    """Clusters with their matching apps and resources or, with missing=true, those that have no match."""
    selection, missing = Selection(fleet, criteria), criteria.one("missing", False)
    totals, on_place = Totals(selection, "place"), criteria.only(PLACE_FILTERS).conditions
    rows = [
        cluster_row(place) | totals.of(place)
        for place in fleet.places
        if all(place_matches(fleet, place, condition) for condition in on_place)
    ]
    if missing or criteria.only((*APP_FILTERS, *RESOURCE_FILTERS)).without(PLACE_FILTERS).conditions:
        rows = [row for row in rows if bool(row["apps"]) != missing]
    warnings = caveats(selection)
    if missing and not all(fleet.sees_all_apps(view.name) for view in instances_in_scope(fleet, criteria)):
        message = "Only Applications that you may get count, so a cluster may have a match that you cannot see."
        warnings.append({"code": "apps-hidden", "message": message})
    if missing and (elsewhere := _matched_elsewhere(selection, rows)):
        message = f"{some_of(elsewhere)} may lack nothing: another instance has a match on the same cluster."
        warnings.append({"code": "matched-elsewhere", "message": message})
    return Answer.of_rows(rows, list(CLUSTER_COLUMNS), criteria, warnings)


def _named_rows(rows: Iterable[Row], alias: str, criteria: Criteria) -> list[Row]:
    kept = (row for row in rows if criteria.keeps({**row, alias: row["name"]}))
    return sorted(kept, key=lambda row: (row["instance"], row["name"], row.get("namespace")))


class ProjectFilters(InstanceFilters):
    name = Match("The project's name.")
    project = Match("The same as `name`.")


@question("projects/", ProjectFilters, PROJECT_COLUMNS)
def projects(fleet: Fleet, criteria: Criteria) -> Answer:
    """AppProjects, with what they deploy."""
    totals = Totals(Selection(fleet, Criteria()), "instance", "project")
    rows = (
        {
            "instance": instance,
            "name": project["metadata"]["name"],
            "description": text_at(project, "spec", "description"),
            "source_repos": list_at(project, "spec", "sourceRepos"),
            "destinations": list_at(project, "spec", "destinations"),
            **totals.of(instance, project["metadata"]["name"]),
        }
        for instance, project in fleet.projects()
    )
    found = _named_rows(rows, "project", criteria)
    return Answer.of_rows(found, list(PROJECT_COLUMNS), criteria, instance_caveats(fleet, criteria))


def _generator_names(holder: Object) -> list[str]:
    """`clusters`, or for one that combines others `matrix(git, clusters)`."""
    names = []
    for generator in list_at(holder, "generators"):
        for name in (key for key in map_at(generator) if key != "selector"):
            children = _generator_names(map_at(generator, name))
            names.append(f"{name}({', '.join(children)})" if children else name)
    return names


class ApplicationSetFilters(InstanceFilters):
    name = Match("The ApplicationSet's name.")
    appset = Match("The same as `name`.")
    namespace = Match("The ApplicationSet's namespace.")
    project = Match("The template's project, as written.")


@question("applicationsets/", ApplicationSetFilters, APPSET_COLUMNS)
def application_sets(fleet: Fleet, criteria: Criteria) -> Answer:
    """ApplicationSets, with what their Applications deploy."""
    totals = Totals(Selection(fleet, Criteria()), "instance", "app_namespace", "appset")

    def conditions(instance: str, appset: Object) -> list[Object]:
        """The controller's messages name apps and clusters."""
        is_open = sees_everything[instance]
        return [each if is_open else {**each, "message": ""} for each in list_at(appset, "status", "conditions")]

    sees_everything = {name: fleet.sees_everything(name) for name in fleet.instances}
    rows = (
        {
            "instance": instance,
            "name": appset["metadata"]["name"],
            "namespace": object_name(appset).namespace,
            "project": text_at(appset, "spec", "template", "spec", "project"),
            "labels": labels_of(appset),
            "generators": _generator_names(appset["spec"]),
            "conditions": conditions(instance, appset),
            **totals.of(instance, *object_name(appset)),
        }
        for instance, appset in fleet.appsets()
    )
    found = _named_rows(rows, "appset", criteria)
    return Answer.of_rows(found, list(APPSET_COLUMNS), criteria, instance_caveats(fleet, criteria))


class InstanceListFilters(ListFilters):
    name = Match("The instance's name.")
    instance = Match("The same as `name`.")
    state = Match("`ok`, `partial`, `stale` or `failed`.")


@question("instances/", InstanceListFilters, INSTANCE_COLUMNS)
def instances(fleet: Fleet, criteria: Criteria) -> Answer:
    """The Argo CD instances, and how fresh and complete their data is."""
    rows = [
        {
            "name": name,
            "state": view.state,
            "synced_at": timestamp(view.row.synced_at),
            "error": instance_error(fleet, view),
            "source": "import" if view.row.imported else "sync",
            "namespace": view.namespace,
            "url": view.url,
        }
        for name, view in fleet.instances.items()
    ]
    kept = [row for row in rows if criteria.keeps({**row, "instance": row["name"]})]
    return Answer.of_rows(kept, list(INSTANCE_COLUMNS), criteria, instance_caveats(fleet, criteria))
