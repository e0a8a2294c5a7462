"""`preview/`, `whatif/` and `explain/`."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from decisions.impact.manifest import Manifest
from decisions.impact.overlay import ObjectToRemove
from decisions.service.preview import PreviewService, preview_for
from inventory.api import schema
from inventory.api.base import ApiView
from inventory.query.caveats import instance_caveats
from inventory.query.filters import BadQuery, Filters, Option
from inventory.requests import fleet_of, params_of

MAX_REMOVALS = 1000
_REPORT = {
    "changes": schema.array_of(
        dict.fromkeys(("appset", "app", "app_namespace", "cluster", "action", "via", "renamed_to", "note"), str)
        | {"fields": list, "diff": list, "resources": int, "left_behind": int, "precious": list}
    ),
    "errors": list,
    "unknown": schema.array_of({"appset": str, "reason": str}),
    "warnings": schema.WARNINGS,
    "findings": schema.array_of(dict.fromkeys(("instance", "code", "severity", "object", "message", "fix"), str)),
}
_PREVIEW_FIELDS: dict[str, Any] = {"instance": str, "manifest": str}
_REMOVAL_FIELDS: dict[str, type] = dict.fromkeys(ObjectToRemove._fields, str)


def _fields(given: Any, types: dict[str, type], place: str = "the body") -> dict[str, Any]:
    """An ignored typo would give a wrong answer, so an unknown key is refused. An absent one is empty."""
    if not isinstance(given, dict):
        raise BadQuery(f"{place} must be a JSON object with {', '.join(types)}")
    for key, value in given.items():
        if key not in types:
            raise BadQuery(f"{place} has the unknown key `{key[:64]}`; it takes {', '.join(types)}")
        if value is not None and not isinstance(value, types[key]):
            raise BadQuery(f"`{key}` in {place} must be a {'list' if types[key] is list else 'string'}")
    return {key: given.get(key) or kind() for key, kind in types.items()}


def _body(request: Request, types: dict[str, type]) -> dict[str, Any]:
    try:
        return _fields(request.data, types)
    except RecursionError:
        raise ParseError("the body is nested too deeply") from None


def _request_schema(fields: dict[str, Any], *required: str) -> dict[str, Any]:
    return {"application/json": schema.object_schema(fields) | {"required": list(required)}}


class PreviewView(ApiView):
    @extend_schema(
        operation_id="preview",
        request=_request_schema(_PREVIEW_FIELDS, "manifest"),
        responses={
            200: schema.object_schema(
                {"applications": list, **_REPORT, "if_fixed": list}
                | {"generated": schema.array_of({"app": str, "appset": str, "parameters": dict})}
            ),
            400: schema.BAD_REQUEST,
        },
    )
    def post(self, request: Request) -> Response:
        """The Applications that a manifest's ApplicationSets would make, and how they differ from the live ones."""
        body = _body(request, _PREVIEW_FIELDS)
        result = preview_for(fleet_of(request), body["instance"], Manifest.read(body["manifest"]))
        return Response(result.reply(body["instance"]))


class WhatIfView(ApiView):
    @extend_schema(
        operation_id="whatif",
        request=_request_schema(_PREVIEW_FIELDS | {"remove": schema.array_of(_REMOVAL_FIELDS)}, "instance"),
        responses={
            200: schema.object_schema(
                {"decisions": schema.array_of({"placement": str, "added": list, "removed": list})}
                | {"violations": list, **_REPORT}
            ),
            400: schema.BAD_REQUEST,
            403: OpenApiResponse(schema.object_schema({"detail": str}), "You may not get every cluster."),
        },
    )
    def post(self, request: Request) -> Response:
        """What applying some objects, or removing some, would do to the fleet. Nothing is stored."""
        body = _body(request, _PREVIEW_FIELDS | {"remove": list})
        if not body["instance"]:
            raise BadQuery("`instance` is required")
        service = PreviewService(fleet_of(request), body["instance"])
        service.require_all_clusters()
        if len(body["remove"]) > MAX_REMOVALS:
            raise BadQuery(f"`remove` has more than the limit of {MAX_REMOVALS:,} entries")
        removals = [
            ObjectToRemove(**_fields(each, _REMOVAL_FIELDS, f"`remove[{at}]`"))
            for at, each in enumerate(body["remove"])
        ]
        if not all(each.kind and each.name for each in removals):
            raise BadQuery("each entry of `remove` needs `kind` and `name`")
        return Response(service.what_if(Manifest.read(body["manifest"]), removals).reply(service.instance))


class ExplainFilters(Filters):
    instance = Option("The Argo CD instance; it may be left out where there is only one.")
    appset = Option("The ApplicationSet: `name` or `namespace/name`.")
    cluster = Option("The cluster: its name or its server URL.")


class ExplainView(ApiView):
    @extend_schema(
        operation_id="explain",
        parameters=schema.parameters_of(ExplainFilters),
        responses={
            200: schema.object_schema(
                {"selected": {"type": "boolean", "nullable": True}, "reasons": list, "apps": list}
                | {"warnings": schema.WARNINGS}
            ),
            400: schema.BAD_REQUEST,
        },
    )
    def get(self, request: Request) -> Response:
        """Why an ApplicationSet gives a cluster an Application, or does not. `selected` is null if that is unknown."""
        fleet, criteria = fleet_of(request), ExplainFilters.criteria(params_of(request))
        only = next(iter(fleet.instances)) if len(fleet.instances) == 1 else ""
        service = PreviewService(fleet, criteria.one("instance", only) or criteria.required("instance"))
        cluster = criteria.required("cluster")
        [explanation] = service.explain(service.appset(criteria.required("appset")), [cluster])
        return Response(asdict(explanation) | {"warnings": instance_caveats(fleet, criteria.only(["instance"]))})
