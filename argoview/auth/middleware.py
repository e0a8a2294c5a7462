"""Authenticates each request and sets `request.viewer`, or rejects the request."""

from ipaddress import IPv6Address, ip_address
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect, JsonResponse

from argoview.auth import ci_jobs, config, credentials
from argoview.auth.issuer_keys import RETRY_SECONDS
from argoview.auth.models import Credential
from argoview.auth.views import OPEN_PATHS, SIGN_IN_COOKIE, has_signed_out, message_page, sign_in_url, signed_out_page
from argoview.middleware import Handler, database_outage
from inventory.argocd.rbac.identity import Identity
from inventory.query.access import OPERATOR, Viewer

_CHALLENGE = {"WWW-Authenticate": 'Bearer realm="argoview"'}


def _is_from_trusted_proxy(request: HttpRequest) -> bool:
    """Checks the connection's peer address. X-Forwarded-For is ignored, since any client can set it."""
    try:
        peer = ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return False
    if isinstance(peer, IPv6Address) and peer.ipv4_mapped:
        peer = peer.ipv4_mapped
    return any(peer in network for network in config.networks(settings.ARGOVIEW_TRUSTED_PROXIES))


def _header(request: HttpRequest, name: str) -> str:
    """Reads a header as UTF-8, which proxies write although WSGI decodes headers as Latin-1."""
    text = request.headers.get(name, "")
    try:
        return text.encode("latin-1").decode().strip()
    except UnicodeError:
        return text.strip()


def _from_proxy(request: HttpRequest) -> Identity | None:
    user = _header(request, "X-Forwarded-User")
    if not user or not _is_from_trusted_proxy(request):
        return None
    groups = (each.strip() for each in _header(request, "X-Forwarded-Groups").split(","))
    return Identity(user, tuple(filter(None, groups)))


def _authenticate(request: Any) -> Identity | None:
    scheme, _, rest = request.headers.get("Authorization", "").partition(" ")
    bearer = rest.strip() if scheme.lower() == "bearer" else ""
    # An invalid token must not fall back to the cookie or the proxy's headers.
    if bearer.startswith(credentials.TOKEN_PREFIX):
        row = credentials.find(Credential.TOKEN, bearer)
    elif ci_jobs.is_job_token(bearer):
        return ci_jobs.identity_of(bearer)
    elif settings.ARGOVIEW_AUTH == "proxy":
        return _from_proxy(request)
    else:
        secret = request.COOKIES.get(SIGN_IN_COOKIE)
        row = request.sign_in = credentials.find(Credential.SIGN_IN, secret) if secret else None
    return credentials.identity_of(row) if row else None


def _is_in_background(request: HttpRequest) -> bool:
    """Whether a script or the browser asks, rather than a person who opens a page."""
    headers = request.headers
    return (
        "HX-Request" in headers or "Sec-Purpose" in headers or headers.get("Sec-Fetch-Dest", "document") != "document"
    )


def _redirect_to_sign_in(request: HttpRequest) -> HttpResponse:
    # A script cannot follow a redirect to the provider. The page offers the header's address as a link.
    if _is_in_background(request):
        return HttpResponse("You are not signed in.", "text/plain", 401, headers={"X-Sign-In": sign_in_url(request)})
    if has_signed_out(request):
        return signed_out_page(request, request.get_full_path())
    url = sign_in_url(request, request.get_full_path())
    # The content security policy stops a redirect to the provider where one of our forms began the request.
    if request.headers.get("Sec-Fetch-Site") == "same-origin":
        response = message_page(request, "Signing in", "Your sign-in has expired.", 401, sign_in=url)
        response["Refresh"] = f"0; url={url}"
        return response
    return HttpResponseRedirect(url)


def _reject(request: HttpRequest) -> HttpResponse:
    if request.path_info.startswith("/api/") and request.path_info != "/api/v1/docs/":
        has_token = "Authorization" in request.headers
        detail = "The token is not valid, or has expired." if has_token else "Sign in, or send a token."
        return JsonResponse({"detail": detail}, status=401, headers=_CHALLENGE)
    if settings.ARGOVIEW_AUTH == "oidc":
        return _redirect_to_sign_in(request)
    text = (
        "The proxy did not say who you are: it must send X-Forwarded-User."
        if _is_from_trusted_proxy(request)
        else "Open argoview through its sign-in proxy; this request did not come from ARGOVIEW_TRUSTED_PROXIES."
    )
    return message_page(request, "Sign in first", text, 401, sign_in=settings.ARGOVIEW_URL)


def identify(get_response: Handler) -> Handler:
    if found := list(config.problems()):
        raise ImproperlyConfigured("; ".join(found))

    def handle(request: Any) -> HttpResponseBase:
        if settings.ARGOVIEW_AUTH == "local":
            request.viewer = OPERATOR
        elif request.path_info not in OPEN_PATHS:
            try:
                identity = _authenticate(request)
            except DatabaseError as error:
                return database_outage(request, error)
            except ci_jobs.JobRefused as error:
                headers = _CHALLENGE if error.status == 401 else {"Retry-After": str(RETRY_SECONDS)}
                return JsonResponse({"detail": str(error)}, status=error.status, headers=headers)
            if identity is None:
                return _reject(request)
            request.viewer = Viewer(identity)
        return get_response(request)

    return handle
