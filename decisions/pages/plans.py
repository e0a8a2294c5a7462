"""The Plan pages: a form with the latest plans, and one plan with its progress or its result."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.html import format_html_join
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRefresh

from decisions.base.errors import Unknown
from decisions.pages.results import REFUSALS, HtmxRequest, as_sentence, plan_context
from decisions.plan.present import present
from decisions.service.plan_runs import (
    branches_of,
    movement_since,
    plannable_urls,
    reply_for,
    request_plan,
    stored_diffs,
    visible_run,
    visible_runs,
)
from inventory.formats.documents import InputError
from inventory.requests import fleet_of, heavy

_RUNS_SHOWN, _BRANCHES_OFFERED = 30, 2000


@require_http_methods(["GET", "HEAD", "POST"])
def plan_list(request: HttpRequest) -> HttpResponse:
    fleet, given = fleet_of(request), request.POST if request.method == "POST" else request.GET
    url, revision = given.get("url", ""), given.get("revision", "").strip()
    context: dict[str, Any] = {"url": url, "revision": revision}
    try:
        context |= {"urls": plannable_urls(fleet), "runs": list(visible_runs(fleet)[:_RUNS_SHOWN])}
        if request.method == "POST":
            return redirect("plan", request_plan(fleet, url, revision).pk)
    except REFUSALS as refusal:
        context["refusal"] = as_sentence(str(refusal))
    return render(request, "plan/list.html", context)


@heavy(lambda request: request.headers.get("HX-Request") != "true")  # htmx asks only for its progress
@require_safe
def plan_page(request: HtmxRequest, run_id: UUID) -> HttpResponse:
    fleet = fleet_of(request)
    try:
        run = visible_run(fleet, run_id)
    except (InputError, Http404) as refusal:
        status = 404 if isinstance(refusal, Http404) else 200
        return render(request, "plan/list.html", {"refusal": as_sentence(str(refusal))}, status=status)
    # A step names an instance, which the viewer may know nothing of.
    context: dict[str, Any] = {"run": run, "shows_step": all(map(fleet.sees_everything, fleet.instances))}
    context["uses_celery"] = bool(settings.REDIS_URL)
    if request.htmx:
        return HttpResponseClientRefresh() if run.is_finished else render(request, "plan/_progress.html", context)
    if reply := reply_for(fleet, run):
        context |= plan_context(reply, diffs=stored_diffs(run))
    return render(request, "plan/detail.html", context)


@heavy()
@require_safe
def plan_outcome(request: HttpRequest, run_id: UUID) -> HttpResponse:
    """The list asks for each plan's first line in turn, since that depends on what the viewer may see."""
    fleet = fleet_of(request)
    run = visible_run(fleet, run_id)
    reply = reply_for(fleet, run)
    return render(request, "plan/_outcome.html", {"plan": reply and present(reply, stored_diffs(run))})


@require_safe
def plan_movement(request: HttpRequest, run_id: UUID) -> HttpResponse:
    fleet = fleet_of(request)
    run = visible_run(fleet, run_id)
    return render(request, "plan/_movement.html", {"movement": run.commit and movement_since(fleet, run)})


@require_safe
def branch_options(request: HttpRequest) -> HttpResponse:
    try:
        branches = sorted(branches_of(fleet_of(request), request.GET.get("url", "")))
    except (Unknown, InputError):  # asking for a plan then gives the cause
        branches = []
    return HttpResponse(format_html_join("", '<option value="{}">', ([each] for each in branches[:_BRANCHES_OFFERED])))
