"""Writes what was found for each Application as its part of the plan."""

from collections import defaultdict
from collections.abc import Iterable
from typing import cast

from decisions.appset.change import ApplicationChange
from decisions.base.differences import Difference
from decisions.plan.judge.confirmation import AWAITS_CONFIRMATION
from decisions.plan.judge.effects import AppEffects, Effect
from decisions.plan.model import (
    MAY_LOSE_DATA,
    MAY_PRUNE,
    AppObjects,
    ChangeRow,
    CollateralRow,
    FieldChange,
    NamedObject,
    Part,
    Present,
    Row,
    Tools,
)
from decisions.plan.report import right_to_app
from inventory.kube.data_kinds import CORE_DATA_KINDS
from inventory.kube.objects import ObjectName
from inventory.secrets.stand_ins import shown
from inventory.warnings import WarningCode
from inventory.wording import counted, span_of_time

ROWS_OMITTED = WarningCode("rows-omitted")
MAX_LISTED_ROWS = 10_000  # that come from Argo CD's lists alone: one removal can take a million resources


def field_changes(differences: Iterable[Difference]) -> list[FieldChange]:
    sides = ((each.field, *shown(each.old, each.new)) for each in differences)
    return [{"field": field, "old": old, "new": new} for field, old, new in sides]


def _data(effects: list[Effect]) -> list[NamedObject]:
    order = {kind: at for at, kind in enumerate(CORE_DATA_KINDS)}
    keys = sorted((order.get(each.key.group_kind, len(order)), each.key) for each in effects if each.is_data)
    return [{"kind": key.kind, "namespace": key.namespace, "name": key.name} for _, key in keys]


def _row(app: AppEffects, effect: Effect) -> Row:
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
        "reason": effect.reason.code,
        "evidence": app.live.evidence,
        "via": effect.via,
        "data": effect.is_data,
        "risk": effect.risk,
        "renamed_to": effect.renamed_to,
        "note": " ".join(filter(None, effect.notes)),
        "diff": field_changes(effect.differences),
        "accepted": "",
    }


def _postponement(change: ApplicationChange, destroyed: int) -> list[str]:
    if not change.after_seconds or not (change.live or change.action == "create"):
        return []
    fate = {"delete": "deleted", "keep": "no longer generated"}.get(change.action, f"{change.action}d")
    cost = f", with {counted(destroyed, 'resource')}" if destroyed and change.action == "delete" else ""
    return [f"After {span_of_time(change.after_seconds)}, this app is {fate}{cost}."]


def _change_row(app: AppEffects, change: ApplicationChange) -> ChangeRow:
    """What goes with another app's Namespace is counted under `collateral`."""
    destroyed = [each for each in app.of("delete") if each.evicted_by in ("", app.name.name)]
    doubted = [each["code"] for each in app.doubts]
    return {
        "instance": app.instance,
        "appset": change.appset,
        "app": change.name.name,
        "app_namespace": change.name.namespace,
        "cluster": app.cluster,
        "action": change.action,
        "when": app.when,
        "after_seconds": change.after_seconds,
        "exists": change.live is not None,
        "fields": [each.field for each in change.differences],
        "diff": field_changes(change.differences),
        "resources": len(destroyed),
        "left_behind": len(app.of("keep")),
        "precious": _data(destroyed),
        "awaits_confirmation": any(each.reason is AWAITS_CONFIRMATION for each in destroyed),
        "may_prune": MAY_PRUNE["code"] in doubted,
        "may_lose_data": MAY_LOSE_DATA["code"] in doubted,
        "via": change.via,
        "renamed_to": change.renamed_to,
        "note": " ".join([*_postponement(change, len(destroyed)), *change.notes]),
        "accepted": "",
    }


def _collateral(app: AppEffects) -> list[CollateralRow]:
    lost = defaultdict(list)
    for effect in app.effects:
        if effect.evicted_by not in ("", app.name.name):
            lost[effect.key.namespace, effect.evicted_by].append(effect)
    return [
        {
            "instance": app.instance,
            "app": app.name.name,
            "app_namespace": app.name.namespace,
            "cluster": app.cluster,
            "namespace": namespace,
            "resources": len(effects),
            "precious": _data(effects),
            "via": via,
        }
        for (namespace, via), effects in lost.items()
    ]


def _objects(app: AppEffects) -> list[AppObjects]:
    if app.rendered is None and not app.render_failure:
        return []
    # `after` has them with their namespaces, but only one of several that have the same name.
    rendered = app.rendered or []
    objects = [each.obj for each in app.after.values()] if len(app.after) == len(rendered) else rendered
    name, failure = app.name, app.render_failure
    return [
        AppObjects(instance=app.instance, app=name.name, app_namespace=name.namespace, objects=objects, failure=failure)
    ]


def app_parts(apps: list[AppEffects], present: Present, own: Iterable[ObjectName], tools: Tools) -> list[Part]:
    """`own` are the ApplicationSets of the viewer's manifest. Anyone may see the apps that those would create."""
    own, room = set(own), MAX_LISTED_ROWS
    parts: dict[tuple[str, ObjectName], Part] = {}
    for app in sorted(apps, key=lambda each: not each.of("delete")):
        change = app.change
        # A hook that runs again unchanged is routine, unless it holds data.
        app.effects = [
            each
            for each in app.effects
            if not each.is_hook or each.differences or each.action == "keep" or each.is_data
        ]
        is_listed = tools.renderer is not None or room > 0
        effects = app.effects if is_listed else [each for each in app.effects if each.is_data]
        room -= len(effects)
        if len(effects) < len(app.effects):
            app.warn(ROWS_OMITTED, "there are too many objects to list, so only those with data have a row.")
        is_own = change and change.live is None and ObjectName(app.name.namespace, change.appset) in own
        found: Part = {
            "needs": [] if is_own else [right_to_app(app.instance, app.name, app.project)],
            "changes": [_change_row(app, change)] if change and (present.has_instance or present.root) else [],
            "resources": [_row(app, each) for each in effects],
            "collateral": _collateral(app),
            "objects": _objects(app) if tools.lists_objects else [],
            "errors": app.errors,
            "doubts": app.doubts,
            "warnings": app.warnings,
        }
        part = parts.setdefault((app.instance, app.name), {"app": (app.instance, app.name.name), "needs": []})
        for key, items in cast(dict[str, list[object]], found).items():
            if items:
                cast(dict[str, list[object]], part).setdefault(key, []).extend(items)
    return list(parts.values())
