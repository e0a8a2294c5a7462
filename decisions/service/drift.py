"""Joins the OutOfSync resources that a viewer may see with the fields that were read for them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import orjson

from decisions.drift.fields import Cause, DriftedField
from decisions.drift.fixes import fix_for
from decisions.drift.pending import SET_THE_API
from decisions.models import AppDrift, DriftReading
from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.caching import remembered
from inventory.findings.registry import FleetFinding, fleet_check
from inventory.index.instances import InstanceView
from inventory.index.places import Place
from inventory.kube.objects import GroupKind
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection, select
from inventory.warnings import Caveat, WarningCode
from inventory.wording import counted, some_of

DRIFT_NOT_READ = WarningCode("drift-not-read")
_FINDINGS = {
    "manual": (finding_code("edited-by-hand", "warning"), "was edited by hand"),
    "controller": (finding_code("field-rewritten", "warning"), "is rewritten after each sync"),
}
_NOT_READ = (DriftedField("", "unknown"),)
_Key = tuple[str, str, str, str]


class StoredDrift(NamedTuple):
    fields: dict[_Key, list[DriftedField]]
    is_due: bool  # the app has changed since
    problem: str


class DriftedResource(NamedTuple):
    identity: tuple[str, str, str]  # its app's instance, name and namespace
    place: Place
    key: _Key
    fields: Sequence[DriftedField]


@remembered(lambda instance, turns: (instance.row.token, turns))
def _stored(instance: InstanceView, turns: int) -> dict[tuple[str, str], StoredDrift]:
    rows = AppDrift.objects.filter(instance=instance.row).values_list(
        "name", "namespace", "fields", "is_due", "problem"
    )
    return {
        (name, namespace): StoredDrift(
            {tuple(key): [DriftedField(*each) for each in found] for *key, found in orjson.loads(fields)},
            is_due,
            problem,
        )
        for name, namespace, fields, is_due, problem in rows
    }


class FleetDrift:
    def __init__(self, selection: Selection) -> None:
        fleet, turns = selection.fleet, dict(DriftReading.objects.values_list("instance__name", "turns"))
        self._selection = selection.where("sync", lambda status: status == "OutOfSync")
        self._stored = {name: _stored(view, turns[name]) for name, view in fleet.instances.items() if name in turns}

    def _of(self, identity: tuple[str, str, str]) -> StoredDrift | None:
        return self._stored.get(identity[0], {}).get(identity[1:])

    def resources(self) -> Iterator[DriftedResource]:
        selection = self._selection
        apps = dict(
            zip(
                selection.app_slots.tolist(),
                zip(selection.values("identity"), selection.values("place"), strict=True),
                strict=True,
            )
        )
        stored = {slot: found.fields if (found := self._of(identity)) else {} for slot, (identity, _) in apps.items()}
        keys = zip(*map(selection.values, ("group", "kind", "namespace", "name")), strict=True)
        for slot, key in zip(selection.owners.tolist(), keys, strict=True):
            identity, place = apps[slot]
            yield DriftedResource(identity, place, key, stored[slot].get(key, _NOT_READ))

    def warnings(self) -> Iterator[Caveat]:
        fleet, causes = self._selection.fleet, Counter[tuple[str, str]]()
        for identity in self._selection.values("identity"):
            instance, found = identity[0], self._of(identity)
            if instance not in self._stored:
                causes[instance, f"{SET_THE_API}; `serve`, `watch` or `sync` then reads them"] += 1
            elif found and found.problem:
                causes[
                    instance, found.problem if fleet.sees_everything(instance) else "An admin can see the cause"
                ] += 1
            elif not found or found.is_due:
                causes[instance, "They are read within minutes, a few at a time"] += 1
        for (instance, cause), count in causes.items():
            apps = counted(count, "Application")
            yield DRIFT_NOT_READ.warning(f"The fields of {apps} in {instance} are not known, or may be old. {cause}.")


@fleet_check
def lasting_drift(fleet: Fleet) -> Iterator[FleetFinding]:
    """One finding for each app, kind and cause. A change that only awaits a sync is none."""
    found: dict[tuple[tuple[str, str, str], GroupKind, Cause], list[tuple[str, DriftedField]]] = defaultdict(list)
    for resource in FleetDrift(select(fleet)).resources() if DriftReading.objects.exists() else ():
        for each in (each for each in resource.fields if each.cause in _FINDINGS):
            found[resource.identity, GroupKind(*resource.key[:2]), each.cause].append((resource.key[3], each))
    for ((instance, app, namespace), kind, cause), fields in found.items():
        (code, what), managers = _FINDINGS[cause], sorted({each.manager for _, each in fields} - {""})
        named = some_of(list(dict.fromkeys(f"`{each.field}` of {kind.kind} {name}" for name, each in fields)))
        message = f"{app} is OutOfSync: {named} {what}{f', by {some_of(managers)}' if managers else ''}."
        fix = fix_for(kind, fields[0][1].field, cause, {each.jq_path for _, each in fields})
        yield FleetFinding(instance, Finding(code, Subject("Application", namespace, app), message, fix))
