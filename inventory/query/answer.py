"""Declares list routes (`Question`) and holds their results (`Answer`)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, get_type_hints

import orjson

from inventory.formats.tables import Block, Row
from inventory.query.errors import BadQuery
from inventory.query.filters import Criteria, Filters, Params
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import FLEET_FILTERS, FleetFilters, HistoryFilters
from inventory.query.near_misses import misses_among, near_misses, unknown_instances
from inventory.warnings import Caveat, WarningCode

_STREAMED_AT_ONCE = 5000
EMPTY_FILTER = WarningCode("empty-filter")
COMMA_IN_FILTER = WarningCode("comma-in-filter")


@dataclass
class Answer:
    """The result of a list: its size, its warnings, and a function that fetches a range of rows."""

    columns: Sequence[str]
    count: int
    block: Callable[[int, int], Block | list[Any]]  # rows from `start` up to `stop`
    warnings: list[Caveat] = field(default_factory=list)

    @classmethod
    def of_rows(cls, rows: list[Any], columns: Sequence[str], criteria: Criteria, warnings: list[Caveat]) -> "Answer":
        """Builds an answer from rows that are all in memory, sorted by the `ordering` parameter."""
        for key, descending in reversed(ordering_of(criteria, columns)):
            rows = sorted(rows, key=lambda row, key=key: _sortable(row[key]), reverse=descending)  # type: ignore[misc]
        return cls(columns, len(rows), lambda start, stop: rows[start:stop], warnings)

    def fetch(self, start: int, stop: int) -> list[Any]:
        return list(self.block(start, stop))

    def blocks(self) -> Iterator[Block]:
        return (self.block(start, start + _STREAMED_AT_ONCE) for start in range(0, self.count, _STREAMED_AT_ONCE))

    def all_rows(self) -> Iterator[Row]:
        return chain.from_iterable(self.blocks())


def _sortable(value: Any) -> tuple[bool, Any]:
    if isinstance(value, int | float):
        return True, value
    return False, value if isinstance(value, str) else orjson.dumps(value).decode()


def ordering_of(criteria: Criteria, columns: Sequence[str]) -> list[tuple[str, bool]]:
    """Parses `ordering` into pairs of a key and whether it descends."""
    keys: dict[str, bool] = {}
    for written in (part.strip() for value in criteria.values("ordering") for part in value.split(",")):
        if written.removeprefix("-") not in columns:
            raise BadQuery(f"bad value for `ordering`: `{written[:64]}` is none of {', '.join(columns)}")
        keys.setdefault(written.removeprefix("-"), written.startswith("-"))
    return list(keys.items())


@dataclass(frozen=True)
class Question:
    """A list route. The API, its schema, CSV, the CLI and the pages are all made from this."""

    path: str
    summary: str
    filters: type[Filters]
    columns: Mapping[str, Any]  # a row's keys and their JSON types
    answer: Callable[[Fleet, Criteria], Answer]
    command: str = ""  # the CLI command that asks the same, if there is one
    is_heavy: bool = False  # it can hold every Application in memory

    def ask(self, fleet: Fleet, params: Params) -> Answer:
        criteria = self.filters.criteria(params)
        answer = self.answer(fleet, criteria)
        answer.warnings = [*answer.warnings, *_likely_mistakes(criteria), *unknown_instances(fleet, criteria)]
        if issubclass(self.filters, FleetFilters):
            fleets = [fleet, fleet.history] if issubclass(self.filters, HistoryFilters) else [fleet]
            has_match = answer.count > 0 and not any(criteria.values("missing"))
            answer.warnings += near_misses(fleets, criteria, has_match)
        elif not answer.count and not self.is_heavy and (named := self._on_row_keys(criteria)).conditions:
            answer.warnings += misses_among(self.answer(fleet, criteria.without(named.names())).all_rows(), named)
        return answer

    def _on_row_keys(self, criteria: Criteria) -> Criteria:
        matches = (name for name, each in self.filters.base_filters.items() if each.negatable and name != "instance")
        return criteria.only(name for name in matches if self.columns.get(name) is str)


def _likely_mistakes(criteria: Criteria) -> Iterator[Caveat]:
    if criteria.left_empty:
        names = ", ".join(f"`{name}`" for name in criteria.left_empty)
        yield EMPTY_FILTER.warning(f'{names} has no value and filters nothing. Write `-` for "has none".')
    for name, _, values in criteria.conditions:
        if name in FLEET_FILTERS and FLEET_FILTERS[name].comma_free and isinstance(values[0], str) and "," in values[0]:
            yield COMMA_IN_FILTER.warning(f"No {name} holds a comma. To ask for several, repeat `{name}`.")


QUESTIONS: dict[str, Question] = {}


def question(
    path: str, filters: type[Filters], columns: type | Mapping[str, Any], command: str = "", is_heavy: bool = False
) -> Callable[[Callable[[Fleet, Criteria], Answer]], Question]:
    """Declares a list route. The function's docstring is its summary.

    `columns` is the TypedDict of a row, or a map from each key to its type.
    """

    def register(answer: Callable[[Fleet, Criteria], Answer]) -> Question:
        types = get_type_hints(columns) if isinstance(columns, type) else columns
        QUESTIONS[path] = Question(path, answer.__doc__ or "", filters, types, answer, command, is_heavy)
        return QUESTIONS[path]

    return register
