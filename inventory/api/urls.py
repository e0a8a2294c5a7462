"""The routes under `/api/v1/`."""

from django.urls import URLPattern, path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from inventory.api.base import ApiView
from inventory.api.views import FacetsView, SuggestionView, list_view
from inventory.query.answer import QUESTIONS


class RootView(ApiView):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        routes = sorted([*QUESTIONS, "resources/facets/", "projects/suggestion/", "schema/", "docs/"])
        return Response({route: request.build_absolute_uri(reverse("api") + route) for route in routes})


def api_routes() -> list[URLPattern]:
    """Returns a route for each list that any app declared with `@question`, and the inventory's other routes."""
    return [
        path("", RootView.as_view(), name="api"),
        path("resources/facets/", FacetsView.as_view()),
        path("projects/suggestion/", SuggestionView.as_view()),
        *(path(route, list_view(question).as_view()) for route, question in QUESTIONS.items()),
    ]
