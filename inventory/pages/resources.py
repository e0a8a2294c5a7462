"""The Resources page: facets beside a table, grouped bars or a heat map."""

import math
from collections import Counter
from typing import Any

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from inventory.index.memory import large_query_lock
from inventory.lists import counts, resources
from inventory.pages.addresses import with_query
from inventory.pages.drilldown import DrillDown, Value, dimension_choices, dimensions_in
from inventory.pages.history import traces_in_history
from inventory.pages.listpage import ListPage, tidy_address
from inventory.query.answer import Row
from inventory.query.caveats import HEALTH_NOT_REPORTED, caveats
from inventory.query.facets import facets
from inventory.query.filters import NEGATION, BadQuery
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import RESOURCE_FILTERS, FleetFilters
from inventory.query.grouping import group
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
_HEAT_ROWS, _HEAT_COLUMNS, _HEAT_LEVELS = 40, 30, 6
_NOT_FILTERS = ("view", "by", "ordering", "limit", "offset")


def _bars(fleet: Fleet, page: ListPage, by: list[str]) -> list[Row]:
    drill, bars = DrillDown(fleet, page.filters), []
    selection = Selection(fleet, FleetFilters.criteria(page.filters)).grouped_by(by)
    # Groups count the apps that have resources. Without a filter on resources, the list of apps has the others too.
    lists_empty_apps = RESOURCE_FILTERS.isdisjoint([*by, *selection.criteria.names()]) and bool(
        (selection.in_scope & (fleet.frame.sizes == 0)).any()
    )
    for row in page.rows:
        values = [drill.value(row, name) for name in by]
        links = {
            "url": drill.resources_url(*values),
            "apps_url": drill.apps_url(*values, only_with_resources=lists_empty_apps),
        }
        bars.append({"values": values, "resources": row["resources"], "apps": row["apps"], **links})
    return bars


def _heat_map(fleet: Fleet, page: ListPage, by: list[str]) -> dict[str, Any]:
    """Builds the heat map from the largest rows and columns. Totals include what is not shown."""
    selection = Selection(fleet, FleetFilters.criteria(page.filters))
    cells, drill = group(selection, by), DrillDown(fleet, page.filters)
    axes, inside, sizes = [], np.ones(len(cells.totals["resources"]), bool), []
    for name, most in zip(by, (_HEAT_ROWS, _HEAT_COLUMNS), strict=True):
        totals = group(selection, [name])
        largest = np.argsort(-totals.totals["resources"], kind="stable")[:most]
        rows = totals.rows(largest)
        axes.append({drill.value(row, name): row["resources"] for row in rows})
        sizes.append(len(totals.totals["resources"]))
        inside &= cells.dimensions()[name].among(row[name] for row in rows)
    found = Counter(
        {tuple(drill.value(row, name) for name in by): row["resources"] for row in cells.rows(np.flatnonzero(inside))}
    )
    peak = math.log1p(max((found[down, across] for down in axes[0] for across in axes[1]), default=1) or 1)

    def cell(down: Value, across: Value) -> Row:
        count = found[down, across]
        level = math.ceil(math.log1p(count) / peak * _HEAT_LEVELS)
        return {"count": count, "level": level, "url": count and drill.resources_url(down, across), "across": across}

    return {
        "columns": [{"value": each, "url": drill.resources_url(each)} for each in axes[1]],
        "rows": [
            {
                "value": down,
                "total": total,
                "url": drill.resources_url(down),
                "cells": [cell(down, each) for each in axes[1]],
            }
            for down, total in axes[0].items()
        ],
        "all_rows": sizes[0],
        "all_columns": sizes[1],
    }


@require_safe
@tidy_address
def resource_list(request: HttpRequest) -> HttpResponse:
    fleet, params = fleet_of(request), params_of(request)
    by = dimensions_in(params)
    view = params.get("view", ["grouped" if by else "table"])[-1]
    context: dict[str, Any] = {"view": view if view in _DEFAULT_BY else "table"}
    if view not in _DEFAULT_BY:
        page = ListPage(request, resources.resources, page_only=["view", "by"])
    else:
        by = by or _DEFAULT_BY[view]
        if view == "heatmap" and len(by) == 1:
            by.append("kind" if by == ["cluster"] else "cluster")
        page = ListPage(request, counts.resource_counts, {"by": [",".join(by)]}, page_only=["view"])
        context |= {"by": by, "dimensions": dimension_choices(fleet, by)}
        if page.count and view == "heatmap":
            with large_query_lock(int(fleet.frame.sizes.sum())):
                context["heat"] = _heat_map(fleet, page, by)
        elif page.rows:
            context |= {"bars": _bars(fleet, page, by), "peak": max(row["resources"] for row in page.rows)}
    context |= traces_in_history(request, page, page.filters)
    context["views"] = [
        (name, title, page.url(view=None if name == "table" else name, by=None, ordering=None))
        for name, title in (("table", "Table"), ("grouped", "Grouped"), ("heatmap", "Heat map"))
    ]
    context["facets_url"] = with_query(reverse("resource-facets"), page.params)
    return page.render(request, "resources/list.html", **context)


@require_safe
def resource_facets(request: HttpRequest) -> HttpResponse:
    """Renders the facets. The page loads them separately, so that the table appears first."""
    params = {name: values for name, values in params_of(request).items() if name != "offset"}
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
