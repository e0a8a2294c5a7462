"""Writes what a plan has found as its record."""

from collections import defaultdict

from decisions.appset.change import DataObject
from decisions.base.snapshot import Snapshot
from decisions.impact.changes import change_row, field_changes
from decisions.impact.losses import DATA_KINDS
from decisions.impact.plan.effects import AppEffects, Effect
from decisions.impact.plan.reply import AppRecord, InstanceRecord, PlannedResource
from decisions.impact.plan.target import Target
from decisions.impact.reply import ChangeRow, CollateralRow, UnknownRow
from decisions.impact.report import Report
from decisions.ocm.change import Redecision
from inventory.kube.objects import ObjectName


def _holds_data(effect: Effect, target: Target) -> bool:
    return effect.key.group_kind in DATA_KINDS or effect.key.group_kind in target.data_kinds


def _is_worth_a_row(effect: Effect, target: Target) -> bool:
    """A hook that runs again unchanged is routine, unless it holds data."""
    return not effect.is_hook or bool(effect.differences) or effect.action == "keep" or _holds_data(effect, target)


def _data(effects: list[Effect], target: Target) -> list[DataObject]:
    return [
        {"kind": each.key.kind, "namespace": each.key.namespace, "name": each.key.name}
        for each in effects
        if _holds_data(each, target)
    ]


def _resource_row(app: AppEffects, effect: Effect, target: Target) -> PlannedResource:
    return {
        "instance": app.instance,
        "cluster": app.cluster,
        "app": app.name.name,
        "app_namespace": app.name.namespace,
        "group": effect.key.group,
        "kind": effect.key.kind,
        "namespace": effect.key.namespace,
        "name": effect.key.name,
        "action": effect.action,
        "when": effect.when,
        "after_seconds": effect.after_seconds,
        "data": _holds_data(effect, target),
        "note": " ".join(effect.notes),
        "diff": field_changes(effect.differences),
    }


def _collateral(app: AppEffects, target: Target) -> list[CollateralRow]:
    lost = defaultdict(list)
    for effect in app.effects:
        if effect.via and effect.via != app.name.name:
            lost[effect.key.namespace, effect.via].append(effect)
    return [
        {
            "instance": app.instance,
            "app": app.name.name,
            "app_namespace": app.name.namespace,
            "cluster": app.cluster,
            "namespace": namespace,
            "resources": len(effects),
            "precious": _data(effects, target),
            "via": via,
        }
        for (namespace, via), effects in lost.items()
    ]


def app_records(apps: list[AppEffects], report: Report, after: Snapshot, target: Target) -> list[AppRecord]:
    for app in apps:
        app.effects = [each for each in app.effects if _is_worth_a_row(each, target)]
        if app.change:
            app.change.resources, app.change.left_behind = len(app.of("delete")), len(app.of("keep"))
            app.change.precious = _data(app.of("delete"), target)
    report.show([app.change for app in apps if app.change], after)
    records: dict[tuple[str, ObjectName], AppRecord] = {}
    for app in apps:
        empty = AppRecord(
            instance=app.instance, app=app.name.name, app_namespace=app.name.namespace, project=app.project,
            changes=[], resources=[], collateral=[], errors=[], unknown=[], warnings=[],
        )  # fmt: skip
        record = records.setdefault((app.instance, app.name), empty)
        if app.change:
            change: ChangeRow = {**change_row(app.change), "instance": app.instance, "when": app.when}
            record["changes"].append(change)
        record["resources"] += (_resource_row(app, each, target) for each in app.effects)
        record["collateral"] += _collateral(app, target)
        record["errors"] += app.errors
        record["unknown"] += ({"appset": "", "reason": each} for each in app.unknown)
        record["warnings"] += app.warnings
    return list(records.values())


def instance_record(report: Report, redecision: Redecision, target: Target) -> InstanceRecord:
    reply = report.reply(target.instance)
    return {
        "instance": target.instance,
        "errors": reply["errors"],
        "unknown": [*reply["unknown"], *(UnknownRow(appset="", reason=each) for each in target.unknown)],
        "warnings": [*target.warnings, *reply["warnings"]],
        "findings": reply["findings"],
        "decisions": redecision.moves,
        "violations": target.forbidden_by(redecision.snapshot),
    }
