"""Validates the sign-in settings."""

import ssl
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_network

from django.conf import settings

from inventory.sources.config import is_tls_or_loopback

MODES = ("local", "oidc", "proxy")


@lru_cache(maxsize=4)
def networks(written: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(part, strict=False) for part in written.replace(",", " ").split()]


def problems() -> Iterator[str]:
    """Yields a message for each sign-in setting that is missing or invalid."""
    mode = settings.ARGOVIEW_AUTH
    if mode not in MODES:
        yield f"ARGOVIEW_AUTH must be one of {', '.join(MODES)}"
    if mode == "proxy":
        try:
            if not networks(settings.ARGOVIEW_TRUSTED_PROXIES):
                yield "ARGOVIEW_AUTH=proxy needs ARGOVIEW_TRUSTED_PROXIES: the proxy's addresses, such as 10.0.3.0/24"
        except ValueError as error:
            yield f"ARGOVIEW_TRUSTED_PROXIES must be CIDRs separated by commas: {error}"
    if mode == "oidc":
        for name in ("ARGOVIEW_OIDC_ISSUER", "ARGOVIEW_OIDC_CLIENT_ID"):
            if not getattr(settings, name):
                yield f"ARGOVIEW_AUTH=oidc needs {name}"
        if settings.ARGOVIEW_OIDC_ISSUER and not is_tls_or_loopback(settings.ARGOVIEW_OIDC_ISSUER):
            yield "ARGOVIEW_OIDC_ISSUER must start with https://, unless it is on loopback"
        if settings.ARGOVIEW_OIDC_USERINFO not in ("auto", "true", "false"):
            yield "ARGOVIEW_OIDC_USERINFO must be auto, true or false"
        if settings.ARGOVIEW_OIDC_CA_FILE:
            try:
                ssl.create_default_context(cafile=settings.ARGOVIEW_OIDC_CA_FILE)
            except OSError:
                yield "ARGOVIEW_OIDC_CA_FILE must name a readable file of PEM certificates"
