"""Builds the URLs of pages."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote, urlencode

from django.urls import reverse

from inventory.query.spelling import filter_value


class NameConverter:
    """Encodes any name as one path segment, with `~` in place of `%`.

    A cluster's name may be a URL, and servers and proxies decode `%2F`.
    """

    regex = "[^/]+"

    def to_python(self, value: str) -> str:
        return "" if value == "~" else unquote(value.replace("~", "%"))

    def to_url(self, value: str) -> str:
        escaped = quote(value, safe="").replace("~", "%7E")
        return (escaped if escaped.strip(".") else escaped.replace(".", "%2E")).replace("%", "~") or "~"


def with_query(path: str, params: Mapping[str, Sequence[Any]]) -> str:
    query = urlencode(params, doseq=True, safe=":,/")
    return f"{path}?{query}" if query else path


def filtered(page: str, **filters: Any) -> str:
    """Returns the URL of a list page with these filters."""
    return with_query(reverse(page), {name: [filter_value(name, value)] for name, value in filters.items()})


def api_url(path: str, params: Mapping[str, Sequence[Any]] | None = None) -> str:
    return with_query(reverse("api") + path, params or {})
