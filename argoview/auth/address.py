"""Rewrites a request that came through a proxy to the public address in ARGOVIEW_URL."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpResponseBase
from django.http.request import split_domain_port

from argoview.middleware import Handler
from inventory.sources.loopback import is_loopback

_SIGNS_OF_A_PROXY = ("HTTP_X_FORWARDED_PROTO", "HTTP_X_FORWARDED_HOST", "HTTP_X_FORWARDED_FOR", "HTTP_FORWARDED")


def public_address(get_response: Handler) -> Handler:
    """Middleware that takes a proxied request's scheme, host and path from ARGOVIEW_URL.

    It never uses the value of a forwarding header, so no proxy has to be trusted.
    """

    def handle(request: Any) -> HttpResponseBase:
        public, host = urlsplit(settings.ARGOVIEW_URL), ""
        # A proxy may pass the sub-path on, or cut it off.
        if public.path and f"{request.path_info}/".startswith(f"{public.path}/"):
            request.path_info = request.META["PATH_INFO"] = request.path_info.removeprefix(public.path) or "/"
            request.path = public.path + request.path_info
        with suppress(DisallowedHost):  # a later middleware refuses it
            host = split_domain_port(request.get_host())[0]
        is_public = host.strip("[]") == public.hostname and not is_loopback(host)
        if host and public.hostname and (is_public or any(name in request.META for name in _SIGNS_OF_A_PROXY)):
            request.META.update({"HTTP_HOST": public.netloc, "wsgi.url_scheme": public.scheme})
        response = get_response(request)
        if not request.is_secure() and settings.CSRF_COOKIE_NAME in response.cookies:
            response.cookies[settings.CSRF_COOKIE_NAME]["secure"] = False  # a port-forward has no TLS
        return response

    return handle
