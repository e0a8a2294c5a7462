"""The Plan pages: a form with the latest plans, and one plan with its progress or its result."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRefresh

from decisions.pages.results import REFUSALS, HtmxRequest, as_sentence, plan_context
from decisions.service.plan_runs import plannable_urls, reply_for, request_plan, stored_diffs, visible_run, visible_runs
from inventory.formats.documents import InputError
from inventory.requests import fleet_of, heavy

_RUNS_SHOWN = 30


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
    except InputError as refusal:
        return render(request, "plan/list.html", {"refusal": as_sentence(str(refusal))})
    # A step names an instance, which the viewer may know nothing of.
    context: dict[str, Any] = {"run": run, "shows_step": all(map(fleet.sees_everything, fleet.instances))}
    if request.htmx:
        return HttpResponseClientRefresh() if run.is_finished else render(request, "plan/_progress.html", context)
    if reply := reply_for(fleet, run):
        context |= plan_context(reply, diffs=stored_diffs(run))
    return render(request, "plan/detail.html", context)
