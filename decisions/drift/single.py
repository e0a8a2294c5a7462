"""Makes a plan of what happens to one Application's objects, so that every writer can show it."""

from datetime import UTC, datetime

from decisions.appset.overrides import destination_of
from decisions.plan.judge.data import weigh_data
from decisions.plan.judge.effects import AppEffects
from decisions.plan.model import Plan, PlanKind, Present, Tools
from decisions.plan.parts import app_parts
from decisions.plan.plugins import hide_values, uses_plugin
from decisions.plan.risks import mark_risks
from decisions.plan.successors import pair_successors
from inventory.kube.objects import Object, object_name, text_at


def app_effects(present: Present, application: Object) -> AppEffects:
    name, cluster = object_name(application), present.snapshot.clusters.cluster_of(application)
    place = (cluster.name, cluster.server) if cluster else (destination_of(application), "")
    project = text_at(application, "spec", "project") or "default"
    app = AppEffects(present.instance, name, project, *place, present.data_kinds, application=application)
    app.is_opaque = uses_plugin(application, present.live.summaries.get(name))
    return app


def plan_of_app(kind: PlanKind, present: Present, *apps: AppEffects) -> Plan:
    """Any apps after the first are those that lose objects with it."""
    for app in apps:
        weigh_data(app)
        mark_risks(app)
        pair_successors(app, present.snapshot.concealer)
        if app.is_opaque:
            hide_values(app)
    parts = app_parts(list(apps), present, (), Tools(datetime.now(UTC)))
    return {
        "kind": kind,
        "instances": [present.instance],
        "has_several_instances": present.is_one_of_several,
        "parts": parts,
    }
