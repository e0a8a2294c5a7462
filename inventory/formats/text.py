"""Turn bytes as people save them (gzip, a BOM, UTF-16, CRLF, warnings on top) into clean text."""

import codecs
import gzip
import io
import re
import zlib
from typing import IO

from inventory.formats.documents import InputError

MAX_INPUT_BYTES = 8 * 1024**3
_CHUNK = 256 * 1024
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What kubectl, helm and argocd write to standard error, which `2>&1` puts above the dump.
_TOOL_WARNING = re.compile(
    r"(Warning|WARNING|warning): |[IWE]\d{4} \d\d:\d\d:\d\d|(WARN|INFO)\[|time=\"[^\"]*\" level=(info|warning)"
    r"|Flag \S+ has been deprecated|\{\"level\":\"(info|warning)\""
)
_TOOL_ERROR = re.compile(r"Error from server|error: |Error: |Unable to connect|The connection to the server|FATA\[")
_BLANK_OR_COMMENT = re.compile(r"\s*(#|$)")


class _Replay(io.RawIOBase):
    """A stream with the bytes that were looked at put back; a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = head, rest

    def read(self, size: int = -1, /) -> bytes:
        if not self._head:
            return self._rest.read(size)
        found, self._head = self._head[:size], self._head[size:]
        return found


def _encoding(head: bytes) -> str:
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    if len(head) >= 4 and head[1] == head[3] == 0 != head[0]:
        return "utf-16-le"
    if len(head) >= 4 and head[0] == head[2] == 0 != head[1]:
        return "utf-16-be"
    return "utf-8"


class CleanText:
    """Reads as text with `\\n` line ends. Lines that are dropped stay as blank ones, so line numbers hold."""

    def __init__(self, stream: IO[bytes], max_bytes: int = MAX_INPUT_BYTES) -> None:
        magic = stream.read(2)
        replay = _Replay(magic, stream)
        self._bytes = gzip.GzipFile(fileobj=replay, mode="rb") if magic == b"\x1f\x8b" else replay
        self._max_bytes, self._bytes_read, self._lines = max_bytes, 0, 0
        head = self._read_bytes()
        head += self._read_bytes()
        self._encoding = _encoding(head)
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self._encoding)(), translate=True)
        self.head = self._without_warnings(self._decode(head))
        self._pending = io.StringIO(self.head)

    def _read_bytes(self) -> bytes:
        try:
            chunk = self._bytes.read(_CHUNK)
        except EOFError:
            raise InputError("the gzip data ends early, so the file is cut off", self._lines + 1) from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"the gzip data is damaged: {error}", self._lines + 1) from None
        self._bytes_read += len(chunk)
        if self._bytes_read > self._max_bytes:
            raise InputError(f"larger than the limit of {self._max_bytes / 1024**2:,.0f} MB")
        return chunk

    def _decode(self, chunk: bytes) -> str:
        try:
            text = self._decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            line = self._lines + error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"not {self._encoding.upper()} text; save it as UTF-8", line) from None
        self._lines += text.count("\n")
        # Joining files leaves their marks at the start of a line; DOS tools end a file with Ctrl-Z.
        return text.removeprefix("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")

    @staticmethod
    def _without_warnings(head: str) -> str:
        lines = head.split("\n")
        for number, line in enumerate(lines):
            if _TOOL_ERROR.match(line):
                raise InputError("the tool that wrote this reported an error, so it may be incomplete", number + 1)
            if _TOOL_WARNING.match(line) or (_BLANK_OR_COMMENT.match(line) and number < len(lines) - 1):
                lines[number] = ""
            else:
                break
        return "\n".join(lines)

    def read(self, size: int = _CHUNK, /) -> str:
        while not (text := self._pending.read(size)):
            chunk = self._read_bytes()
            self._pending = io.StringIO(self._decode(chunk))
            if not chunk:
                return self._pending.read()
        return text

    def read_all(self) -> str:
        return "".join(iter(self.read, ""))
