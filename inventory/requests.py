"""What pages and API views share: the fleet and the parameters of a request, and the mark of a heavy view."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.http import HttpRequest

from inventory.query.fleet import Fleet

_FLEET = "argoview.fleet"
View = TypeVar("View")


def heavy(when: Callable[[HttpRequest], bool] = lambda request: True) -> Callable[[View], View]:
    """Marks a view, or its class, that can hold every Application in memory. `serve` runs one such request at a time.

    `when` is asked before any middleware has run, so it may read only the query and the headers.
    """

    def mark(view: View) -> View:
        view.is_heavy = staticmethod(when)  # type: ignore[attr-defined]
        return view

    return mark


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
