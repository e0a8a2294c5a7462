"""The list `decisions/`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, TypedDict

from decisions import ocm
from decisions.doctor.examination import Examination
from decisions.doctor.generators import GeneratorCheck
from decisions.service.broken_links import examination_of
from decisions.service.decided_clusters import decided_clusters
from inventory.kube.objects import ObjectName
from inventory.query.answer import Answer, question
from inventory.query.caveats import instance_caveats, instances_in_scope
from inventory.query.filters import Criteria, InstanceFilters, Match, boolean
from inventory.query.fleet import Fleet
from inventory.warnings import Caveat, WarningCode
from inventory.wording import some_of

DECISIONS_UNKNOWN = WarningCode("decisions-unknown")
DECISIONS_BROKEN = WarningCode("decisions-broken")


class DecisionRow(TypedDict):
    instance: str
    appset: str
    appset_namespace: str
    kind: str
    resource: str
    placement: str
    cluster: str
    matched: bool | None
    server: str
    values: dict[str, str]
    app: str
    apps: list[str]
    error: str
    config_map: str


class DecisionFilters(InstanceFilters):
    appset = Match("The ApplicationSet, as `name` or `namespace/name`.")
    placement = Match("The Placement that made the decision, as `name` or `namespace/name`.")
    config_map = Match("The generator's ConfigMap.")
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
        elif unknown := next((check.result.unknown for check in each.checks if check.result.unknown), None):
            by_reason[unknown.reason].append(each.name.name)
    return [
        DECISIONS_UNKNOWN.warning(f"Decisions may be missing for {some_of(names)}: {reason}.")
        for reason, names in by_reason.items()
    ]


def _broken_decisions(appsets: list[DecidingAppSet]) -> list[Caveat]:
    broken = [
        each.name.name
        for each in appsets
        if any(found.finding.severity == "error" for found in each.examination.of_appset(each.name))
    ]
    message = f"The chain is broken for {some_of(broken)}, so Argo CD does not act on what was meant. See the findings."
    return [DECISIONS_BROKEN.warning(message)] if broken else []


def decision_rows(fleet: Fleet, appsets: list[DecidingAppSet], clusters: Collection[str]) -> Iterator[DecisionRow]:
    """Yields the rows for these clusters, or for all if none is given."""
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
                "config_map": check.config_map.name,
            }


@question("decisions/", DecisionFilters, DecisionRow, command="decisions")
def decisions(fleet: Fleet, criteria: Criteria) -> Answer:
    """Each cluster that a clusterDecisionResource generator's objects name, and the Application there."""
    appsets, on_rows = appsets_in_scope(fleet, criteria), criteria.without(["instance", "appset"])

    def is_kept(row: DecisionRow) -> bool:
        placement = name_forms([ObjectName(fleet.instances[row["instance"]].namespace, row["placement"])])
        clusters = [row["cluster"], *filter(None, [row["server"]])]
        return on_rows.keeps({**row, "cluster": clusters, "app": row["apps"], "placement": placement})

    rows = decision_rows(fleet, appsets, set(criteria.values("cluster")))
    kept = list(filter(is_kept, rows) if on_rows.conditions else rows)
    warnings = instance_caveats(fleet, criteria) + unknown_decisions(appsets) + _broken_decisions(appsets)
    return Answer.of_rows(kept, list(DecisionRow.__annotations__), criteria, warnings)
