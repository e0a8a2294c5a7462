"""The Resources page: facets beside a table, grouped bars or a heat map."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from inventory.formats.tables import Row
from inventory.index.memory import large_query_lock
from inventory.lists import counts, resources
from inventory.pages.addresses import with_query
from inventory.pages.drilldown import dimension_choices, dimensions_in
from inventory.pages.groups import grouped_context
from inventory.pages.heat_map import heat_map
from inventory.pages.history import traces_in_history
from inventory.pages.listpage import ListPage, tidy_address
from inventory.query.caveats import HEALTH_NOT_REPORTED, caveats
from inventory.query.errors import BadQuery
from inventory.query.facets import facets
from inventory.query.filters import NEGATION
from inventory.query.fleet_filters import FleetFilters
from inventory.query.selection import Selection
from inventory.requests import fleet_of, params_of

_DEFAULT_BY = {"grouped": ["kind"], "heatmap": ["kind", "cluster"]}
_FACET_TITLES = {
    "kind": "Kind",
    "cluster": "Cluster",
    "app_health": "App health",
    "app_sync": "App sync",
    "project": "Project",
    "appset": "ApplicationSet",
    "namespace": "Namespace",
    "instance": "Instance",
    "health": "Resource health",
    "sync": "Resource sync",
    "group": "API group",
    "hook": "Hook",
    "requires_pruning": "Awaits pruning",
}
_FACET_SHOWN, _FACET_FOLDED = 6, 30
_NOT_FILTERS = ("view", "by", "ordering", "limit", "offset", "column")


@require_safe
@tidy_address
def resource_list(request: HttpRequest) -> HttpResponse:
    fleet, params = fleet_of(request), params_of(request)
    by = dimensions_in(params)
    view = params.get("view", ["grouped" if by else "table"])[-1]
    context: dict[str, Any] = {"view": view if view in _DEFAULT_BY else "table"}
    if view not in _DEFAULT_BY:
        page = ListPage(request, resources.resources, page_only=["view", "by", "column"])
    else:
        by = by or [*_DEFAULT_BY[view]]
        if view == "heatmap" and len(by) == 1:
            by.append("kind" if by == ["cluster"] else "cluster")
        page = ListPage(request, counts.resource_counts, {"by": [",".join(by)]}, page_only=["view", "column"])
        context |= {"by": by, "dimensions": dimension_choices(fleet, by)}
        if page.count and view == "heatmap":
            with large_query_lock(int(fleet.frame.sizes.sum())):
                context["heat"] = heat_map(fleet, page, by)
        elif page.rows:
            context |= grouped_context(fleet, page, by)
    context |= traces_in_history(request, page, page.filters)
    context["views"] = [
        ("Table", page.url(view=None, by=None, ordering=None), view not in _DEFAULT_BY),
        ("Grouped", page.url(view="grouped", by=",".join(by), ordering=None), view == "grouped"),
        ("Heat map", page.url(view="heatmap", by=",".join(by), ordering=None), view == "heatmap"),
    ]
    context["facets_url"] = with_query(reverse("resource-facets"), page.params)
    return page.render(request, "resources/list.html", **context)


@require_safe
def resource_facets(request: HttpRequest) -> HttpResponse:
    """Renders the facets. The page loads them separately, so that the table appears first."""
    params = {name: values for name, values in params_of(request).items() if name not in ("offset", "column")}
    filters = {name: values for name, values in params.items() if name not in _NOT_FILTERS}
    try:
        selection = Selection(fleet_of(request), FleetFilters.criteria(filters))
    except BadQuery:
        return HttpResponse("")
    found, here = facets(selection), reverse("resources")
    hides_health = any(each["code"] == HEALTH_NOT_REPORTED.code for each in caveats(selection, ["health"]))

    def option(name: str, value: str, count: int) -> Row:
        chosen = params.get(name, [])
        others = [each for each in chosen if each.lower() != value.lower()]
        is_on = others != chosen
        toggled = {
            **params,
            name: others if is_on else [*chosen, value],
            name + NEGATION: [each for each in params.get(name + NEGATION, []) if each != value],
        }
        return {"value": value, "count": count, "is_on": is_on, "url": with_query(here, toggled)}

    groups = []
    for name, title in _FACET_TITLES.items():
        chosen = {each.lower() for each in params.get(name, [])}
        values = sorted(found[name], key=lambda each: each["value"].lower() not in chosen)
        options = [option(name, each["value"], each["count"]) for each in values[: _FACET_SHOWN + _FACET_FOLDED]]
        if len(options) > 1 or (options and (chosen or name in ("kind", "cluster"))):
            shown = max(_FACET_SHOWN, len(chosen))
            all_url = with_query(here, {**filters, name: [], "view": ["grouped"], "by": [name]})
            facet = {"title": title, "shown": options[:shown], "folded": options[shown:], "total": len(values)}
            groups.append(facet | {"all_url": all_url, "is_partial": name == "health" and hides_health})
    return render(request, "resources/_facets.html", {"groups": groups})
