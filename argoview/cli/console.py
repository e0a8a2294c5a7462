"""Messages, progress, tables and JSON."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from itertools import chain, islice
from typing import NoReturn, TextIO, cast

import orjson

from argoview.cli.escaping import EscapingStream, escaped_json, escaped_text
from argoview.logs import printable
from inventory.formats.tables import Block, Row, as_text, json_chunks
from inventory.secrets.free_text import redacted
from inventory.sync.report import Progress
from inventory.warnings import Caveat

_ROWS_THAT_SET_WIDTHS = 2000
_SECONDS_BETWEEN_LINES = 2


def say(text: str) -> None:
    sys.stderr.write(redacted(text) + "\n")


def fail(message: str, code: int = 2) -> NoReturn:
    say(f"argoview: {message}")
    sys.exit(code)


def warn(warnings: Iterable[Caveat]) -> None:
    for each in warnings:
        say(f"warning: {each['code']}: {each['message']}")


@contextmanager
def progress() -> Iterator[Progress]:
    """Reports progress: as a bar on a terminal, otherwise as a line every few seconds."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def line(what: str, done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                say(what + (f": {done:,}" if done or total else "") + (f" of {total:,}" if total else ""))

        yield line
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn())
    # The bar is drawn with control characters. Rich prints other lines above it, and must not start new ones in them.
    terminal = Console(file=getattr(sys.stderr, "unescaped", sys.stderr), soft_wrap=True)
    with (
        bars.Progress(*columns, console=terminal, transient=True, redirect_stdout=False) as bar,
        redirect_stderr(cast(TextIO, EscapingStream(sys.stderr))),
    ):
        task = bar.add_task("starting", total=None)
        yield lambda what, done, total: bar.update(
            task, description=escaped_text(what), completed=done, total=total or None
        )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def print_table(columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Prints an aligned table as kubectl does, one line for each row, so that grep and awk work on it."""

    def cell(value: object) -> str:
        text = as_text(value)
        return (text if text.isprintable() else printable(" ".join(text.split()))) or "-"

    lines = ([cell(row[name]) for name in columns] for row in rows)
    first = [[name.upper() for name in columns], *islice(lines, _ROWS_THAT_SET_WIDTHS)]
    widths = [max(map(_width, column)) for column in zip(*first, strict=True)]
    for line in chain(first, lines):
        padded = (text + " " * (width - _width(text)) for text, width in zip(line, widths, strict=True))
        sys.stdout.write("  ".join(padded).rstrip() + "\n")


def json_text(value: object, indent: bool = False) -> str:
    return escaped_json(orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else 0).decode())


def print_json_list(blocks: Iterable[Block]) -> None:
    separator = "[\n"
    for chunk in json_chunks(blocks, b",\n"):
        sys.stdout.write(separator + escaped_json(chunk.decode()))
        separator = ",\n"
    sys.stdout.write("[]\n" if separator == "[\n" else "\n]\n")
