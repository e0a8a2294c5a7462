"""What the pages of a cluster and of an ApplicationSet say of decisions."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from decisions.lists.cluster_sets import cluster_set_rows
from decisions.lists.decisions import appsets_in_scope, decision_rows
from decisions.pages.decision_answers import PlacementAnswer
from decisions.pages.decision_diagram import Chain
from decisions.service.broken_links import examination_of
from inventory.index.places import Place
from inventory.kube.objects import Object, ObjectName, object_name
from inventory.pages.panels import panel
from inventory.query.filters import InstanceFilters
from inventory.requests import fleet_of

_ROWS_SHOWN = 12


@panel("cluster")
def cluster_decisions_panel(request: HttpRequest, instance: str, place: Place) -> str:
    fleet = fleet_of(request)
    examination = examination_of(fleet.instances[instance])
    names = [place.name, *(each.name for each in place.secrets)]
    name = next((each for each in names if each in examination.hub.clusters), place.name)
    appsets = appsets_in_scope(fleet, InstanceFilters.criteria({"instance": [instance]}))
    rows = decision_rows(fleet, appsets, [place.server or name])
    decided = list(dict.fromkeys(ObjectName(row["appset_namespace"], row["appset"]) for row in rows))
    is_managed = fleet.access[instance].sees_all_clusters and name in examination.hub.clusters
    if not is_managed and not decided:
        return ""
    near = [each for each in examination.schedulings.values() if name in each.real or name in each.candidates]
    near = sorted(near, key=lambda each: name not in each.real) if is_managed else []
    context = {
        "instance": instance,
        "name": name,
        "asked": place.server if place.secrets else name,
        "is_managed": is_managed,
        "taints": examination.hub.clusters[name].taints if is_managed else [],
        "sets": [row for row in cluster_set_rows(instance, examination) if is_managed and name in row["clusters"]],
        "placements": [(each.name, PlacementAnswer.of(each, name)) for each in near[:_ROWS_SHOWN]],
        "more_placements": max(len(near) - _ROWS_SHOWN, 0),
        "decided": decided[:_ROWS_SHOWN],
        "more_decided": max(len(decided) - _ROWS_SHOWN, 0),
    }
    return render_to_string("decisions/_cluster_panel.html", context, request)


@panel("applicationset")
def appset_decisions_panel(request: HttpRequest, instance: str, appset: Object) -> str:
    fleet = fleet_of(request)
    examination = examination_of(fleet.instances[instance])
    chains = [Chain(fleet, instance, examination, check) for check in examination.checks(object_name(appset))]
    return render_to_string("decisions/_appset_panel.html", {"chains": chains}, request) if chains else ""
