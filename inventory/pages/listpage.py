"""One page of a question's answer, with the links that change its state. All state is in the URL."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from inventory.formats.tables import Row
from inventory.pages.addresses import api_url, with_query
from inventory.query.answer import QUESTIONS, Question
from inventory.query.errors import BadQuery
from inventory.query.filters import NEGATION, REGEX, boolean, filter_name
from inventory.query.paging import DEFAULT_LIMIT, Paging
from inventory.requests import fleet_of, is_fragment, params_of
from inventory.warnings import Caveat

_PAGING = ("limit", "offset")
_POSITION = ("offset", "column")
_NO_CHIP = (*_PAGING, "ordering", "by", "view", "of", "a", "b", "column", "commit")
_ADDING = ("add_filter", "add_operator", "add_value")


class Chip(NamedTuple):
    name: str
    negated: bool
    value: str
    remove_url: str
    is_regex: bool = False


def _takes_one_value(name: str) -> bool:
    """A second value of any other filter widens it."""
    declared = (each.filters.base_filters.get(name) for each in QUESTIONS.values())
    return name in ("since", "until", "kubernetes") or any(each and each.extra["parse"] is boolean for each in declared)


def _tidy_redirect(request: HttpRequest) -> HttpResponse | None:
    params = params_of(request)
    tidy = {name: kept for name, values in params.items() if (kept := [each for each in values if each.strip()])}
    name, operator, value = (tidy.pop(key, [""])[-1] for key in _ADDING)
    if name and value:
        key = name + {"not": NEGATION, "regex": REGEX}.get(operator, "")
        tidy[key] = [value] if _takes_one_value(key) else [*tidy.get(key, []), value]
    return None if tidy == params else redirect(with_query(request.path, tidy))


def tidy_address(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Redirects to the same page without a form's empty fields, and with "add a filter" as a real parameter."""

    @wraps(view)
    def tidied(request: HttpRequest, **parts: str) -> HttpResponse:
        return (None if is_fragment(request) else _tidy_redirect(request)) or view(request, **parts)

    return tidied


class ListPage:
    """One page of a list, with its filters, paging and links, for a template."""

    def __init__(
        self,
        request: HttpRequest,
        question: Question,
        fixed: Mapping[str, list[str]] | None = None,
        page_only: Iterable[str] = (),
        limit: int = DEFAULT_LIMIT,
        anchor: str = "",
    ) -> None:
        """Runs the query. `fixed` filters apply but are not shown; `page_only` parameters are not passed on.

        `anchor`, such as `#list`, is where the page's links land, if the list is not at its top.
        """
        self.anchor = anchor
        self.path, self.question, self.params = request.path, question, params_of(request)
        self.asked = {name: values for name, values in self.params.items() if name not in page_only} | dict(fixed or {})
        self._fixed = set(fixed or ())
        self.rows: list[Row] = []
        self.warnings: list[Caveat] = []
        self.count, self.error, self.paging = 0, "", Paging(limit, 0)
        try:
            self.paging = Paging.take_from(self.asked, limit)
            self.answer = question.ask(fleet_of(request), self.asked)
        except BadQuery as error:
            self.error = str(error)
        else:
            self.count, self.warnings = self.answer.count, self.answer.warnings
            self.rows = self.answer.fetch(self.paging.offset, self.paging.stop)

    def url(self, **changes: Any) -> str:
        """Returns this page's URL with changed parameters. None removes one. Other rows start at their first."""
        start = {"offset": None} if "offset" in changes else dict.fromkeys(_POSITION)
        params: dict[str, Any] = {**self.params, **start, **changes}
        given = {name: each if isinstance(each, list) else [each] for name, each in params.items() if each}
        return with_query(self.path, given) + self.anchor

    def toggled(self, name: str, value: str) -> str:
        """Returns this page's URL with this as a filter's only value, or without it if the filter has it."""
        chosen = self.params.get(name, [])
        return self.url(**{name: [each for each in chosen if each != value] if value in chosen else value})

    @property
    def filters(self) -> dict[str, list[str]]:
        return {name: values for name, values in self.params.items() if name not in _NO_CHIP}

    @property
    def chips(self) -> list[Chip]:
        return [
            Chip(
                filter_name(name),
                name.endswith(NEGATION),
                value,
                self.url(**{name: [each for each in values if each != value]}),
                name.endswith(REGEX),
            )
            for name, values in self.filters.items()
            for value in dict.fromkeys(values)
        ]

    @property
    def clear_url(self) -> str:
        return self.url(**dict.fromkeys(self.filters))

    @property
    def kept_fields(self) -> list[tuple[str, str]]:
        return [(name, value) for name, values in self.params.items() if name not in _POSITION for value in values]

    @property
    def filter_choices(self) -> list[tuple[str, str]]:
        filters = self.question.filters.base_filters
        return [
            (name, each.extra["help_text"])
            for name, each in filters.items()
            if name not in _NO_CHIP and name not in self._fixed and not name.endswith((NEGATION, REGEX))
        ]

    @property
    def regex_filters(self) -> list[str]:
        return [name for name, each in self.question.filters.base_filters.items() if each.takes_regex]

    @property
    def ordering(self) -> str:
        return self.params.get("ordering", [""])[-1]

    @property
    def first(self) -> int:
        return self.paging.offset + 1

    @property
    def last(self) -> int:
        return self.paging.offset + len(self.rows)

    @property
    def first_column(self) -> int:
        """Where a matrix that is wider than the page starts."""
        written = self.params.get("column", [""])[-1]
        return int(written) if written.isascii() and written.isdigit() and len(written) < 10 else 0

    @property
    def next_url(self) -> str:
        offset = self.paging.next_offset(self.count)
        return "" if offset is None else self.url(offset=offset)

    @property
    def previous_url(self) -> str:
        offset = self.paging.previous_offset()
        return "" if offset is None else self.url(offset=offset)

    @property
    def api_url(self) -> str:
        return api_url(self.question.path, self.asked)

    @property
    def csv_url(self) -> str:
        return api_url(self.question.path, {**self.asked, "format": ["csv"]})

    @property
    def command(self) -> str:
        """The CLI command that gives the same list."""
        name = self.question.command
        if self.error or not name:
            return ""
        words = ["argoview", name]
        for key, values in self.asked.items():
            flag = filter_name(key).replace("_", "-")
            for value in values:
                if key.endswith(NEGATION):
                    words += ["--not", f"{flag}={value}"]
                elif key.endswith(REGEX):
                    words += ["--regex", f"{flag}={value}"]
                elif self.question.filters.base_filters[key].extra["parse"] is boolean:
                    words.append(f"--{flag}" if boolean(value.strip()) else f"--no-{flag}")
                else:
                    words += [f"--{flag}", value]
        return shlex.join(words)

    def render(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        return render(request, template, {"page": self, **context}, status=400 if self.error else 200)


def list_page(request: HttpRequest, question: Question, template: str, **context: Any) -> HttpResponse:
    """Renders a list with a template that extends `list.html`."""
    return _tidy_redirect(request) or ListPage(request, question).render(request, template, **context)
