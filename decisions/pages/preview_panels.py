"""The sections that the pages of a cluster and of an ApplicationSet gain."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from decisions.pages.cluster_whatif import what_if_form
from inventory.index.places import Place
from inventory.kube.objects import Object, object_name
from inventory.pages.panels import panel
from inventory.requests import fleet_of


@panel("cluster")
def what_if_panel(request: HttpRequest, instance: str, place: Place) -> str:
    fleet = fleet_of(request)
    if not fleet.access[instance].sees_all_clusters:
        return ""
    form = what_if_form(fleet, instance, place.name, place.server)
    has_objects = form["objects"].secrets or form["objects"].managed
    return render_to_string("preview/_what_if_panel.html", form, request) if has_objects else ""


@panel("cluster")
def why_here_panel(request: HttpRequest, instance: str, place: Place) -> str:
    if not place.secrets or all(at != instance for at, _ in fleet_of(request).appsets()):
        return ""
    context = {"instance": instance, "cluster": place.server}
    return render_to_string("preview/_why_panel.html", context, request)


@panel("applicationset")
def why_there_panel(request: HttpRequest, instance: str, appset: Object) -> str:
    context = {"instance": instance, "appset": str(object_name(appset))}
    return render_to_string("preview/_why_panel.html", context, request)
