"""The routes under `plan/`, which `argoview plan` and `argoview rollout` read with `--server`."""

from collections import defaultdict

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from decisions.api.serializers import (
    LiveRequestSerializer,
    ManagedRequestSerializer,
    ManifestsRequestSerializer,
    checked_body,
)
from decisions.service.plan_inputs import (
    FactsReply,
    InstanceStateReply,
    ManagedReply,
    ManifestsReply,
    ReportedReply,
    instance_state,
    live_facts,
    managed_resources,
    rendered_by_argo_cd,
    reported,
)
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
        namespace, group = (body.get(key) or "" for key in ("namespace", "group"))
        return Response(managed_resources(fleet_of(request), body["instance"], apps, namespace, group, names))


@heavy()
class LiveFactsView(ApiView):
    @extend_schema(
        operation_id="plan_live",
        request=LiveRequestSerializer,
        responses={200: schema.of_typed_dict(FactsReply), **_REFUSALS},
    )
    def post(self, request: Request) -> Response:
        """The live objects of some Applications, as Argo CD's API gives them now, without secrets. It only reads."""
        body = checked_body(request, LiveRequestSerializer)
        apps = [ObjectName(**each) for each in body.get("apps", ())]
        return Response(live_facts(fleet_of(request), body["instance"], apps))


@heavy()
class ManifestsView(ApiView):
    @extend_schema(
        operation_id="plan_manifests",
        request=ManifestsRequestSerializer,
        responses={200: schema.of_typed_dict(ManifestsReply), **_REFUSALS},
    )
    def post(self, request: Request) -> Response:
        """Some Applications as Argo CD renders them at other revisions, where its instance has `renderBranches`."""
        body = checked_body(request, ManifestsRequestSerializer)
        return Response(rendered_by_argo_cd(fleet_of(request), body["instance"], body.get("apps", [])))


class ReportedAppsView(ApiView):
    @extend_schema(
        operation_id="plan_statuses",
        request=LiveRequestSerializer,
        responses={200: schema.of_typed_dict(ReportedReply), **_REFUSALS},
    )
    def post(self, request: Request) -> Response:
        """Some Applications as they are stored, with their statuses. It only reads."""
        body = checked_body(request, LiveRequestSerializer)
        apps = [ObjectName(**each) for each in body.get("apps", ())]
        return Response(reported(fleet_of(request), body["instance"], apps))
