"""History: resources that came and went, and the timeline of incidents."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_safe

from inventory.lists.history import history as history_question
from inventory.lists.timeline import timeline as timeline_question
from inventory.pages.addresses import with_query
from inventory.pages.listpage import ListPage, list_page, tidy_address
from inventory.query.filters import Params
from inventory.requests import fleet_of, is_fragment, params_of


def traces_in_history(request: HttpRequest, page: ListPage, filters: Params) -> dict[str, Any]:
    """Looks in history when a page has no results. Returns the count of past matches and a link to them."""
    if page.count or page.error or not filters:
        return {}
    past = history_question.answer(fleet_of(request), history_question.filters.criteria(filters)).count
    return {"past": past, "past_url": with_query(reverse("history"), filters)}


def _tabs(request: HttpRequest, current: str) -> list[tuple[str, str, bool]]:
    """The other tab keeps the filters that both take."""
    params = params_of(request)
    shared = {
        name: params[name] for name in params if name in timeline_question.filters.base_filters and name != "ordering"
    }
    return [
        (title, with_query(reverse(route), params if route == current else shared), route == current)
        for title, route in (("Resources", "history"), ("Timeline", "timeline"))
    ]


@require_safe
def history(request: HttpRequest) -> HttpResponse:
    context = {"tabs": _tabs(request, "history"), "days": settings.ARGOVIEW_HISTORY_DAYS}
    return list_page(request, history_question, "history/list.html", **context)


@require_safe
@tidy_address
def timeline(request: HttpRequest) -> HttpResponse:
    is_part = is_fragment(request)
    page = ListPage(request, timeline_question, limit=5 if is_part else 25)
    template = "history/_recent.html" if is_part else "history/timeline.html"
    return page.render(request, template, tabs=_tabs(request, "timeline"), days=settings.ARGOVIEW_HISTORY_DAYS)
