"""The plain list pages, the search, and the parts that pages fetch later."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from inventory.findings.collection import finding_rows
from inventory.findings.deprecated import DEPRECATED_API
from inventory.lists import applicationsets, clusters, instances, projects
from inventory.lists.findings import findings
from inventory.lists.search import search
from inventory.pages.addresses import filtered
from inventory.pages.history import traces_in_history
from inventory.pages.listpage import ListPage, list_page, tidy_address
from inventory.query.answer import Row
from inventory.requests import fleet_of, is_fragment


@require_safe
@tidy_address
def cluster_list(request: HttpRequest) -> HttpResponse:
    page = ListPage(request, clusters.clusters)
    missing = request.GET.get("missing", "").lower() in ("true", "1")
    tabs = [("Have a match", page.url(missing=None), not missing), ("Have none", page.url(missing="true"), missing)]
    return page.render(request, "clusters/list.html", tabs=tabs)


@require_safe
def project_list(request: HttpRequest) -> HttpResponse:
    return list_page(request, projects.projects, "projects/list.html")


@require_safe
def application_set_list(request: HttpRequest) -> HttpResponse:
    return list_page(request, applicationsets.application_sets, "applicationsets/list.html")


@require_safe
def instance_list(request: HttpRequest) -> HttpResponse:
    return list_page(request, instances.instances, "instances.html")


@require_safe
@tidy_address
def finding_list(request: HttpRequest) -> HttpResponse:
    page = ListPage(request, findings, limit=50)
    if is_fragment(request):
        return page.render(request, "findings/_panel.html")
    rows = finding_rows(fleet_of(request))
    codes = Counter((row["severity"], row["code"]) for row in rows)
    releases = sorted({row["removed_in"] for row in rows} - {""}, key=lambda each: list(map(int, each.split("."))))
    return page.render(
        request,
        "findings/list.html",
        codes=[(severity, code, count, page.url(code=code)) for (severity, code), count in codes.items()],
        releases=[(each, page.url(kubernetes=each, code=DEPRECATED_API)) for each in releases],
    )


def _search_result_url(row: Row) -> str:
    result_type, name = row["type"], row["name"]
    if result_type in ("application", "applicationset"):
        return reverse(result_type, args=[row["instance"], row["namespace"], name])
    if result_type in ("cluster", "project"):
        return reverse(result_type, args=[row["instance"], name])
    return (
        filtered("applications", image=name)
        if result_type == "image"
        else filtered("resources", **{"name" if result_type == "resource" else result_type: name})
    )


@require_safe
def search_results(request: HttpRequest) -> HttpResponse:
    """Renders search suggestions or results. A search with exactly one exact match redirects to it."""
    text, page = request.GET.get("q", "").strip(), ListPage(request, search)
    found = [row | {"url": _search_result_url(row)} for row in page.rows]
    context = {"found": found, "text": text, "all_url": filtered("resources", q=text)}
    if is_fragment(request):
        return render(request, "search/_suggestions.html", context)
    exact = [row for row in found if row["name"].lower() == text.lower()]
    if len(exact) == 1:
        return redirect(exact[0]["url"])
    traces = (traces_in_history(request, page, {name: [text]}) for name in ("kind", "app", "cluster", "q") if text)
    return page.render(
        request, "search/results.html", **context, **next((each for each in traces if each.get("past")), {})
    )


@require_safe
def freshness(request: HttpRequest) -> HttpResponse:
    """Renders the instances' states and the notice of new data. Every open page polls it."""
    return render(request, "parts/freshness.html", {"seen": request.GET.get("seen", "")})
