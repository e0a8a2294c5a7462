"""Middleware for health probes, security headers and database outages."""

import logging
import threading
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.db import Error as DatabaseError
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.utils.crypto import constant_time_compare
from django.utils.deprecation import MiddlewareMixin

from argoview.database import is_migrated
from argoview.metrics import metrics_response

log = logging.getLogger(__name__)

Handler = Callable[[HttpRequest], HttpResponseBase]

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# A key of the WSGI environment. Only argoview's own server sets it, since others may take the port from a header.
ON_METRICS_PORT = "argoview.on_metrics_port"
# Set while `serve` loads what it needs before it should get traffic.
starting = threading.Event()


def _plain(text: str, status: int = 200) -> HttpResponse:
    return HttpResponse(f"{text}\n", content_type="text/plain; charset=utf-8", status=status)


def _public_metrics(request: HttpRequest) -> HttpResponse:
    """The metrics count the whole fleet, so neither a sign-in nor a user's API token opens them."""
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    token = settings.ARGOVIEW_METRICS_TOKEN
    has_token = token and scheme.lower() == "bearer" and constant_time_compare(given.strip(), token)
    if has_token or settings.ARGOVIEW_AUTH == "local":
        return metrics_response()
    response = _plain("Scrape the port of `argoview serve --metrics-port`, or send ARGOVIEW_METRICS_TOKEN.", 401)
    response["WWW-Authenticate"] = 'Bearer realm="argoview metrics"'
    return response


def probes(get_response: Handler) -> Handler:
    """Middleware that answers `/healthz`, `/readyz` and `/metrics`.

    It runs before the Host check and the sign-in, since the kubelet and Prometheus use the Pod's IP address.
    """
    migrated = False

    def readiness() -> HttpResponse:
        nonlocal migrated
        try:
            migrated = migrated or is_migrated()
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
        except DatabaseError:
            return _plain("the database cannot be reached", 503)
        if not migrated:
            return _plain("the database is not migrated", 503)
        return _plain("loading", 503) if starting.is_set() else _plain("ok")

    def handle(request: HttpRequest) -> HttpResponseBase:
        path = request.path_info.rstrip("/")
        if request.META.get(ON_METRICS_PORT):
            return metrics_response() if path == "/metrics" else _plain("This port serves only /metrics.", 404)
        if path == "/metrics":
            return _public_metrics(request)
        return _plain("ok") if path == "/healthz" else readiness() if path == "/readyz" else get_response(request)

    return handle


def security_headers(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        try:
            request.get_host()
            response = get_response(request)
        except DisallowedHost:
            response = _plain("This Host is not allowed. Set ARGOVIEW_URL to the address that users open.", 400)
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        # Replies depend on the viewer and go out of date in seconds. Static files set their own header.
        response.setdefault("Cache-Control", "private, no-store")
        return response

    return handle


def database_outage(request: HttpRequest, error: Exception) -> HttpResponse:
    log.error("the database cannot be used: %s", error)
    message = "The database cannot be used right now; the server's log has the cause."
    is_api = request.path_info.startswith("/api/")
    return JsonResponse({"detail": message}, status=503) if is_api else _plain(message, 503)


class DatabaseOutage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return database_outage(request, exception) if isinstance(exception, DatabaseError) else None
