"""The API views: one for each declared list, the facets, and the project suggestion."""

from django.http import HttpResponseBase, StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import remove_query_param, replace_query_param

from inventory.api import schema
from inventory.api.base import ApiView, warnings_header
from inventory.formats.tables import csv_chunks
from inventory.projects.suggestion import SuggestionFilters, suggest_project
from inventory.query.answer import Answer, Question
from inventory.query.caveats import caveats
from inventory.query.errors import BadQuery
from inventory.query.export import json_line_chunks
from inventory.query.facets import FACETS, FacetValue, facets
from inventory.query.fleet_filters import FleetFilters
from inventory.query.paging import Paging
from inventory.query.selection import Selection
from inventory.requests import fleet_of, heavy, params_of


def _link(request: Request, offset: int | None) -> str | None:
    if offset is None:
        return None
    url = request.build_absolute_uri()
    return replace_query_param(url, "offset", offset) if offset else remove_query_param(url, "offset")


def _streamed(question: Question, answer: Answer, wanted: str) -> StreamingHttpResponse:
    headers = warnings_header(answer.warnings) | {"X-Total-Count": str(answer.count)}
    if wanted == "jsonl":
        return StreamingHttpResponse(json_line_chunks(answer), content_type="application/x-ndjson", headers=headers)
    headers["Content-Disposition"] = f'attachment; filename="{question.path.strip("/").replace("/", "-")}.csv"'
    chunks = csv_chunks(answer.columns, answer.blocks())
    return StreamingHttpResponse(chunks, content_type="text/csv; charset=utf-8", headers=headers)


def list_view(question: Question) -> type[ApiView]:
    @heavy(lambda request: question.is_heavy)
    class ListView(ApiView):
        @extend_schema(
            operation_id=question.path.strip("/").replace("/", "_"),
            description=question.summary,
            parameters=[*schema.parameters_of(question.filters), *schema.PAGING],
            responses={200: schema.list_schema(question.columns), 400: schema.BAD_REQUEST},
        )
        def get(self, request: Request) -> HttpResponseBase:
            params = params_of(request)
            paging, wanted = Paging.take_from(params), params.pop("format", ["json"])[-1]
            if wanted not in ("json", "csv", "jsonl"):
                raise BadQuery("bad value for `format`: write json, csv or jsonl")
            answer = question.ask(fleet_of(request), params)
            if wanted != "json":
                return _streamed(question, answer, wanted)
            return Response(
                {
                    "count": answer.count,
                    "next": _link(request, paging.next_offset(answer.count)),
                    "previous": _link(request, paging.previous_offset()),
                    "results": answer.fetch(paging.offset, paging.stop),
                    "warnings": answer.warnings,
                }
            )

    return ListView


class FacetsView(ApiView):
    @extend_schema(
        operation_id="resources_facets",
        parameters=schema.parameters_of(FleetFilters),
        responses={
            200: schema.object_schema(dict.fromkeys(FACETS, list[FacetValue])),
            400: schema.BAD_REQUEST,
        },
    )
    def get(self, request: Request) -> Response:
        """The values of each filter, counted under all other filters. Warning codes are in X-Argoview-Warnings."""
        params = params_of(request)
        # A client may send the very query of its list.
        Paging.take_from(params)
        params.pop("ordering", None)
        if params.pop("format", ["json"]) != ["json"]:
            raise BadQuery("bad value for `format`: facets come as json only; resources/counts/ has csv")
        selection = Selection(fleet_of(request), FleetFilters.criteria(params))
        return Response(facets(selection), headers=warnings_header(caveats(selection)))


@heavy()
class SuggestionView(ApiView):
    @extend_schema(
        operation_id="projects_suggestion",
        parameters=schema.parameters_of(SuggestionFilters),
        responses={
            200: schema.object_schema({"apiVersion": str, "kind": str, "metadata": dict, "spec": dict}),
            **dict.fromkeys((400, 403, 404), schema.BAD_REQUEST),
        },
    )
    def get(self, request: Request) -> Response:
        """The tightest AppProject that permits all it deploys today. Warnings are in `argoview/warning`."""
        project, warnings = suggest_project(fleet_of(request), SuggestionFilters.criteria(params_of(request)))
        return Response(project, headers=warnings_header(warnings))
