"""Whole answers as JSON lines, a few rows at a time."""

from collections.abc import Iterator
from itertools import islice

import orjson

from inventory.query.answer import Answer

_ROWS_IN_A_CHUNK = 1000


def json_line_chunks(answer: Answer) -> Iterator[bytes]:
    """Yields JSON lines. The first has the number of rows, so that a client can detect a truncated reply."""
    yield orjson.dumps({"count": answer.count, "columns": list(answer.columns), "warnings": answer.warnings}) + b"\n"
    rows = answer.all_rows()
    while chunk := list(islice(rows, _ROWS_IN_A_CHUNK)):
        yield b"\n".join(map(orjson.dumps, chunk)) + b"\n"
