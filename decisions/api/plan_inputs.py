"""`plan/state/` and `plan/resources/`, which `argoview plan --server` reads."""

from collections import defaultdict

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from decisions.api.serializers import ManagedRequestSerializer, checked_body
from decisions.service.plan_inputs import InstanceStateReply, ManagedReply, instance_state, managed_resources
from inventory.api import schema
from inventory.api.base import ApiView
from inventory.kube.objects import ObjectName
from inventory.query.filters import Filters, Option
from inventory.requests import fleet_of, heavy, params_of

_REFUSALS = dict.fromkeys((400, 403), schema.BAD_REQUEST)


class StateFilters(Filters):
    instance = Option("The Argo CD instance.")


@heavy()
class InstanceStateView(ApiView):
    @extend_schema(
        operation_id="plan_state",
        parameters=schema.parameters_of(StateFilters),
        responses={200: schema.of_typed_dict(InstanceStateReply), **_REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The Applications, ApplicationSets, projects, clusters and settings that a plan starts from."""
        return Response(
            instance_state(fleet_of(request), StateFilters.criteria(params_of(request)).required("instance"))
        )


@heavy()
class ManagedResourcesView(ApiView):
    @extend_schema(
        operation_id="plan_resources",
        request=ManagedRequestSerializer,
        responses={200: schema.of_typed_dict(ManagedReply), **_REFUSALS},
    )
    def post(self, request: Request) -> Response:
        """The resources of some Applications, and who manages resources of some names. It only reads."""
        body, names = checked_body(request, ManagedRequestSerializer), defaultdict(set)
        for each in body.get("names", ()):
            names[each["server"]].add(each["name"])
        apps = [ObjectName(**each) for each in body.get("apps", ())]
        return Response(
            managed_resources(fleet_of(request), body["instance"], apps, body.get("namespace") or "", names)
        )
