"""Reads a file as people save it: gzipped, with a BOM, as UTF-16, with CRLF, or copied from a terminal."""

import gzip
import io
import json
import re
import zlib
from typing import IO, Any, cast

from inventory.formats.documents import InputError

MAX_INPUT_BYTES = 8 * 1024**3
_CHUNK = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
# What kubectl, helm and argocd write to standard error, which `2>&1` puts above the dump.
_TOOL_WARNING = re.compile(
    r"(Warning|WARNING|warning): |[IWE]\d{4} \d\d:\d\d:\d\d|(WARN|INFO)\[|time=\"[^\"]*\" level=(info|warning)"
    r"|Flag \S+ has been deprecated|\{\"level\":\"(info|warning)\""
)
_TOOL_ERROR = re.compile(r"Error from server|error: |Error: |Unable to connect|The connection to the server|FATA\[")
# A shell's prompt, such as `$`, `ana@box:~$`, `[ana@box ops]$` or `PS C:\\>`, before a command that prints objects.
_PROMPT = re.compile(
    r"((?:\(\S+\) )?(?:PS [^>]*>|\[[^\]]*\] ?[$#]|\S+@\S+(?: \S+)? ?[$#%]|[^\s#]*[$%>\u276f]))"
    r" ?(?:sudo )?(?:kubectl|k|oc|argocd|helm|kustomize|cat)(?:\.exe)? "
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_BLANK_OR_COMMENT = re.compile(r"\s*(#|$)")


class _CountedBytes(io.RawIOBase):
    """Counts a stream's bytes, for the size limit, and its lines, for errors. Each read is full, even on a pipe."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, max_bytes: int) -> None:
        self._stream, self._max_bytes = stream, max_bytes
        self._size = 0
        self.line = 1

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            chunk = self._stream.read(len(buffer))
        except EOFError:
            raise InputError("the gzip data ends early, so the file is cut off", self.line) from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"the gzip data is damaged: {error}", self.line) from None
        self._size += len(chunk)
        if self._size > self._max_bytes:
            raise InputError(f"larger than the limit of {self._max_bytes / 1024**2:,.0f} MB")
        self.line += chunk.count(b"\n")
        buffer[: len(chunk)] = chunk
        return len(chunk)


def unpacked(stream: IO[bytes], max_bytes: int = MAX_INPUT_BYTES) -> io.BufferedReader:
    """Gives a stream's bytes, unzipped if they are gzip. Reading more than `max_bytes` raises InputError."""
    data: io.BufferedReader = io.BufferedReader(_CountedBytes(stream, max_bytes))
    if data.peek().startswith(_GZIP_MAGIC):
        return io.BufferedReader(_CountedBytes(gzip.GzipFile(fileobj=data), max_bytes))
    return data


class CleanText:
    """A byte stream read as text with LF line ends. Dropped lines stay as blank ones, to keep line numbers right."""

    def __init__(self, stream: IO[bytes], max_bytes: int = MAX_INPUT_BYTES) -> None:
        data = unpacked(stream, max_bytes)
        self._bytes = cast(_CountedBytes, data.raw)
        self._prompt: re.Pattern[str] | None = None
        self._text = io.TextIOWrapper(data, json.detect_encoding(data.peek(4)))
        self.head = self._without_prompts(self._without_warnings(self._next_chunk(2 * _CHUNK)))
        self._pending = io.StringIO(self.head)

    def _next_chunk(self, size: int = _CHUNK) -> str:
        try:
            text = self._text.read(size) + self._text.readline(_CHUNK)
        except UnicodeDecodeError as error:
            line = self._bytes.line - error.object.count(b"\n", error.start)
            raise InputError(f"not {error.encoding.upper()} text; save it as UTF-8", line) from None
        text = self._without_prompts(_COLOUR.sub("", text) if "\x1b" in text else text)
        # Joining files leaves their BOMs at the start of a line; DOS tools end a file with Ctrl-Z.
        return text.removeprefix("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")

    def _without_prompts(self, text: str) -> str:
        return self._prompt.sub("", text) if self._prompt else text

    def _without_warnings(self, head: str) -> str:
        lines = head.split("\n")
        for number, line in enumerate(lines):
            if _TOOL_ERROR.match(line):
                raise InputError("the tool that wrote this reported an error, so it may be incomplete", number + 1)
            if prompt := _PROMPT.match(line[:1000]):
                self._prompt = re.compile(rf"^{re.escape(prompt[1])}.*", re.MULTILINE)
            elif _TOOL_WARNING.match(line) or (_BLANK_OR_COMMENT.match(line) and number < len(lines) - 1):
                lines[number] = ""
            else:
                break
        return "\n".join(lines)

    def read(self, size: int = _CHUNK, /) -> str:
        if text := self._pending.read(size):
            return text
        self._pending = io.StringIO(self._next_chunk())
        return self._pending.read(size)

    def read_all(self) -> str:
        return "".join(iter(self.read, ""))
