"""Rows as text, as CSV and as JSON."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any, AnyStr, NamedTuple, TypeVar

import orjson

Row = dict[str, Any]
T = TypeVar("T")

_ROWS_IN_A_CHUNK = 1000
_STARTS_A_FORMULA = "=+-@\t\r\n"
_NEEDS_QUOTES = ',"\r\n'


class ColumnGroup(NamedTuple):
    """Adjacent columns whose values repeat together, such as those of a resource's Application."""

    columns: dict[str, list[Any]]
    picks: list[int] | None = None  # for each row, its position in the columns; None if they have a value for each row

    def spread(self, values: Iterable[T]) -> Iterable[T]:
        """Turns one value for each position into one for each row."""
        return values if self.picks is None else map(list(values).__getitem__, self.picks)


@dataclass(frozen=True)
class RowsByColumn:
    """Rows that can be written without making a dict of each, and with what they share encoded only once."""

    groups: Sequence[ColumnGroup]

    def __iter__(self) -> Iterator[Row]:
        columns = {name: group.spread(values) for group in self.groups for name, values in group.columns.items()}
        return (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))

    def lines(self, comma: AnyStr, encode: Callable[[str, list[Any]], Iterable[AnyStr]]) -> Iterable[AnyStr]:
        """Joins the cells of each row. `encode` makes them from a column's name and values."""

        def joined(columns: list[Iterable[AnyStr]]) -> Iterable[AnyStr]:
            return columns[0] if len(columns) == 1 else map(comma.join, zip(*columns, strict=True))

        return joined(
            [group.spread(joined([encode(*each) for each in group.columns.items()])) for group in self.groups]
        )


# Some rows of a list. Long lists are passed on in blocks, so that they are never in memory whole.
Block = list[Row] | RowsByColumn


def in_chunks(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, _ROWS_IN_A_CHUNK)):
        yield chunk


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and not any(isinstance(each, dict | list) for each in value.values()):
        return ",".join(f"{key}={as_text(each)}" for key, each in value.items())
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ",".join(value)
    return orjson.dumps(value).decode()


def _cell(value: Any) -> str:
    """Formats a CSV cell. One that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = as_text(value)
    if text and text[0] in _STARTS_A_FORMULA and type(value) is not int:
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if any(map(text.__contains__, _NEEDS_QUOTES)) else text


def _cells(values: list[Any]) -> Iterable[str]:
    """Most columns are texts that need no change, which a few searches of the whole column can tell."""
    if set(map(type, values)) == {str}:
        has_formula = not {each[:1] for each in values}.isdisjoint(_STARTS_A_FORMULA)
        if not has_formula and not any(map("".join(values).__contains__, _NEEDS_QUOTES)):
            return values
    return map(_cell, values)


def csv_chunks(columns: Sequence[str], blocks: Iterable[Block]) -> Iterator[str]:
    """Writes what the `csv` module would. A block that is by column must have just these columns, in this order."""

    def lines(block: Block) -> Iterable[str]:
        if isinstance(block, list):
            block = RowsByColumn([ColumnGroup({name: [row[name] for row in block]}) for name in columns])
        return block.lines(",", lambda _, values: _cells(values))

    for chunk in chain([[",".join(map(_cell, columns))]], chain.from_iterable(map(in_chunks, map(lines, blocks)))):
        # A blank line would not be read as a row.
        yield "\r\n".join([*(line or '""' for line in chunk), ""])


def _members(name: str, values: list[Any]) -> Iterable[bytes]:
    return map(bytes.__add__, repeat(orjson.dumps(name) + b":"), map(orjson.dumps, values))


def json_chunks(blocks: Iterable[Block], separator: bytes) -> Iterator[bytes]:
    """Writes each row as a JSON object. The separator stands between those of a chunk, and not after the last."""

    def members(block: Block) -> Iterable[bytes]:
        return (orjson.dumps(row)[1:-1] for row in block) if isinstance(block, list) else block.lines(b",", _members)

    for chunk in chain.from_iterable(map(in_chunks, map(members, blocks))):
        yield b"{%b}" % (b"}%b{" % separator).join(chunk)
