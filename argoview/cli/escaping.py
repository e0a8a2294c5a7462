"""Keeps text from git or a cluster from acting on a terminal or on a CI runner.

All output passes `EscapingStream`. A format that has escapes of its own uses them first, and leaves it nothing to do.
"""

import re
import sys
from contextlib import suppress
from typing import Any, TextIO

from argoview.logs import printable

# .NET's runners compare by culture, and so pass over invisible characters.
_UNSEEN = r"[^\w\x00-\x7f]*"
# GitHub, Gitea and Forgejo take `::name::` after white space. With no further colon, as in a hosts file, it is none.
_AT_LINE_START = rf"^[^\w!-~\n]*:{_UNSEEN}:(?![^:\n]*\n)"
# These count anywhere in a line: GitHub's older `##[name]`, Azure's `##vso[` and TeamCity's `##teamcity[`.
_ANYWHERE = rf"#{_UNSEEN}#[a-zA-Z\x80-\U0010ffff]*\["
# GitLab's section markers need control characters, which `printable` escapes.
_COMMAND = re.compile(f"{_AT_LINE_START}|{_ANYWHERE}", re.MULTILINE)
_QUOTED_OR_FIRST_CELL = re.compile(r'"[^"]*"|^[^",\n]+', re.MULTILINE)


def _without_commands(text: str, escape: str) -> str:
    """Replaces the last character of what opens a command. `escape` formats it, as `char` or as its `code`."""
    if text.isascii() and "::" not in text and ("#" not in text or "##" not in text):  # one character is found faster
        return text  # the search would slow a list of a million rows
    return _COMMAND.sub(lambda found: found[0][:-1] + escape.format(char=found[0][-1], code=ord(found[0][-1])), text)


def escaped_text(text: str, line_so_far: str = "") -> str:
    """`line_so_far` is written already, and may hold the first half of a command's opening."""
    return _without_commands(line_so_far + printable(text), "\\{char}")[len(line_so_far) :]


def escaped_html(text: str) -> str:
    return _without_commands(text, "&#{code};")


def escaped_json(text: str) -> str:
    if not text.isascii() or "\x7f" in text:  # JSON allows some control characters as they are
        text = "".join(each if printable(each) == each else f"\\u{ord(each):04x}" for each in text)
    return _without_commands(text, "\\u{code:04x}")


def escaped_yaml(text: str) -> str:
    """Only a double-quoted scalar has escapes, and a folded one can start a line with any of its words."""
    if escaped_text(text) == text:
        return text
    import yaml  # slow to import

    events = list(yaml.parse(text, yaml.CBaseLoader))
    for event in events:
        # The colon follows a key.
        if isinstance(event, yaml.ScalarEvent) and escaped_text(f"{event.value}:") != f"{event.value}:":
            event.style, event.implicit = '"', (True, True)
    return _without_commands(yaml.emit(events, Dumper=yaml.CDumper, allow_unicode=True, width=-1), "\\x{code:02x}")


def escaped_csv(text: str) -> str:
    """Quotes a row's first cell if it opens a command. CSV has no escape for one elsewhere."""
    if _without_commands(text, "") == text:
        return text
    return _QUOTED_OR_FIRST_CELL.sub(lambda cell: f'"{cell[0]}"' if _COMMAND.match(cell[0]) else cell[0], text)


class EscapingStream:
    """Stands in for standard output or error, so that logs, tracebacks and usage errors are escaped too."""

    def __init__(self, unescaped: TextIO, flush_first: TextIO | None = None) -> None:
        self.unescaped, self._flush_first, self._line = unescaped, flush_first, ""

    def write(self, text: str) -> int:
        if self._flush_first:
            # A runner joins both streams. Half a line that waits in a buffer would come out as a line of its own.
            with suppress(OSError, ValueError):
                self._flush_first.flush()
        line = self._line
        escaped = escaped_text(text, line)
        self.unescaped.write(escaped)
        self._line = (line + escaped).rpartition("\n")[2]
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unescaped, name)


def escape_standard_streams() -> None:
    for name, flush_first in (("stdout", None), ("stderr", sys.stdout)):
        if (stream := getattr(sys, name)) and not isinstance(stream, EscapingStream):
            setattr(sys, name, EscapingStream(stream, flush_first))
