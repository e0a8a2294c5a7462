"""The Preview page: an editor for a manifest, with its preview or what-if beside it."""

from importlib.resources import files
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from decisions.impact.manifest import Manifest
from decisions.impact.preview import Preview
from decisions.impact.whatif import WhatIf
from decisions.languages.templates.go.encoding import to_yaml
from decisions.pages.results import REFUSALS, HtmxRequest, reply_context
from decisions.service.preview import PreviewService, preview_for
from inventory.formats.documents import InputError
from inventory.query.filters import BadQuery
from inventory.requests import fleet_of

EXAMPLES = {
    "replicas": "Replicas per environment",
    "nested-values": "A nested value that fails",
    "clusters": "Clusters by label",
    "matrix": "Matrix with a templatePatch",
    "placement": "An OCM Placement",
}


def _starting_text(request: HttpRequest, instance: str) -> str:
    if written := request.GET.get("appset"):
        appset = PreviewService(fleet_of(request), instance).appset(written)
        metadata = {key: value for key, value in appset["metadata"].items() if key != "ownerReferences"}
        head = {"apiVersion": appset["apiVersion"], "kind": appset["kind"], "metadata": metadata}
        return to_yaml(head | {"spec": appset["spec"]}) + "\n"
    example = request.GET.get("example", "replicas")
    if example not in EXAMPLES:
        raise Http404
    return (files(__package__) / "examples" / f"{example}.yaml").read_text()


@require_http_methods(["GET", "HEAD", "POST"])
def preview_page(request: HtmxRequest) -> HttpResponse:
    fleet, is_sent = fleet_of(request), request.method == "POST"
    instance, text = (request.POST if is_sent else request.GET).get("instance", ""), request.POST.get("manifest", "")
    context: dict[str, Any] = {"instance": instance, "instances": list(fleet.instances), "examples": EXAMPLES}
    try:
        text = text if is_sent else _starting_text(request, instance)
        manifest = Manifest.read(text)
        if request.POST.get("ask") != "whatif":
            result: Preview | WhatIf = preview_for(fleet, instance, manifest)
        elif instance:
            result = PreviewService(fleet, instance).what_if(manifest, [])
        else:
            raise BadQuery("a what-if needs an instance; choose one above")
        context |= reply_context(result.reply(instance)) | {"markers": result.report.markers}
    except REFUSALS as refusal:
        context["refusal"] = str(refusal)
        if isinstance(refusal, InputError) and refusal.line:
            context["markers"] = [{"line": refusal.line, "severity": "error", "message": refusal.cause}]
    template = "preview/_result.html" if request.htmx else "preview/editor.html"
    return render(request, template, context | {"manifest": text})
