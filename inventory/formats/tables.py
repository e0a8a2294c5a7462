"""Rows as text and as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import orjson

Row = dict[str, Any]

_ROWS_IN_A_CHUNK = 1000
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")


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
    text = value if type(value) is str else as_text(value)
    return f"'{text}" if text.startswith(_STARTS_A_FORMULA) and type(value) is not int else text


def csv_chunks(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    remaining = iter(rows)
    chunk = [list(map(_cell, columns))]
    while chunk:
        text = io.StringIO()
        csv.writer(text).writerows(chunk)
        yield text.getvalue()
        chunk = [[_cell(row[name]) for name in columns] for row in islice(remaining, _ROWS_IN_A_CHUNK)]
