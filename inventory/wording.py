"""Numbers and lists in messages."""

from collections.abc import Iterable, Sequence

NAMED_AT_MOST = 10


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str], total: int = 0, most: int = NAMED_AT_MOST, separator: str = ", ") -> str:
    """Joins the first few names, and says how many more there are."""
    more = max(total, len(names)) - len(names[:most])
    return separator.join(names[:most]) + (f" and {more:,} more" if more else "")


def listed(names: Iterable[str]) -> str:
    """The first few names, each in backticks."""
    return some_of([f"`{name}`" for name in names])
