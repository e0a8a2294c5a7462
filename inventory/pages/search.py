"""The search: its suggestions, and its page."""

from collections import Counter

import re2
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from inventory.formats.tables import Row
from inventory.lists.search import RESULTS_PER_TYPE, search
from inventory.pages.addresses import filtered, with_query
from inventory.pages.history import traces_in_history
from inventory.pages.listpage import ListPage
from inventory.query.fleet import Fleet
from inventory.requests import fleet_of, is_fragment

# For each type of result: what its list is called, the list's page, and its filter on names.
_LISTS = {
    "application": ("Applications", "applications", "app_q"),
    "cluster": ("clusters", "clusters", "cluster_q"),
    "applicationset": ("ApplicationSets", "applicationsets", "name"),
    "project": ("projects", "projects", "project"),
    "kind": ("kinds", "resources", "kind"),
    "namespace": ("namespaces", "resources", "namespace"),
    "image": ("images", "applications", "image"),
}
_GROUPED = ("kind", "namespace", "image")  # these have no list of their own


def _url_of(fleet: Fleet, row: Row) -> str:
    result_type, name = row["type"], row["name"]
    if result_type in ("application", "applicationset"):
        return reverse(result_type, args=[row["instance"], row["namespace"], name])
    if result_type in ("cluster", "project"):
        has_namesake = result_type == "cluster" and len(fleet.places_by_name[row["instance"], name]) > 1
        which = {"server": [row["server"]]} if has_namesake else {}
        return with_query(reverse(result_type, args=[row["instance"], name]), which)
    if result_type == "image":
        return filtered("applications", image=name)
    return filtered("resources", **{"name" if result_type == "resource" else result_type: name})


def _whole_lists(rows: list[Row], text: str) -> list[tuple[str, str]]:
    """Links to all of each type that may have more matches than are shown, and to all resources."""
    counts, lists = Counter(row["type"] for row in rows), []
    for result_type, (title, page, name) in _LISTS.items():
        if counts[result_type] >= RESULTS_PER_TYPE:
            params = {name: [text]} if name.endswith("_q") else {f"{name}__regex": [f"(?i){re2.escape(text)}"]}
            lists.append((title, with_query(reverse(page), params | {"by": [name] if name in _GROUPED else []})))
    return [*lists, ("resources", filtered("resources", q=text))] if text else []


@require_safe
def search_results(request: HttpRequest) -> HttpResponse:
    """Renders search suggestions or results. A search with exactly one exact match redirects to it."""
    text, page = request.GET.get("q", "").strip(), ListPage(request, search)
    found = [row | {"url": _url_of(fleet_of(request), row)} for row in page.rows]
    context = {"found": found, "text": text, "whole_lists": _whole_lists(found, text)}
    if is_fragment(request):
        return render(request, "search/_suggestions.html", context)
    exact = [row for row in found if text.lower().rstrip("/") in (row["name"].lower(), row["server"].lower() or None)]
    if len(exact) == 1:
        return redirect(exact[0]["url"])
    traces = (traces_in_history(request, page, {name: [text]}) for name in ("kind", "app", "cluster", "q") if text)
    return page.render(
        request, "search/results.html", **context, **next((each for each in traces if each.get("past")), {})
    )
