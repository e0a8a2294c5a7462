"""The Preview page: an editor for a manifest, with its preview or what-if beside it."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from decisions.pages.results import REFUSALS, HtmxRequest, as_sentence, plan_context
from decisions.pages.starting_points import EXAMPLES, starting_point
from decisions.plan.inputs.manifest import Manifest
from decisions.plan.model import Change
from decisions.service.preview import answer
from inventory.formats.documents import InputError
from inventory.query.errors import BadQuery
from inventory.query.filters import Filters, Option, boolean, one_of
from inventory.query.fleet import Fleet
from inventory.requests import fleet_of, heavy, params_of


class _PreviewFilters(Filters):
    instance = Option("The Argo CD instance.")
    ask = Option("The mode.", one_of("preview", "whatif"))
    example = Option("The example to start from.")
    appset = Option("The stored ApplicationSet to start from.")
    project = Option("The stored AppProject to start from.")
    suggested = Option("Start from the tightest AppProject instead.", boolean)


def _answer(fleet: Fleet, instance: str, manifest: str, mode: str) -> dict[str, Any]:
    if mode != "whatif":
        question = f"Preview against `{instance}`" if instance else "Preview with no instance"
    elif instance:
        question = f"What if I apply it to `{instance}`?"
    else:
        raise BadQuery("a what-if needs an instance; choose one above the editor")
    change = Change("whatif" if mode == "whatif" else "preview", Manifest.read(manifest))
    return plan_context(answer(fleet, instance, change)) | {"question": question}


@heavy()
@require_http_methods(["GET", "HEAD", "POST"])
def preview_page(request: HtmxRequest) -> HttpResponse:
    fleet, given = fleet_of(request), request.POST if request.method == "POST" else request.GET
    form = {"instance": given.get("instance", ""), "manifest": request.POST.get("manifest", ""), "mode": "preview"}
    context: dict[str, Any] = {"instances": list(fleet.instances), "examples": EXAMPLES}
    try:
        if request.method == "POST":
            form["mode"] = "whatif" if given.get("ask") == "whatif" else "preview"
        else:
            criteria = _PreviewFilters.criteria(params_of(request))
            start = context["start"] = starting_point(fleet, criteria)
            form |= {"manifest": start.text, "mode": criteria.one("ask", start.mode)}
        context |= _answer(fleet, **form)
    except REFUSALS as refusal:
        context["refusal"] = as_sentence(str(refusal))
        if isinstance(refusal, InputError) and refusal.line:
            context["refusal"] = as_sentence(f"line {refusal.line}: {refusal.cause}")
            context["markers"] = [{"line": refusal.line, "severity": "error", "message": refusal.cause}]
    return render(request, "preview/_result.html" if request.htmx else "preview/editor.html", context | form)
