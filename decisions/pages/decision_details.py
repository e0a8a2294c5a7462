"""The pages of a Placement and of a cluster set. Hidden and missing ones are both a 404."""

from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from decisions import ocm
from decisions.doctor.examination import Examination
from decisions.lists.cluster_sets import cluster_set_rows
from decisions.lists.decisions import appsets_in_scope
from decisions.ocm import wording
from decisions.ocm.engine import Scheduling
from decisions.pages.decision_answers import PlacementAnswer
from decisions.service.visible_hubs import hub_caveats, visible_hubs
from inventory.argocd.finding import Subject
from inventory.findings.collection import finding_rows
from inventory.formats.yaml_writer import as_yaml
from inventory.kube.objects import GroupKind, Object, ObjectName, list_at, object_name
from inventory.pages.addresses import api_url
from inventory.query.filters import Criteria, InstanceFilters
from inventory.query.fleet import Fleet
from inventory.requests import fleet_of

_CLUSTERS_ON_A_PAGE = 50


class PlacementUse(NamedTuple):
    """A Placement that chooses from a set, or names it."""

    name: ObjectName
    is_bound: bool
    selected: int


def _scope(instance: str) -> Criteria:
    return InstanceFilters.criteria({"instance": [instance]})


def _find(fleet: Fleet, instance: str, kind: GroupKind, name: ObjectName) -> tuple[Examination, Object]:
    examination = dict(visible_hubs(fleet, _scope(instance))).get(instance) if instance in fleet.instances else None
    found = examination.snapshot.get(kind, *name) if examination else None
    if examination is None or found is None:
        raise Http404
    return examination, found


def _shared_context(request: HttpRequest, instance: str, obj: Object, clusters: list[str]) -> dict[str, Any]:
    fleet, subject = fleet_of(request), str(Subject(obj["kind"], *object_name(obj)))
    rows = (row for row in finding_rows(fleet) if row["instance"] == instance)
    return {
        "instance": instance,
        "name": object_name(obj),
        "warnings": hub_caveats(fleet, _scope(instance), ocm.PLACEMENT, ocm.CLUSTER_SET_BINDING),
        "findings": [row for row in rows if subject in (row["object"], *row["also_about"])],
        "conditions": list_at(obj, "status", "conditions"),
        "spec": as_yaml(obj.get("spec", {})),
        "clusters": Paginator(clusters, _CLUSTERS_ON_A_PAGE).get_page(request.GET.get("page")),
    }


def _readers(fleet: Fleet, instance: str, placements: set[ObjectName]) -> list[ObjectName]:
    """The ApplicationSets that read the decisions of these Placements, of those that the viewer may get."""
    appsets = appsets_in_scope(fleet, _scope(instance))
    return [each.name for each in appsets if any(placements.intersection(check.placements) for check in each.checks)]


@require_safe
def placement_page(request: HttpRequest, instance: str, namespace: str, name: str) -> HttpResponse:
    fleet, own = fleet_of(request), ObjectName(namespace, name)
    examination, placement = _find(fleet, instance, ocm.PLACEMENT, own)
    scheduling, hub = examination.schedulings[own], examination.hub
    is_known = not hub.missing_input(own) and not hub.left_out & {ocm.CLUSTER_SET, ocm.CLUSTER_SET_BINDING}
    clusters = [*sorted(scheduling.real), *sorted(scheduling.candidates - scheduling.real)]
    context = _shared_context(request, instance, placement, clusters)
    context |= {
        "api": api_url("placements/", {"instance": [instance], "namespace": [namespace], "name": [name]}),
        "scheduling": scheduling,
        "bound": hub.eligible_sets(placement),
        "unbound": hub.unbound_sets(placement),
        "bindings_are_known": is_known,
        "predicates": wording.predicates(placement),
        "tolerations": map(wording.toleration, scheduling.tolerations),
        "decisions": [object_name(each).name for each in hub.real.objects.get(own, [])],
        "readers": _readers(fleet, instance, {own}),
        "answers": [PlacementAnswer.of(scheduling, each) for each in context["clusters"]],
    }
    return render(request, "decisions/placement.html", context)


def _use_of(scheduling: Scheduling, cluster_set: str, members: list[str]) -> PlacementUse | None:
    is_bound = cluster_set in scheduling.hub.eligible_sets(scheduling.placement)
    if not is_bound and cluster_set not in list_at(scheduling.placement, "spec", "clusterSets"):
        return None
    return PlacementUse(scheduling.name, is_bound, len(scheduling.real.intersection(members)))


@require_safe
def cluster_set_page(request: HttpRequest, instance: str, name: str) -> HttpResponse:
    fleet = fleet_of(request)
    examination, cluster_set = _find(fleet, instance, ocm.CLUSTER_SET, ObjectName("", name))
    row = next(each for each in cluster_set_rows(instance, examination) if each["name"] == name)
    uses = [use for each in examination.schedulings.values() if (use := _use_of(each, name, row["clusters"]))]
    context = _shared_context(request, instance, cluster_set, row["clusters"])
    context |= {
        "api": api_url("clustersets/", {"instance": [instance], "name": [name]}),
        "row": row,
        "membership": wording.membership(cluster_set),
        "bindings_are_known": ocm.CLUSTER_SET_BINDING
        not in {*examination.hub.left_out, *examination.snapshot.unreadable},
        "uses": uses,
        "readers": _readers(fleet, instance, {each.name for each in uses}),
        "members": [
            (each, wording.why_member(cluster_set, examination.hub.clusters[each])) for each in context["clusters"]
        ],
    }
    return render(request, "decisions/clusterset.html", context)
