"""What the pages of a cluster and of an ApplicationSet say of decisions."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from decisions.chains import questions
from decisions.chains.examined import examination_of
from decisions.chains.picture import Chain
from inventory.index.places import Place
from inventory.kube.objects import Object, object_name
from inventory.pages.panels import panel
from inventory.requests import fleet_of

_ROWS_SHOWN = 12


@panel("cluster")
def holders_of_cluster(request: HttpRequest, instance: str, place: Place) -> str:
    fleet = fleet_of(request)
    examination = examination_of(fleet.instances[instance])
    names = [place.name, *(each.name for each in place.secrets)]
    name = next((each for each in names if each in examination.hub.clusters), place.name)
    scope = {"instance": [instance], "cluster": [name]}
    decided = questions.decisions.ask(fleet, {**scope, "cluster": [place.server or name]})
    is_managed = fleet.access[instance].sees_all_clusters and name in examination.hub.clusters
    if not is_managed and not decided.count:
        return ""
    near = [each for each in examination.schedulings.values() if name in each.real or name in each.candidates]
    near = sorted(near, key=lambda each: name not in each.real) if is_managed else []
    context = {
        "instance": instance,
        "name": name,
        "is_managed": is_managed,
        "taints": examination.hub.clusters[name].taints if is_managed else [],
        "sets": questions.cluster_sets.ask(fleet, scope).all_rows(),
        "placements": [(each.name, each.explain(name)) for each in near[:_ROWS_SHOWN]],
        "more_placements": max(len(near) - _ROWS_SHOWN, 0),
        "decided": decided.fetch(0, _ROWS_SHOWN),
        "more_decided": max(decided.count - _ROWS_SHOWN, 0),
    }
    return render_to_string("decisions/_cluster_panel.html", context, request)


@panel("applicationset")
def chains_of_appset(request: HttpRequest, instance: str, appset: Object) -> str:
    fleet = fleet_of(request)
    checks = examination_of(fleet.instances[instance]).checks(object_name(appset))
    chains = [Chain(fleet, instance, check) for check in checks]
    return render_to_string("decisions/_appset_panel.html", {"chains": chains}, request) if chains else ""
