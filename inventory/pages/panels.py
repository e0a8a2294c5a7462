"""Lets another package add a section to a detail page without this one importing it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest

# Takes the request, the instance's name and what the page is about: a `Place` on "cluster", the stored object on
# "applicationset" and "project", an `Entry` on "application". Gives rendered HTML, or "" for no section.
Panel = Callable[[HttpRequest, str, Any], str]

_PANELS: dict[str, list[Panel]] = defaultdict(list)


def panel(page: str) -> Callable[[Panel], Panel]:
    """Registers a function that renders a section of a detail page."""

    def register(function: Panel) -> Panel:
        _PANELS[page].append(function)
        return function

    return register


def render_panels(page: str, request: HttpRequest, instance: str, subject: Any) -> list[str]:
    return [html for each in _PANELS[page] if (html := each(request, instance, subject))]
