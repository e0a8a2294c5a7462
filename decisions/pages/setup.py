"""The Setup page."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from decisions.lists.setup import setup
from inventory.pages.listpage import list_page


@require_safe
def setup_page(request: HttpRequest) -> HttpResponse:
    return list_page(request, setup, "setup.html")
