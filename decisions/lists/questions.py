"""The lists `clustersets/`, `placements/` and `decisions/`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from decisions import ocm
from decisions.doctor import Examination
from decisions.doctor.generators import GeneratorCheck
from decisions.ocm.engine import Scheduling
from decisions.ocm.hub import selector_type
from decisions.service.broken_links import examination_of
from decisions.service.decided_clusters import decided_clusters
from inventory.kube.objects import GroupKind, ObjectName, list_at, object_name
from inventory.kube.selectors import SelectorError
from inventory.query.answer import Answer, Row, question
from inventory.query.caveats import instance_caveats, instances_in_scope
from inventory.query.filters import Criteria, InstanceFilters, Match, boolean
from inventory.query.fleet import Fleet
from inventory.warnings import Caveat
from inventory.wording import some_of

CLUSTER_SET_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("instance", "name", "selector_type"), str),
    **dict.fromkeys(("clusters", "namespaces", "conditions"), list),
    "error": str,
}
_PLACEMENT_FACTS: dict[str, type] = {
    **dict.fromkeys(("instance", "namespace", "name"), str),
    **dict.fromkeys(("clusters", "cluster_sets", "decisions", "conditions"), list),
}
PLACEMENT_COLUMNS = _PLACEMENT_FACTS | {"candidates": list, "differs": list, "unknown": str}
DECISION_COLUMNS: dict[str, object] = {
    **dict.fromkeys(("instance", "appset", "appset_namespace", "kind", "resource", "placement", "cluster"), str),
    **{"matched": bool | None, "server": str, "values": dict, "app": str, "apps": list, "error": str},
}


def visible_hubs(fleet: Fleet, criteria: Criteria) -> Iterator[tuple[str, Examination]]:
    """OCM's objects name any cluster, so they need the right to all of them."""
    for view in instances_in_scope(fleet, criteria):
        if fleet.access[view.name].sees_all_clusters:
            yield view.name, examination_of(view)


def hub_caveats(fleet: Fleet, criteria: Criteria, *kinds: GroupKind) -> list[Caveat]:
    """`kinds` are the namespaced ones that the answer lists."""
    found = instance_caveats(fleet, criteria)
    for view in instances_in_scope(fleet, criteria):
        if not fleet.access[view.name].sees_all_clusters:
            message = f"Cluster sets and Placements of instance {view.name} need the right to get all its clusters."
            found.append({"code": "clusters-hidden", "message": message})
        elif examination_of(view).snapshot.own_namespace_only.intersection(kinds):
            message = f"Instance {view.name} may list OCM's objects only in {view.namespace}; others are missing."
            found.append({"code": "namespaces-not-read", "message": message})
    return found


class ClusterSetFilters(InstanceFilters):
    name = Match("The ManagedClusterSet's name.")
    cluster = Match("A member.")
    namespace = Match("A namespace that it is bound to.")


def cluster_set_rows(instance: str, examination: Examination) -> Iterator[Row]:
    hub = examination.hub
    for (_, name), cluster_set in sorted(hub.snapshot.of(ocm.CLUSTER_SET).items()):
        try:
            members, error = sorted(hub.members(name)), ""
        except SelectorError as problem:
            members, error = [], str(problem)
        if ocm.MANAGED_CLUSTER in hub.left_out or ocm.MANAGED_CLUSTER in hub.snapshot.unreadable:
            error = error or "its members are unknown, since the ManagedClusters were not read"
        yield {
            "instance": instance,
            "name": name,
            "selector_type": selector_type(cluster_set),
            "clusters": members,
            "namespaces": [namespace for namespace, sets in hub.bindings.items() if name in sets],
            "conditions": list_at(cluster_set, "status", "conditions"),
            "error": error,
        }


@question("clustersets/", ClusterSetFilters, CLUSTER_SET_COLUMNS)
def cluster_sets(fleet: Fleet, criteria: Criteria) -> Answer:
    """OCM's ManagedClusterSets, with their members and the namespaces that they are bound to."""
    rows = [
        row
        for hub in visible_hubs(fleet, criteria)
        for row in cluster_set_rows(*hub)
        if criteria.keeps({**row, "cluster": row["clusters"], "namespace": row["namespaces"]})
    ]
    warnings = hub_caveats(fleet, criteria, ocm.CLUSTER_SET_BINDING)
    return Answer.of_rows(rows, list(CLUSTER_SET_COLUMNS), criteria, warnings)


class PlacementFilters(InstanceFilters):
    namespace = Match("The Placement's namespace.")
    name = Match("The Placement's name.")
    cluster = Match("A cluster in its decisions.")
    cluster_set = Match("A cluster set that it chooses from.")


def differences(scheduling: Scheduling) -> list[str]:
    """The clusters on which our engine and the controller's real decision disagree."""
    if scheduling.name not in scheduling.hub.real.objects:
        return []
    names = sorted(scheduling.candidates | scheduling.real)
    return [name for name in names if scheduling.selects(name) not in (None, name in scheduling.real)]


def _reasoning(scheduling: Scheduling) -> Row:
    verdicts = {name: scheduling.explain(name) for name in sorted(scheduling.candidates | scheduling.real)}
    return {
        "candidates": [
            {"cluster": name, "selected": each.selected, "reasons": each.reasons} for name, each in verdicts.items()
        ],
        "differs": differences(scheduling),
        "unknown": scheduling.unknown,
    }


@question("placements/", PlacementFilters, PLACEMENT_COLUMNS)
def placements(fleet: Fleet, criteria: Criteria) -> Answer:
    """OCM's Placements: the clusters that the controller decided, and why each candidate is in or out."""
    hubs = dict(visible_hubs(fleet, criteria))
    rows: list[Row] = [
        {
            "instance": instance,
            **name._asdict(),
            "clusters": sorted(scheduling.real),
            "cluster_sets": list(examination.hub.eligible_sets(scheduling.placement)),
            "decisions": [object_name(each).name for each in examination.hub.real.objects.get(name, [])],
            "conditions": list_at(scheduling.placement, "status", "conditions"),
        }
        for instance, examination in hubs.items()
        for name, scheduling in examination.schedulings.items()
    ]
    kept = [
        row for row in rows if criteria.keeps({**row, "cluster": row["clusters"], "cluster_set": row["cluster_sets"]})
    ]
    facts = Answer.of_rows(kept, list(_PLACEMENT_FACTS), criteria, hub_caveats(fleet, criteria, ocm.PLACEMENT))

    def fetch(start: int, stop: int) -> list[Row]:
        """Reasons are worked out only for the rows that are shown."""
        return [
            row | _reasoning(hubs[row["instance"]].schedulings[ObjectName(row["namespace"], row["name"])])
            for row in facts.fetch(start, stop)
        ]

    return replace(facts, columns=list(PLACEMENT_COLUMNS), fetch=fetch)


class DecisionFilters(InstanceFilters):
    appset = Match("The ApplicationSet, as `name` or `namespace/name`.")
    placement = Match("The Placement that made the decision, as `name` or `namespace/name`.")
    resource = Match("The decision object's name.")
    cluster = Match("The decided cluster, by name or server URL.")
    matched = Match("Whether it names a registered cluster. Where the secrets cannot be read, that is null.", boolean)
    app = Match("The Application on that cluster.")


def name_forms(names: Iterable[ObjectName]) -> list[str]:
    return [text for each in names if each.name for text in (each.name, str(each))]


class DecidingAppSet(NamedTuple):
    """An ApplicationSet with a decision generator."""

    instance: str
    name: ObjectName
    examination: Examination

    @property
    def checks(self) -> list[GeneratorCheck]:
        return self.examination.checks(self.name)


def appsets_in_scope(fleet: Fleet, criteria: Criteria) -> list[DecidingAppSet]:
    found, on_name = [], criteria.only(["appset"])
    for view in instances_in_scope(fleet, criteria):
        examination, visible = examination_of(view), fleet.access[view.name].appsets
        found += [
            DecidingAppSet(view.name, name, examination)
            for name in examination.generators
            if name in visible and (not on_name.conditions or on_name.keeps({"appset": name_forms([name])}))
        ]
    return found


def unknown_decisions(appsets: list[DecidingAppSet]) -> list[Caveat]:
    by_reason: dict[str, list[str]] = defaultdict(list)
    for each in appsets:
        if len(each.checks) < len(each.examination.generators[each.name]):
            by_reason["a matrix fills the generator in; a preview has the result"].append(each.name.name)
        elif reason := next((check.result.unknown for check in each.checks if check.result.unknown), ""):
            by_reason[reason].append(each.name.name)
    return [
        {"code": "decisions-unknown", "message": f"Decisions may be missing for {some_of(names)}: {reason}."}
        for reason, names in by_reason.items()
    ]


def _broken_decisions(appsets: list[DecidingAppSet]) -> list[Caveat]:
    broken = [
        each.name.name
        for each in appsets
        if any(found.finding.severity == "error" for found in each.examination.of_appset(each.name))
    ]
    message = f"The chain is broken for {some_of(broken)}, so Argo CD does not act on what was meant. See the findings."
    return [{"code": "decisions-broken", "message": message}] if broken else []


def decision_rows(fleet: Fleet, appsets: list[DecidingAppSet], clusters: Collection[str]) -> Iterator[Row]:
    """Of all clusters if none is given."""
    for appset, check in ((each, check) for each in appsets for check in each.checks):
        for decision, apps in decided_clusters(fleet, appset.instance, check, clusters):
            yield {
                "instance": appset.instance,
                "appset": appset.name.name,
                "appset_namespace": appset.name.namespace,
                "kind": decision.source["kind"],
                "resource": decision.source_name,
                "placement": decision.source["metadata"].get("labels", {}).get(ocm.PLACEMENT_LABEL, ""),
                "cluster": decision.cluster,
                "matched": decision.server is not None or (None if check.result.unknown else False),
                "server": decision.server or "",
                "values": decision.values,
                "app": apps[0] if apps else "",
                "apps": apps,
                "error": check.result.error,
            }


@question("decisions/", DecisionFilters, DECISION_COLUMNS)
def decisions(fleet: Fleet, criteria: Criteria) -> Answer:
    """Each cluster that a clusterDecisionResource generator's objects name, and the Application there."""
    appsets, on_rows = appsets_in_scope(fleet, criteria), criteria.without(["instance", "appset"])

    def is_kept(row: Row) -> bool:
        placement = name_forms([ObjectName(fleet.instances[row["instance"]].namespace, row["placement"])])
        clusters = [row["cluster"], *filter(None, [row["server"]])]
        return on_rows.keeps(row | {"cluster": clusters, "app": row["apps"], "placement": placement})

    rows = decision_rows(fleet, appsets, set(criteria.values("cluster")))
    kept = list(filter(is_kept, rows) if on_rows.conditions else rows)
    warnings = instance_caveats(fleet, criteria) + unknown_decisions(appsets) + _broken_decisions(appsets)
    return Answer.of_rows(kept, list(DECISION_COLUMNS), criteria, warnings)
