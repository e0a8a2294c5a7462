"""What every API view shares."""

from typing import Any

from django.http import HttpRequest
from rest_framework import exceptions
from rest_framework.authentication import SessionAuthentication
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import SAFE_METHODS
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from inventory.api.rendering import JsonRenderer
from inventory.formats.documents import InputError
from inventory.query.errors import BadQuery
from inventory.warnings import Caveat

WARNINGS_HEADER = "X-Argoview-Warnings"


def warnings_header(warnings: list[Caveat]) -> dict[str, str]:
    """Puts the warning codes into a header, for replies that have no `warnings` key."""
    return {WARNINGS_HEADER: ", ".join(dict.fromkeys(each["code"] for each in warnings))} if warnings else {}


class _AlwaysJson(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> tuple[BaseRenderer, str]:
        return JsonRenderer(), JsonRenderer.media_type


class ApiView(APIView):
    """Turns `BadQuery` and `InputError` into a 400, and guards POSTs that a browser could be tricked into."""

    content_negotiation_class = _AlwaysJson

    def setup(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        super().setup(request, *args, **kwargs)
        # The CSRF check reads the body as a form, which DRF's own request would refuse to do.
        self._django_request = request

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.method in SAFE_METHODS:
            return
        is_json = request.content_type.partition(";")[0].strip().lower() == "application/json"
        origin = request.headers.get("Origin")
        is_foreign = origin is not None and origin.partition("://")[2] != request.get_host()
        if request.COOKIES or is_foreign or not is_json:
            SessionAuthentication().enforce_csrf(self._django_request)  # type: ignore[arg-type]

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, BadQuery | InputError):
            exc = exceptions.ParseError(str(exc).encode(errors="replace").decode())
        return super().handle_exception(exc)
