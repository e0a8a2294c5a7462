"""`preview/`, `whatif/` and `explain/`."""

from typing import TypedDict

from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from decisions.api.serializers import PreviewRequestSerializer, WhatIfRequestSerializer, checked_body
from decisions.impact.manifest import Manifest
from decisions.impact.overlay import ObjectToRemove
from decisions.impact.reply import PreviewReply, WhatIfReply
from decisions.service.preview import PreviewService, preview_for
from inventory.api import schema
from inventory.api.base import ApiView
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Filters, Option
from inventory.requests import fleet_of, params_of
from inventory.warnings import Caveat


class PreviewView(ApiView):
    @extend_schema(
        operation_id="preview",
        request=PreviewRequestSerializer,
        responses={200: schema.of_typed_dict(PreviewReply), 400: schema.BAD_REQUEST},
    )
    def post(self, request: Request) -> Response:
        """The Applications that a manifest's ApplicationSets would make, and how they differ from the live ones."""
        body = checked_body(request, PreviewRequestSerializer)
        instance = body.get("instance") or ""
        return Response(preview_for(fleet_of(request), instance, Manifest.read(body["manifest"])).reply(instance))


class WhatIfView(ApiView):
    @extend_schema(
        operation_id="whatif",
        request=WhatIfRequestSerializer,
        responses={
            200: schema.of_typed_dict(WhatIfReply),
            400: schema.BAD_REQUEST,
            403: OpenApiResponse(schema.object_schema({"detail": str}), "You may not get every cluster."),
        },
    )
    def post(self, request: Request) -> Response:
        """What applying some objects, or removing some, would do to the fleet. Nothing is stored."""
        body = checked_body(request, WhatIfRequestSerializer)
        service = PreviewService(fleet_of(request), body["instance"])
        service.require_all_clusters()
        removals = [
            ObjectToRemove(each["kind"], each.get("namespace") or "", each["name"], each.get("server") or "")
            for each in body.get("remove") or ()
        ]
        return Response(service.what_if(Manifest.read(body.get("manifest") or ""), removals).reply(service.instance))


class ExplainReply(TypedDict):
    """Whether the cluster gets an Application, and why."""

    selected: bool | None
    reasons: list[str]
    apps: list[str]
    warnings: list[Caveat]


class ExplainFilters(Filters):
    instance = Option("The Argo CD instance; it may be left out where there is only one.")
    appset = Option("The ApplicationSet: `name` or `namespace/name`.")
    cluster = Option("The cluster: its name or its server URL.")


class ExplainView(ApiView):
    @extend_schema(
        operation_id="explain",
        parameters=schema.parameters_of(ExplainFilters),
        responses={200: schema.of_typed_dict(ExplainReply), 400: schema.BAD_REQUEST},
    )
    def get(self, request: Request) -> Response:
        """Why an ApplicationSet gives a cluster an Application, or does not. `selected` is null if that is unknown."""
        fleet, criteria = fleet_of(request), ExplainFilters.criteria(params_of(request))
        only = next(iter(fleet.instances)) if len(fleet.instances) == 1 else ""
        service = PreviewService(fleet, criteria.one("instance", only) or criteria.required("instance"))
        cluster = criteria.required("cluster")
        [explanation] = service.explain(service.appset(criteria.required("appset")), [cluster])
        reply: ExplainReply = {
            "selected": explanation.selected,
            "reasons": explanation.reasons,
            "apps": explanation.apps,
            "warnings": instance_caveats(fleet, criteria.only(["instance"])),
        }
        return Response(reply)
