"""`diff/`: one Application's pending sync, or one of its past deploys."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from decisions.plan.reply import PlanReply
from decisions.service.diffs import AppDiffs, find_app, find_deploy
from inventory.api import schema
from inventory.api.base import ApiView
from inventory.query.filters import Filters, Option
from inventory.requests import fleet_of, heavy, params_of


def _number(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise ValueError("write the `id` of a deploy")
    return int(text)


class DiffFilters(Filters):
    app = Option("The Application, as `name` or `namespace/name`.")
    instance = Option("Its instance, if several have that name.")
    deploy = Option("The `id` of a past deploy, as in Argo CD's history; else the pending sync.", _number)


@heavy(lambda request: "deploy" in request.GET)
class DiffView(ApiView):
    @extend_schema(
        operation_id="diff",
        parameters=schema.parameters_of(DiffFilters),
        responses={200: schema.of_typed_dict(PlanReply), **dict.fromkeys((400, 404), schema.BAD_REQUEST)},
    )
    def get(self, request: Request) -> Response:
        """What an Application's pending sync would change and prune, or what a past deploy changed."""
        fleet, criteria = fleet_of(request), DiffFilters.criteria(params_of(request))
        entry, number = (
            find_app(fleet, criteria.required("app"), criteria.one("instance")),
            criteria.one("deploy", None),
        )
        diffs = AppDiffs(fleet, entry)
        return Response(diffs.pending() if number is None else diffs.deploy_on_server(find_deploy(entry, number)))
