"""The plain list pages, and the parts that pages fetch later."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inventory.findings.deprecated import DEPRECATED_API
from inventory.formats.tables import Row
from inventory.lists import applicationsets, clusters, instances, projects
from inventory.lists.findings import findings, release
from inventory.pages.listpage import ListPage, list_page, tidy_address
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Criteria, filter_name
from inventory.requests import fleet_of, is_fragment
from inventory.warnings import INSTANCE_NOT_OK

_OUTAGES_SHOWN = 4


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

    def rows_without(*names: str) -> list[Row]:
        """As a facet does, each side list counts under the other filters."""
        others = {key: values for key, values in page.filters.items() if filter_name(key) not in names}
        return [] if page.error else list(findings.ask(fleet_of(request), others).all_rows())

    def release_url(release: str) -> str:
        is_chosen = release in page.filters.get("kubernetes", [])
        return page.url(kubernetes=None, code=None) if is_chosen else page.url(kubernetes=release, code=DEPRECATED_API)

    codes = Counter((row["severity"], row["code"]) for row in rows_without("code"))
    removals = {row["removed_in"] for row in rows_without("code", "kubernetes")} - {""}
    releases = sorted(removals, key=release)
    return page.render(
        request,
        "findings/list.html",
        rows=[(row, page.url(code=row["code"])) for row in page.rows],
        codes=[(severity, code, count, page.toggled("code", code)) for (severity, code), count in codes.items()],
        releases=[(each, release_url(each)) for each in releases],
    )


@require_safe
def freshness(request: HttpRequest) -> HttpResponse:
    """Renders the instances' states and the notice of new data. Every open page polls it."""
    context = {"seen": request.GET.get("seen", ""), "seen_states": request.GET.get("states", "")}
    outages = [each for each in instance_caveats(fleet_of(request), Criteria()) if each["code"] == INSTANCE_NOT_OK.code]
    return render(request, "parts/freshness.html", context | {"outages": outages[:_OUTAGES_SHOWN]})
