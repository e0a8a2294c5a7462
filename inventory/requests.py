"""Reads the fleet and the query parameters from a request, for pages and API alike."""

from typing import Any

from inventory.query.fleet import Fleet

_FLEET = "argoview.fleet"


def fleet_of(request: Any) -> Fleet:
    """Returns the fleet for the request's viewer, made once for each request. It fails if no viewer was set."""
    # META is the one place that a DRF request shares with the Django request inside it.
    if _FLEET not in request.META:
        request.META[_FLEET] = Fleet(request.viewer)
    fleet: Fleet = request.META[_FLEET]
    return fleet


def is_fragment(request: Any) -> bool:
    """Whether htmx asks for a part of the page."""
    return bool(request.htmx)


def params_of(request: Any) -> dict[str, list[str]]:
    return {name: list(values) for name, values in request.GET.lists()}
