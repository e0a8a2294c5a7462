"""The page "What can I see, and why?"."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inventory.argocd.rbac.policy import READ_RESOURCES
from inventory.lists.access import access_rights
from inventory.lists.search import search
from inventory.pages.listpage import ListPage, tidy_address
from inventory.query.filters import MAX_VALUE_LENGTH
from inventory.requests import fleet_of, is_fragment
from inventory.wording import counted

_NOUNS = {
    "applications": "Application",
    "applicationsets": "ApplicationSet",
    "clusters": "cluster",
    "projects": "project",
}


@require_safe
@tidy_address
def access_page(request: HttpRequest) -> HttpResponse:
    """Its fragment is the objects to pick from, for what has been typed."""
    if is_fragment(request):
        found = search.ask(fleet_of(request), {"q": [request.GET.get("object", "")[:MAX_VALUE_LENGTH]]}).all_rows()
        return render(request, "auth/_objects.html", {"rows": [row for row in found if f"{row['type']}s" in _NOUNS]})
    page = ListPage(request, access_rights)
    for row in page.rows:
        row["visible"] = [(route, counted(row[route], noun)) for route, noun in _NOUNS.items()]
        for check in row["checks"]:
            check["noun"] = _NOUNS.get(check["resource"], "")
    return page.render(
        request,
        "auth/access.html",
        resources=READ_RESOURCES,
        is_answered=any(row["checks"] for row in page.rows),
        is_own=not page.params.keys() & {"user", "group"},
    )
