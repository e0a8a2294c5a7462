"""The detail pages of an Application, cluster, project or ApplicationSet. Hidden and missing ones are both a 404."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inventory.formats.tables import Row
from inventory.formats.yaml_writer import as_yaml
from inventory.kube.objects import Object, list_at, map_at
from inventory.lists import applications, applicationsets, clusters, counts, projects, resources
from inventory.pages.addresses import api_url, with_query
from inventory.pages.listpage import ListPage, tidy_address
from inventory.pages.panels import render_panels
from inventory.projects.suggestion import SuggestionFilters, suggest_project
from inventory.projects.tightening import patch_command
from inventory.query.answer import Question
from inventory.query.filters import Params
from inventory.query.selection import select
from inventory.query.spelling import Spelling
from inventory.requests import fleet_of, heavy

_KINDS_SHOWN = 8
_APPS_SHOWN = 50


def _only_row(request: HttpRequest, question: Question, params: Params) -> Row:
    rows = question.ask(fleet_of(request), params).fetch(0, 1)
    if not rows:
        raise Http404
    return rows[0]


def _page(
    request: HttpRequest, page_type: str, subject: Any, scope: dict[str, list[str]], **context: Any
) -> HttpResponse:
    """Renders a detail page: counts by kind, the registered panels, the findings, and one list."""
    instance = scope["instance"][0]
    is_app = page_type == "application"
    question, limit = (resources.resources, 100) if is_app else (applications.applications, _APPS_SHOWN)
    page = ListPage(request, question, scope, page_only=["server"], limit=limit, anchor="#list")
    kinds = counts.resource_counts.ask(fleet_of(request), {**scope, "by": ["kind"]})
    return page.render(
        request,
        f"{page_type}s/detail.html",
        instance=instance,
        query=with_query("", scope),
        kinds=kinds.fetch(0, _KINDS_SHOWN),
        all_kinds=kinds.count,
        panels=render_panels(page_type, request, instance, subject),
        **context,
    )


@require_safe
@tidy_address
def application(request: HttpRequest, instance: str, namespace: str, name: str) -> HttpResponse:
    entry = fleet_of(request).app(instance, namespace, name)
    if entry is None:
        raise Http404
    scope = {"instance": [instance], "app": [f"{namespace}/{name}"]}
    row = _only_row(request, applications.applications, scope)
    about = {"instance": [instance], "object": [f"Application/{namespace}/{name}"]}
    context = {"app": row, "api": api_url("applications/", scope), "about": with_query("", about)}
    [problems] = select(fleet_of(request), instance=instance, app=f"{namespace}/{name}").values("problems")
    return _page(request, "application", entry, scope, problems=problems, **context)


@require_safe
@tidy_address
def cluster(request: HttpRequest, instance: str, name: str) -> HttpResponse:
    named = fleet_of(request).places_by_name.get((instance, name), [])
    place = next((each for each in named if each.server == request.GET.get("server", each.server)), None)
    if place is None:
        raise Http404
    spelled = Spelling(fleet_of(request)).cluster(name, place.id)
    scope = {"instance": [instance], "cluster": [spelled]}
    row = _only_row(request, clusters.clusters, scope)
    namesakes = [each for each in named if each is not place]
    return _page(
        request, "cluster", place, scope, cluster=row, place=place, namesakes=namesakes, api=api_url("clusters/", scope)
    )


def _rules(project: Object) -> list[tuple[str, list[Object], str]]:
    """Returns each of a project's kind lists with its title, and the word to show if it is empty."""
    spec = project["spec"]
    all_namespaced = "all" if spec.get("namespaceResourceWhitelist") is None else "none"
    return [
        ("Cluster kinds allowed", list_at(spec, "clusterResourceWhitelist"), "none"),
        ("Cluster kinds denied", list_at(spec, "clusterResourceBlacklist"), "none"),
        ("Namespaced kinds allowed", list_at(spec, "namespaceResourceWhitelist"), all_namespaced),
        ("Namespaced kinds denied", list_at(spec, "namespaceResourceBlacklist"), "none"),
    ]


@require_safe
@tidy_address
def project(request: HttpRequest, instance: str, name: str) -> HttpResponse:
    found = fleet_of(request).project(instance, name)
    if found is None:
        raise Http404
    scope = {"instance": [instance], "project": [name]}
    row = _only_row(request, projects.projects, scope)
    return _page(request, "project", found, scope, project=row, rules=_rules(found), api=api_url("projects/", scope))


@heavy()
@require_safe
def project_suggestion(request: HttpRequest, instance: str, name: str) -> HttpResponse:
    fleet, params = fleet_of(request), {"instance": [instance], "project": [name]}
    context: dict[str, Any] = {"instance": instance, "name": name, "api": api_url("projects/suggestion/", params)}
    try:
        suggested, warnings = suggest_project(fleet, SuggestionFilters.criteria(params))
    except PermissionDenied as refusal:
        return render(request, "projects/suggestion.html", context | {"refusal": str(refusal)}, status=403)
    today = {key: value for key, value in map_at(fleet.project(instance, name), "spec").items() if key != "roles"}
    context |= {"yaml": as_yaml(suggested), "today": as_yaml({"spec": today}), "warnings": warnings}
    context |= {"patch": patch_command(suggested), "is_stored": fleet.project(instance, name) is not None}
    return render(request, "projects/suggestion.html", context)


@require_safe
@tidy_address
def application_set(request: HttpRequest, instance: str, namespace: str, name: str) -> HttpResponse:
    found = fleet_of(request).appset(instance, namespace, name)
    if found is None:
        raise Http404
    own = {"instance": [instance], "namespace": [namespace], "name": [name]}
    return _page(
        request,
        "applicationset",
        found,
        {"instance": [instance], "appset": [f"{namespace}/{name}"]},
        appset=_only_row(request, applicationsets.application_sets, own),
        spec=as_yaml(found["spec"]),
        api=api_url("applicationsets/", own),
        about=with_query("", {"instance": [instance], "object": [f"ApplicationSet/{namespace}/{name}"]}),
    )
