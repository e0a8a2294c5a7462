"""`plans/{id}/`: a plan that the server has made."""

from typing import TypedDict
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from decisions.plan.reply import PlanReply
from decisions.service.plan_runs import reply_for, visible_run
from inventory.api import schema
from inventory.api.base import ApiView
from inventory.requests import fleet_of, heavy


class PlanRunReply(TypedDict):
    """`state` is `queued`, `running`, `done` or `failed`. `plan` is null unless it is `done`."""

    url: str
    revision: str
    branch: str
    base: str
    commit: str
    created_at: str
    state: str
    problem: str
    plan: PlanReply | None


@heavy()
class PlanRunView(ApiView):
    @extend_schema(operation_id="plan", responses={200: schema.of_typed_dict(PlanRunReply), 404: schema.BAD_REQUEST})
    def get(self, request: Request, run_id: UUID) -> Response:
        """A plan that was asked for on the Plan page, with the rows that the viewer may see."""
        fleet = fleet_of(request)
        run = visible_run(fleet, run_id)
        return Response(
            PlanRunReply(
                url=run.url,
                revision=run.revision,
                branch=run.branch,
                base=run.base,
                commit=run.commit,
                created_at=run.created_at.strftime("%Y-%m-%dT%H:%M:%SZ"),
                state=run.state,
                problem=run.problem,
                plan=reply_for(fleet, run),
            )
        )
