"""The page "What can I see, and why?"."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from inventory.argocd.rbac import READ_RESOURCES
from inventory.lists.access import access_rights
from inventory.pages.listpage import ListPage, tidy_address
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
    page = ListPage(request, access_rights)
    for row in page.rows:
        row["visible"] = [(route, counted(row[route], noun)) for route, noun in _NOUNS.items()]
    return page.render(
        request,
        "auth/access.html",
        resources=READ_RESOURCES,
        is_answered=any(row["checks"] for row in page.rows),
        is_own=not page.params.keys() & {"user", "group"},
    )
