"""The page "What can I see, and why?"."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from inventory.pages.listpage import ListPage, tidy_redirect
from inventory.query.rights import RESOURCES, access_rights


@require_safe
def access_page(request: HttpRequest) -> HttpResponse:
    if tidied := tidy_redirect(request):
        return tidied
    page = ListPage(request, access_rights)
    is_answered = any(row["checks"] for row in page.rows)
    return page.render(request, "access.html", resources=RESOURCES, is_answered=is_answered)
