"""Checks a list's query parameters and turns them into `Criteria`."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import django_filters
from django import forms
from django.utils import timezone
from django.utils.datastructures import MultiValueDict

from inventory.kube.selectors import Selector, parse_selector
from inventory.query.errors import BadQuery
from inventory.query.patterns import NamePattern

NONE = "-"
NEGATION = "__not"
REGEX = "__regex"
MAX_VALUES = 500
MAX_VALUE_LENGTH = 4096

Params = Mapping[str, Sequence[str]]


class Condition(NamedTuple):
    name: str
    negated: bool
    values: tuple[Any, ...]

    @property
    def is_regex(self) -> bool:
        return bool(self.values) and isinstance(self.values[0], NamePattern)

    def matches(self, value: Any) -> bool:
        """Whether a value is one of its own or matches one of its patterns, ignoring negation."""
        return any(each.finds(value) for each in self.values) if self.is_regex else value in self.values


@dataclass(frozen=True)
class Criteria:
    """The parsed parameters of a query."""

    conditions: tuple[Condition, ...] = ()
    left_empty: tuple[str, ...] = ()  # parameters that were given without a value
    model = None  # django-filter looks for one on whatever it narrows

    def values(self, name: str) -> list[Any]:
        """The values that a parameter asks for: not those that it excludes, nor its patterns."""
        asked = (each for each in self.conditions if each.name == name and not each.negated and not each.is_regex)
        return [value for each in asked for value in each.values]

    def one(self, name: str, default: Any = "") -> Any:
        values = self.values(name)
        if len(set(values)) > 1:
            raise BadQuery(f"`{name}` takes one value")
        return values[0] if values else default

    def required(self, name: str) -> Any:
        if not self.values(name):
            raise BadQuery(f"`{name}` is required")
        return self.one(name)

    def names(self) -> set[str]:
        return {each.name for each in self.conditions}

    def only(self, names: Iterable[str]) -> "Criteria":
        return self.without(self.names() - set(names))

    def without(self, names: Iterable[str]) -> "Criteria":
        unwanted = set(names)
        return Criteria(tuple(each for each in self.conditions if each.name not in unwanted))

    def keeps(self, row: Mapping[str, Any]) -> bool:
        """Whether a row passes the conditions that name one of its keys. A list value matches by any item."""
        for condition in self.conditions:
            if (name := condition.name) in row:
                found = (row[name] or [""]) if isinstance(row[name], list) else [row[name]]
                if any(map(condition.matches, found)) == condition.negated:
                    return False
        return True


def filter_name(parameter: str) -> str:
    """Returns `kind` for `kind`, `kind__not` and `kind__regex`."""
    return parameter.removesuffix(NEGATION).removesuffix(REGEX)


def text(value: str) -> str:
    return "" if value == NONE else value


def boolean(value: str) -> bool:
    if value.lower() not in ("true", "false", "1", "0"):
        raise ValueError("write true or false")
    return value.lower() in ("true", "1")


def selector(value: str) -> Selector | None:
    return None if value == NONE else parse_selector(value)


_DURATION = re.compile(r"([0-9]{1,5})([smhd])")


def duration(value: str) -> timedelta:
    if not (found := _DURATION.fullmatch(value)):
        raise ValueError("write a time as 90s, 30m, 12h or 7d")
    return timedelta(seconds=int(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[found[2]])


def moment(value: str) -> datetime:
    if _DURATION.fullmatch(value):
        return timezone.now() - duration(value)
    try:
        # A `+` that was not escaped in the URL arrives as a space.
        found = datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", value))
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("write a time as 2026-01-31 or 2026-01-31T12:00:00Z, or an age as 30m, 12h or 7d") from None


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(value: str) -> str:
        if value not in choices:
            raise ValueError(f"write one of {', '.join(choices)}")
        return value

    return parse


class _ValuesField(forms.Field):
    widget = forms.MultipleHiddenInput

    def __init__(self, parse: Callable[[str], Any], **options: Any) -> None:
        super().__init__(**options)
        self.parse = parse

    def to_python(self, value: Any) -> tuple[Any, ...]:
        written = [each.strip() for each in value or () if each.strip()]
        if len(written) > MAX_VALUES or any(len(each) > MAX_VALUE_LENGTH for each in written):
            raise forms.ValidationError(f"it takes at most {MAX_VALUES} values of {MAX_VALUE_LENGTH} characters")
        try:
            return tuple(map(self.parse, written))
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class Option(django_filters.Filter):
    """A parameter that may be repeated."""

    field_class = _ValuesField
    negatable = False
    takes_regex = False

    def __init__(self, help_text: str, parse: Callable[[str], Any] = str, **options: Any) -> None:
        super().__init__(help_text=help_text, parse=parse, label="", **options)

    def filter(self, criteria: Criteria, values: tuple[Any, ...]) -> Criteria:
        if not values:
            return criteria
        return Criteria((*criteria.conditions, Condition(self.field_name, self.exclude, values)))


class Match(Option):
    """A filter: repeating it means OR, `-` means "has none", `NAME__not` excludes, and `NAME__regex` searches."""

    negatable = True

    def __init__(self, help_text: str, parse: Callable[[str], Any] = text, **options: Any) -> None:
        super().__init__(help_text, parse, **options)
        self.takes_regex = parse is text


class Filters(django_filters.FilterSet):
    """The base class for a list's parameters. It validates with django-filter, but gives `Criteria`, not a QuerySet."""

    def __init__(self, data: Any = None, *arguments: Any, **options: Any) -> None:
        if data is not None:
            # Copying every filter and building its form field would cost more than most questions do.
            self.__dict__.update(base_filters={name: each for name, each in self.base_filters.items() if name in data})
        super().__init__(data, *arguments, **options)

    @classmethod
    def get_filters(cls) -> dict[str, Option]:
        declared = super().get_filters()
        negations = {
            name + NEGATION: Option(
                f"Leave out what `{name}` would match.", each.extra["parse"], field_name=name, exclude=True
            )
            for name, each in declared.items()
            if each.negatable
        }
        patterns = {
            name + REGEX: Option(
                f"An RE2 pattern that matches anywhere in `{name}`.", NamePattern.parse, field_name=name
            )
            for name, each in declared.items()
            if each.takes_regex
        }
        return declared | negations | patterns

    @classmethod
    def criteria(cls, params: Params) -> Criteria:
        for name in params:
            if name not in cls.base_filters:
                close = difflib.get_close_matches(name[:64], list(cls.base_filters), n=1)
                known = ", ".join(each for each in cls.base_filters if not each.endswith((NEGATION, REGEX))) or "none"
                hint = f"did you mean `{close[0]}`?" if close else f"the parameters are: {known}"
                raise BadQuery(f"unknown parameter `{name[:64]}`; {hint}")
        filterset = cls(MultiValueDict({name: list(values) for name, values in params.items()}), Criteria())
        if not filterset.is_valid():
            name, errors = next(iter(filterset.errors.items()))
            raise BadQuery(f"bad value for `{name}`: {errors[0]}")
        criteria = Criteria()
        for name, values in filterset.form.cleaned_data.items():
            criteria = filterset.filters[name].filter(criteria, values)
        return Criteria(criteria.conditions, tuple(name for name in params if not filterset.form.cleaned_data[name]))


class ListFilters(Filters):
    ordering = Option("A key of the rows; `-name` descends. Separate several with commas.")


class InstanceFilters(ListFilters):
    instance = Match("The Argo CD instance.")
