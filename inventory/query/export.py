"""Whole answers as JSON lines, a few rows at a time."""

from collections.abc import Iterator

import orjson

from inventory.formats.tables import json_chunks
from inventory.query.answer import Answer


def json_line_chunks(answer: Answer) -> Iterator[bytes]:
    """Yields JSON lines. The first has the number of rows, so that a client can detect a truncated reply."""
    yield orjson.dumps({"count": answer.count, "columns": list(answer.columns), "warnings": answer.warnings}) + b"\n"
    for chunk in json_chunks(answer.blocks(), b"\n"):
        yield chunk + b"\n"
