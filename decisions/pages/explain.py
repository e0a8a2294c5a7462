"""The page that explains why an ApplicationSet does or does not give a cluster an Application."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from decisions.pages.results import HtmxRequest
from decisions.service.explanations import Explanations
from inventory.kube.objects import Object, object_name
from inventory.pages.addresses import api_url, with_query
from inventory.query.errors import BadQuery
from inventory.query.filters import Filters, Option
from inventory.query.paging import Paging
from inventory.requests import fleet_of, heavy, params_of

_EXPLAINED_AT_ONCE = 10


class _WhyFilters(Filters):
    instance = Option("The Argo CD instance.")
    appset = Option("One ApplicationSet, against each cluster.")
    cluster = Option("One cluster, against each ApplicationSet.")
    q = Option("Part of the name of the other one.")


def _pairs(service: Explanations, appset: str, cluster: str, part: str) -> list[tuple[Object, str]]:
    fleet = service.fleet
    if not appset:
        appsets = sorted((obj for at, obj in fleet.appsets() if at == service.instance), key=object_name)
        return [(obj, cluster) for obj in appsets if part in object_name(obj).name.lower()]
    places = (place for place in fleet.places if place.instance == service.instance and place.secrets)
    servers = [place.server for place in places if part in place.name.lower() or part == place.server.lower()]
    found = service.appset(appset)
    return [(found, name) for name in ([cluster] if cluster else servers)]


@heavy()
@require_safe
def why_page(request: HtmxRequest) -> HttpResponse:
    params = params_of(request)
    context: dict[str, Any] = {}
    try:
        paging = Paging.take_from(params, _EXPLAINED_AT_ONCE)
        criteria = _WhyFilters.criteria(params)
        service, appset = Explanations(fleet_of(request), criteria.required("instance")), criteria.one("appset")
        cluster = criteria.one("cluster") if appset else criteria.required("cluster")
        pairs = _pairs(service, appset, cluster, criteria.one("q").strip().rstrip("/").lower())
        shown = pairs[paging.offset : paging.stop]
        if appset and shown:
            explanations = service.explain(shown[0][0], [name for _, name in shown])
        else:
            explanations = [service.explain(obj, [cluster])[0] for obj, _ in shown]
    except BadQuery as refusal:
        context["refusal"] = str(refusal)
    else:
        context = {"instance": service.instance, "appset": appset, "cluster": cluster, "count": len(pairs)}
        context["title"] = appset or (explanations[0].cluster if explanations else cluster)
        context["rows"] = [
            {
                "appset": object_name(obj),
                "why": why,
                "has_namesake": len(service.fleet.places_by_name.get((service.instance, why.cluster), ())) > 1,
                "api": api_url(
                    "explain/", {"instance": [service.instance], "appset": [object_name(obj)], "cluster": [name]}
                ),
            }
            for (obj, name), why in zip(shown, explanations, strict=True)
        ]
        context |= {"first": paging.offset + 1, "last": paging.offset + len(shown)}
        for key, offset in (("previous", paging.previous_offset()), ("next", paging.next_offset(len(pairs)))):
            context[key] = offset is not None and with_query(request.path, {**params, "offset": [offset]})
    if request.htmx:
        return render(request, "preview/_why_rows.html", context)
    return render(request, "preview/why.html", context, status=400 if "refusal" in context else 200)
