"""The lists `drift/` and `drift/resources/`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypedDict, get_args

from decisions.drift.fields import Cause, DriftedField
from decisions.drift.fixes import fix_for
from decisions.service.drift import DriftedResource, FleetDrift
from inventory.kube.objects import GroupKind
from inventory.query.answer import Answer, question
from inventory.query.caveats import caveats
from inventory.query.filters import Criteria, one_of
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import OwnMatch, ResourceFilters
from inventory.query.selection import Selection
from inventory.warnings import Caveat

CAUSES: tuple[Cause, ...] = get_args(Cause)
_OWN_FILTERS = ("field", "cause")


class DriftRow(TypedDict):
    group: str
    kind: str
    field: str  # empty if it was not read
    cause: Cause
    resources: int
    apps: int
    clusters: int
    managers: list[str]
    fix: str


class DriftedFieldRow(TypedDict):
    instance: str
    app: str
    app_namespace: str
    cluster: str
    group: str
    kind: str
    namespace: str
    name: str
    field: str
    cause: Cause
    manager: str


class DriftFilters(ResourceFilters):
    field = OwnMatch("The field that differs, such as spec.replicas.")
    cause = OwnMatch(
        "`pending`, a change in git; `manual`, an edit by hand; `controller`; or `unknown`.", one_of(*CAUSES)
    )


def _matching(fleet: Fleet, criteria: Criteria) -> tuple[Iterator[tuple[DriftedResource, DriftedField]], list[Caveat]]:
    selection, own = Selection(fleet, criteria.without(_OWN_FILTERS)), criteria.only(_OWN_FILTERS)
    drift = FleetDrift(selection)
    found = ((resource, each) for resource in drift.resources() for each in resource.fields)
    if own.conditions:
        found = (each for each in found if own.keeps({"field": each[1].field, "cause": each[1].cause}))
    return found, [*caveats(selection), *drift.warnings()]


@question("drift/", DriftFilters, DriftRow, command="drift")
def drift(fleet: Fleet, criteria: Criteria) -> Answer:
    """What makes resources OutOfSync, by kind, field and cause, the commonest first."""
    found, warnings = _matching(fleet, criteria)
    groups: dict[tuple[str, str, str, Cause], list[tuple[DriftedResource, DriftedField]]] = defaultdict(list)
    for resource, each in found:
        groups[resource.key[0], resource.key[1], each.field, each.cause].append((resource, each))
    rows: list[DriftRow] = [
        {
            "group": group,
            "kind": kind,
            "field": field,
            "cause": cause,
            "resources": len({id(resource) for resource, _ in members}),
            "apps": len({resource.identity for resource, _ in members}),
            "clusters": len(
                {(resource.place.instance, resource.place.name, resource.place.server) for resource, _ in members}
            ),
            "managers": sorted({each.manager for _, each in members} - {""}),
            "fix": fix_for(GroupKind(group, kind), field, cause, {each.jq_path for _, each in members}),
        }
        for (group, kind, field, cause), members in sorted(groups.items())
    ]
    rows.sort(key=lambda row: -row["resources"])
    return Answer.of_rows(rows, list(DriftRow.__annotations__), criteria, warnings)


@question("drift/resources/", DriftFilters, DriftedFieldRow, command="drifted")
def drifted_fields(fleet: Fleet, criteria: Criteria) -> Answer:
    """Each field that makes a resource OutOfSync, and who changed it."""
    found, warnings = _matching(fleet, criteria)
    rows = sorted(
        {
            (identity[0], identity[1], identity[2], place.name, *key, *each[:3])
            for (identity, place, key, _), each in found
        }
    )
    columns = list(DriftedFieldRow.__annotations__)
    return Answer.of_rows([dict(zip(columns, each, strict=True)) for each in rows], columns, criteria, warnings)
