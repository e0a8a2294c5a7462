"""The Drift page, an Application's pending sync, and the page of one deploy."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from decisions.lists.drift import drift, drifted_fields
from decisions.pages.results import plan_context
from decisions.service.diffs import AppDiffs, find_app, find_deploy
from inventory.index.table import Entry
from inventory.pages.listpage import ListPage, tidy_address
from inventory.pages.panels import panel
from inventory.query.errors import BadQuery
from inventory.query.filters import NONE
from inventory.requests import fleet_of, heavy, is_fragment

_CAUSES = {
    "pending": ("Awaits a sync", "busy"),
    "manual": ("Edited by hand", "bad"),
    "controller": ("Rewritten by a controller", "warn"),
    "unknown": ("Not known", "plain"),
}


@require_safe
@tidy_address
def drift_list(request: HttpRequest) -> HttpResponse:
    is_each = request.GET.get("view") == "each"
    page = ListPage(request, drifted_fields if is_each else drift, page_only=["view"])
    each = {"view": "each", "ordering": None}
    return page.render(
        request,
        "drift/list.html",
        is_each=is_each,
        views=[
            ("By field", page.url(view=None, ordering=None), not is_each),
            ("Each resource", page.url(**each), is_each),
        ],
        rows=[
            (
                row,
                *_CAUSES[row["cause"]],
                page.url(**each, **{key: row[key] or NONE for key in ("group", "kind", "field", "cause")}),
            )
            for row in page.rows
        ],
    )


@panel("application")
def pending_sync_panel(request: HttpRequest, instance: str, app: Entry) -> str:
    """The page asks for its content afterwards, so that a slow Argo CD does not hold it up."""
    return render_to_string("drift/_panel.html", {"app": app}, request) if app.status["sync"] == "OutOfSync" else ""


@require_safe
def pending_sync_page(request: HttpRequest, instance: str, namespace: str, name: str) -> HttpResponse:
    fleet = fleet_of(request)
    app = find_app(fleet, f"{namespace}/{name}", instance)
    context = plan_context(AppDiffs(fleet, app).pending()) | {"app": app}
    return render(request, "plan/_plan.html" if is_fragment(request) else "drift/diff.html", context)


@heavy()
@require_safe
def deploy_page(request: HttpRequest, instance: str, namespace: str, name: str, number: int) -> HttpResponse:
    fleet = fleet_of(request)
    app = find_app(fleet, f"{namespace}/{name}", instance)
    try:
        deploy = find_deploy(app, number)
    except BadQuery:
        raise Http404 from None
    sources = [(*source, previous) for source, previous in zip(deploy["sources"], deploy["previous"], strict=True)]
    context = plan_context(AppDiffs(fleet, app).deploy_on_server(deploy))
    return render(request, "drift/diff.html", context | {"app": app, "deploy": deploy, "sources": sources})
