"""`preview/`, `whatif/` and `explain/`."""

from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from decisions.api.serializers import PreviewRequestSerializer, WhatIfRequestSerializer, checked_body
from decisions.plan.inputs.manifest import Manifest
from decisions.plan.inputs.overlay import ObjectToRemove
from decisions.plan.model import Change
from decisions.plan.reply import PlanReply
from decisions.service.explain_reply import ExplainFilters, ExplainReply, explain_reply
from decisions.service.preview import answer
from inventory.api import schema
from inventory.api.base import ApiView
from inventory.requests import fleet_of, heavy, params_of


@heavy()
class PreviewView(ApiView):
    @extend_schema(
        operation_id="preview",
        request=PreviewRequestSerializer,
        responses={200: schema.of_typed_dict(PlanReply), 400: schema.BAD_REQUEST},
    )
    def post(self, request: Request) -> Response:
        """The Applications that a manifest's ApplicationSets would make, and how they differ from the live ones."""
        body = checked_body(request, PreviewRequestSerializer)
        change = Change("preview", Manifest.read(body["manifest"]))
        return Response(answer(fleet_of(request), body.get("instance") or "", change))


@heavy()
class WhatIfView(ApiView):
    @extend_schema(
        operation_id="whatif",
        request=WhatIfRequestSerializer,
        responses={
            200: schema.of_typed_dict(PlanReply),
            400: schema.BAD_REQUEST,
            403: OpenApiResponse(schema.object_schema({"detail": str}), "You may not get every cluster."),
        },
    )
    def post(self, request: Request) -> Response:
        """What applying some objects, or removing some, would do to the fleet. Nothing is stored."""
        body = checked_body(request, WhatIfRequestSerializer)
        removals = [
            ObjectToRemove(each["kind"], each.get("namespace") or "", each["name"], each.get("server") or "")
            for each in body.get("remove") or ()
        ]
        change = Change("whatif", Manifest.read(body.get("manifest") or ""), removals)
        return Response(answer(fleet_of(request), body["instance"], change))


@heavy()
class ExplainView(ApiView):
    @extend_schema(
        operation_id="explain",
        parameters=schema.parameters_of(ExplainFilters),
        responses={200: schema.of_typed_dict(ExplainReply), 400: schema.BAD_REQUEST},
    )
    def get(self, request: Request) -> Response:
        """Whether a cluster has or gets an ApplicationSet's Application, and why. `selected` is null if unknown."""
        return Response(explain_reply(fleet_of(request), params_of(request)))
