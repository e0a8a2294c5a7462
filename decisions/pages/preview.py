"""The Preview page, the what-if of one cluster, and "why (not) this cluster?"."""

from importlib.resources import files
from typing import Any

import orjson
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from decisions.impact.cluster_changes import ACTIONS, TARGETS, ClusterObjects, cluster_change
from decisions.impact.manifest import Manifest
from decisions.impact.report import Reply
from decisions.impact.summary import app_rows, data_at_stake, used_overrides, value_text, verdict
from decisions.languages.templates.go.encoding import to_yaml
from decisions.service.preview import PreviewService, preview_for
from decisions.service.stored_state import snapshot_of
from inventory.formats.documents import InputError
from inventory.kube.objects import Object, object_name
from inventory.pages.addresses import api_url, with_query
from inventory.query.filters import BadQuery, Filters, Option, one_of
from inventory.query.paging import Paging
from inventory.requests import fleet_of, params_of

EXAMPLES = {
    "replicas": "Replicas per environment",
    "nested-values": "A nested value that fails",
    "clusters": "Clusters by label",
    "matrix": "Matrix with a templatePatch",
    "placement": "An OCM Placement",
}
_ROWS_SHOWN = 200
_EXPLAINED_AT_ONCE = 10
_REFUSALS = (BadQuery, InputError, PermissionDenied)


def _wants_part(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def _shown(reply: Reply) -> dict[str, Any]:
    """A reply as the result's template takes it. Long lists are cut; the API has them whole."""
    key = "applications" if reply.get("applications") else "if_fixed"
    applications = reply.get(key, [])[:_ROWS_SHOWN]
    rows = app_rows(applications)
    for row, application in zip(rows, applications, strict=True):
        row["yaml"] = to_yaml(application)
    for row, origin in zip(rows, reply.get("generated", ()), strict=False):
        row["parameters"] = sorted(origin["parameters"].items())
    changes = [change for change in reply["changes"] if change["action"] != "unchanged"]
    return {
        "reply": reply,
        "verdict": verdict(reply),
        "apps": rows,
        "app_count": len(reply.get(key, [])),
        "are_fixed": key == "if_fixed",
        "overrides": used_overrides(rows),
        "changes": [
            change
            | {"precious": data_at_stake(change)}
            | {"diff": [(each["field"], value_text(each["old"]), value_text(each["new"])) for each in change["diff"]]}
            for change in changes[:_ROWS_SHOWN]
        ],
        "change_count": len(changes),
        "violations": reply.get("violations", [])[:_ROWS_SHOWN],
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
def preview_page(request: HttpRequest) -> HttpResponse:
    fleet, is_sent = fleet_of(request), request.method == "POST"
    instance, text = (request.POST if is_sent else request.GET).get("instance", ""), request.POST.get("manifest", "")
    context: dict[str, Any] = {"instance": instance, "instances": list(fleet.instances), "examples": EXAMPLES}
    try:
        text = text if is_sent else _starting_text(request, instance)
        manifest = Manifest.read(text)
        if request.POST.get("ask") != "whatif":
            result: Any = preview_for(fleet, instance, manifest)
        elif instance:
            result = PreviewService(fleet, instance).what_if(manifest, [])
        else:
            raise BadQuery("a what-if needs an instance; choose one above")
        context |= _shown(result.reply(instance)) | {"markers": result.report.markers}
    except _REFUSALS as refusal:
        context["refusal"] = str(refusal)
        if isinstance(refusal, InputError) and refusal.line:
            context["markers"] = [{"line": refusal.line, "severity": "error", "message": refusal.cause}]
    template = "preview/_result.html" if _wants_part(request) else "preview/editor.html"
    return render(request, template, context | {"manifest": text})


class _ClusterWhatIfFilters(Filters):
    instance = Option("The Argo CD instance.")
    cluster = Option("The cluster's name.")
    server = Option("Its server, where two clusters share the name.")
    action = Option("What happens to it.", one_of(*ACTIONS))
    labels = Option("For `relabel`.")
    name = Option("For `rename`.")
    taint = Option("For `drain`.")
    target = Option("The secret, the ManagedCluster or both.", one_of(*TARGETS))


def what_if_form(service: PreviewService, name: str, server: str) -> dict[str, Any]:
    objects = ClusterObjects.of(snapshot_of(service.view), name, server)
    actions = [(action, action.capitalize()) for action in objects.actions]
    about = {"instance": service.instance, "cluster": name, "server": server}
    return about | {"objects": objects, "actions": actions, "action": ACTIONS[0]}


@require_safe
def cluster_what_if(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {}
    try:
        criteria = _ClusterWhatIfFilters.criteria(params_of(request))
        service = PreviewService(fleet_of(request), criteria.required("instance"))
        service.require_all_clusters()
        context = what_if_form(service, criteria.required("cluster"), criteria.one("server"))
        action = context["action"] = criteria.required("action")
        value = criteria.one({"relabel": "labels", "rename": "name", "drain": "taint"}.get(action, ""))
        change = cluster_change(context["objects"], action, value, criteria.one("target", TARGETS[0]))
        result = service.what_if(Manifest.read(orjson.dumps(change.objects), "the change"), change.removals)
        context |= _shown(result.reply(service.instance)) | {"link": request.get_full_path()}
        context["question"] = f"{action.capitalize()} `{context['cluster']}`" + f": `{value}`" * bool(value)
    except _REFUSALS as refusal:
        context["refusal"] = refusal.cause if isinstance(refusal, InputError) else str(refusal)
    if _wants_part(request):
        return render(request, "preview/_result.html", context)
    return render(request, "preview/whatif.html", context, status=400 if "refusal" in context else 200)


class _WhyFilters(Filters):
    instance = Option("The Argo CD instance.")
    appset = Option("One ApplicationSet, against each cluster.")
    cluster = Option("One cluster, against each ApplicationSet.")
    q = Option("Part of the name of the other one.")


def _pairs(service: PreviewService, appset: str, cluster: str, part: str) -> list[tuple[Object, str]]:
    fleet = service.fleet
    if not appset:
        appsets = sorted((obj for at, obj in fleet.appsets() if at == service.instance), key=object_name)
        return [(obj, cluster) for obj in appsets if part in object_name(obj).name.lower()]
    places = (place for place in fleet.places if place.instance == service.instance and place.secrets)
    names = [name for place in places if part in (name := place.name or place.server).lower()]
    found = service.appset(appset)
    return [(found, name) for name in ([cluster] if cluster else names)]


@require_safe
def why_page(request: HttpRequest) -> HttpResponse:
    params = params_of(request)
    context: dict[str, Any] = {}
    try:
        paging = Paging.take_from(params, _EXPLAINED_AT_ONCE)
        criteria = _WhyFilters.criteria(params)
        service, appset = PreviewService(fleet_of(request), criteria.required("instance")), criteria.one("appset")
        cluster = criteria.one("cluster") if appset else criteria.required("cluster")
        pairs = _pairs(service, appset, cluster, criteria.one("q").lower())
        shown = pairs[paging.offset : paging.stop]
        if appset and shown:
            explanations = service.explain(shown[0][0], [name for _, name in shown])
        else:
            explanations = [service.explain(obj, [cluster])[0] for obj, _ in shown]
    except BadQuery as refusal:
        context["refusal"] = str(refusal)
    else:
        context = {"instance": service.instance, "appset": appset, "cluster": cluster, "count": len(pairs)}
        context["rows"] = [
            {
                "appset": object_name(obj),
                "cluster": name,
                "why": why,
                "api": api_url(
                    "explain/", {"instance": [service.instance], "appset": [object_name(obj)], "cluster": [name]}
                ),
            }
            for (obj, name), why in zip(shown, explanations, strict=True)
        ]
        context |= {"first": paging.offset + 1, "last": paging.offset + len(shown)}
        for key, offset in (("previous", paging.previous_offset()), ("next", paging.next_offset(len(pairs)))):
            context[key] = offset is not None and with_query(request.path, {**params, "offset": [offset]})
    if _wants_part(request):
        return render(request, "preview/_why_rows.html", context)
    return render(request, "preview/why.html", context, status=400 if "refusal" in context else 200)
