"""What pages and API take from a request."""

from typing import Any

from inventory.query.fleet import Fleet


def fleet_of(request: Any) -> Fleet:
    """The fleet as the request's viewer may see it. A request that no middleware gave a viewer fails here."""
    plain = getattr(request, "_request", request)
    if not hasattr(plain, "fleet"):
        plain.fleet = Fleet(plain.viewer)
    fleet: Fleet = plain.fleet
    return fleet


def params_of(request: Any) -> dict[str, list[str]]:
    return {name: list(values) for name, values in request.GET.lists()}
