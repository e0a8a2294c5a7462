"""Numbers and lists in messages."""

import re
from collections.abc import Iterable, Sequence

NAMED_AT_MOST = 10


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else re.sub('(?<=[^aeiou])y$', 'ie', noun) + 's'}"


def capitalized(text: str) -> str:
    """Leaves a name or an address at the start as it is written."""
    is_word = re.match(r"(?!(argoview|kustomize|kubectl|git)\b)[a-z]+[',:;.]?s?(\s|$)", text)
    return text[0].upper() + text[1:] if is_word else text


def sentence(text: str) -> str:
    return capitalized(text) if text.endswith((".", "?")) else f"{capitalized(text)}."


def span_of_time(seconds: int) -> str:
    """A time in its two largest units, such as `1 hour` or `2 days 3 hours`."""
    parts: list[str] = []
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1)):
        number, seconds = divmod(seconds, size)
        if number or parts:
            parts.append(counted(number, unit) if number else "")
    return " ".join(parts[:2]).strip() or "0 seconds"


def some_of(names: Sequence[str], total: int = 0, most: int = NAMED_AT_MOST, separator: str = ", ") -> str:
    """Joins the first few names, and says how many more there are."""
    more = max(total, len(names)) - len(names[:most])
    return separator.join(names[:most]) + (f" and {more:,} more" if more else "")


def listed(names: Iterable[str]) -> str:
    """The first few names, each in backticks."""
    return some_of([f"`{name}`" for name in names])


def plural_of_kind(kind: str) -> str:
    if kind.endswith("s"):
        return f"{kind}es" if kind.endswith(("ss", "us")) else kind
    return re.sub("(?<=[^aeiou])y$", "ie", kind) + "s"
