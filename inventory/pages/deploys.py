"""Deploys, the apps that need attention, and both on an Application's page."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from inventory.index.table import Entry
from inventory.lists import deploys, stuck
from inventory.pages.listpage import ListPage, tidy_address
from inventory.pages.panels import panel
from inventory.query.stuck_selection import PROBLEMS, StuckFilters, StuckSelection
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


def problem_counts(found: StuckSelection) -> list[tuple[str, int]]:
    """Counts the matching apps that have each problem, where any do."""
    counts = found.count_by_problem()
    return [(name, counts[name]) for name in PROBLEMS if counts[name]]


@require_safe
@tidy_address
def stuck_list(request: HttpRequest) -> HttpResponse:
    """Lists one line for each cause or, with `view=each`, each app."""
    is_each, chosen = request.GET.get("view") == "each" or "cause" in request.GET, request.GET.getlist("problem")
    page = ListPage(request, stuck.stuck if is_each else stuck.causes, page_only=["view"])
    found = None if page.error else StuckSelection(fleet_of(request), StuckFilters.criteria(page.asked))
    return page.render(
        request,
        "deploys/stuck.html",
        is_each=is_each,
        apps=len(found.slots) if found else 0,
        lines=[(row, row.get("apps", 1) > 1 and page.url(cause=row["cause"], ordering=None)) for row in page.rows],
        views=[
            ("By cause", page.url(view=None, cause=None, ordering=None), not is_each),
            ("Each app", page.url(view="each", ordering=None), is_each),
        ],
        problems=[
            (name, count, page.url(problem=name, cause=None), [name] == chosen)
            for name, count in (problem_counts(found) if found else [])
        ],
        all_url=page.url(problem=None, cause=None),
        chosen=chosen,
    )


@panel("application")
def recent_deploys(request: HttpRequest, instance: str, app: Entry) -> str:
    scope = {"instance": instance, "app": f"{app.namespace}/{app.name}"}
    answer = deploys.deploys.ask(fleet_of(request), {name: [value] for name, value in scope.items()})
    context = {"rows": answer.fetch(0, _ON_APP_PAGE), "count": answer.count, "days": settings.ARGOVIEW_HISTORY_DAYS}
    is_unknown = fleet_of(request).instances[instance].state != "ok"
    return render_to_string("deploys/_panel.html", context | scope | {"is_unknown": is_unknown}, request)
