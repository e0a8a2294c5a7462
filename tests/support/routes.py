"""The routes that argoview serves."""

from django.urls import URLResolver, get_resolver

from argoview.auth.views import OPEN_PATHS


def routes(patterns=None, prefix="/"):
    """All but those of signing in."""
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        elif prefix + str(each.pattern) not in OPEN_PATHS:
            yield prefix + str(each.pattern)
