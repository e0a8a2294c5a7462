"""Deploys, the apps that need attention, and both on an Application's page."""

from typing import get_args

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from inventory.argocd.problems import ProblemName
from inventory.index.table import Entry
from inventory.lists import deploys, stuck
from inventory.pages.listpage import ListPage, tidy_address
from inventory.pages.panels import panel
from inventory.query.filters import Params
from inventory.query.fleet import Fleet
from inventory.requests import fleet_of, is_fragment

_PERIODS = (("Last hour", "1h"), ("Day", "1d"), ("Week", "7d"), ("All", ""))
_ON_APP_PAGE = 10
_IN_AN_ENTRY = 25


@require_safe
@tidy_address
def deploy_list(request: HttpRequest) -> HttpResponse:
    """Lists one entry for each commit or, with `view=each`, each deploy. An entry that is opened fetches its own."""
    if is_fragment(request):
        page = ListPage(request, deploys.deploys, page_only=["view"], limit=_IN_AN_ENTRY)
        return page.render(request, "deploys/_entry.html")
    is_each = request.GET.get("view") == "each"
    page = ListPage(request, deploys.deploys if is_each else deploys.revisions, page_only=["view"], limit=50)
    since = request.GET.get("since", "")
    return page.render(
        request,
        "deploys/list.html",
        is_each=is_each,
        entries=[]
        if is_each
        else [(row, page.url(view="each", change=row["change"], ordering=None)) for row in page.rows],
        views=[
            ("By revision", page.url(view=None, ordering=None), not is_each),
            ("Each deploy", page.url(view="each", ordering=None), is_each),
        ],
        periods=[(title, page.url(since=age), age == since) for title, age in _PERIODS],
        days=settings.ARGOVIEW_HISTORY_DAYS,
    )


def problem_counts(fleet: Fleet, params: Params) -> list[tuple[str, int]]:
    """Counts the matching apps that have each problem, where any do."""
    criteria = stuck.StuckFilters.criteria(params).without(["problem"])
    counts = stuck.count_by_problem(fleet, criteria)
    return [(name, counts[name]) for name in get_args(ProblemName) if counts[name]]


@require_safe
@tidy_address
def stuck_list(request: HttpRequest) -> HttpResponse:
    page, chosen = ListPage(request, stuck.stuck), request.GET.getlist("problem")
    counts = [] if page.error else problem_counts(fleet_of(request), page.asked)
    problems = [(name, count, page.url(problem=name), [name] == chosen) for name, count in counts]
    return page.render(request, "deploys/stuck.html", problems=problems, all_url=page.url(problem=None), chosen=chosen)


@panel("application")
def recent_deploys(request: HttpRequest, instance: str, app: Entry) -> str:
    scope = {"instance": instance, "app": f"{app.namespace}/{app.name}"}
    answer = deploys.deploys.ask(fleet_of(request), {name: [value] for name, value in scope.items()})
    context = {"rows": answer.fetch(0, _ON_APP_PAGE), "count": answer.count, "days": settings.ARGOVIEW_HISTORY_DAYS}
    is_unknown = fleet_of(request).instances[instance].state != "ok"
    return render_to_string("deploys/_panel.html", context | scope | {"is_unknown": is_unknown}, request)
