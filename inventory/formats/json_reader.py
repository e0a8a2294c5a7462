"""JSON read value by value: one document, several in a row, or a list too large to hold at once."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from inventory.formats.documents import MAX_OBJECT_CHARACTERS, Document, InputError, TextSource, too_deep, too_large

_CHUNK = 1024 * 1024
_COMMENT = "not valid JSON: JSON has no comments; remove this one"
_BLANK = re.compile(r"[ \t\r\n\ufeff]*")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number that JSON has")


_decode = json.JSONDecoder(parse_constant=_refuse_constant).raw_decode


def stream_json(source: TextSource) -> Iterator[Document]:
    """Yields each document. For an array, or an object with `items`, it yields the items one at a time.

    An object whose `items` are empty is yielded itself.
    """
    reader = _JsonReader(source)
    while sign := reader.peek():
        if sign == "[":
            yield from reader.items(None)
        elif sign == "{":
            yield from reader.document()
        else:
            raise reader.unexpected("`{` or `[`")


class _JsonReader:
    def __init__(self, source: TextSource) -> None:
        self._source = source
        self._text = ""
        self._at = 0
        self._line = 1
        self._counted = 0
        self._ended = False

    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def _read_more(self) -> bool:
        self.line()
        chunk = "" if self._ended else self._source.read(max(_CHUNK, len(self._text) - self._at))
        self._text, self._at, self._counted = self._text[self._at :] + chunk, 0, 0
        self._ended = not chunk
        return bool(chunk)

    def peek(self) -> str:
        """The next character that is not blank; empty at the end."""
        while True:
            self._at = _BLANK.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def unexpected(self, wanted: str) -> InputError:
        cause = f"not valid JSON: expected {wanted}" if self.peek() else "the JSON ends early, so the file is cut off"
        return InputError(_COMMENT if self.peek() == "/" else cause, self.line())

    def _take(self, signs: str) -> str:
        sign = self.peek()
        if not sign or sign not in signs:
            raise self.unexpected(" or ".join(f"`{each}`" for each in signs))
        self._at += 1
        return sign

    def _value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                at_the_end = error.msg.startswith("Unterminated") or len(self._text) - error.pos < 8
                if at_the_end and len(self._text) - self._at > MAX_OBJECT_CHARACTERS:
                    raise too_large(self.line()) from None
                line = self.line() + self._text.count("\n", self._at, error.pos)
                cut_off = error.msg.startswith("Unterminated") or not self._text[error.pos :].strip()
                if self._text.startswith(("//", "/*"), error.pos):
                    raise InputError(_COMMENT, line) from None
                if at_the_end and self._read_more():
                    continue
                problem = error.msg.removesuffix(" at").lower()
                cause = "the JSON ends early, so the file is cut off" if cut_off else f"not valid JSON: {problem}"
                raise InputError(cause, line) from None
            except RecursionError:
                raise too_deep(self.line()) from None
            except ValueError as error:
                raise InputError(f"not valid JSON: {str(error).partition(';')[0]}", self.line()) from None
            if end - self._at > MAX_OBJECT_CHARACTERS:
                raise too_large(self.line())
            # A number at the very end of what has been read may go on in the next chunk.
            if len(self._text) - end > 2 or self._ended:
                self._at = end
                return value
            self._read_more()

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() == closing:
            self._take(closing)
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def items(self, enclosing: dict[str, Any] | None) -> Iterator[Document]:
        for _ in self._members("[", "]"):
            self.peek()
            line = self.line()
            yield Document(self._value(), line, enclosing)

    def document(self) -> Iterator[Document]:
        document: dict[str, Any] = {}
        line, is_list = self.line(), False
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self.unexpected("a key in double quotes")
            key = self._value()
            self._take(":")
            if key == "items" and self.peek() == "[":
                for item in self.items(document):
                    is_list = True
                    yield item
                if not is_list:
                    document[key] = []
            else:
                document[key] = self._value()
        if not is_list:
            yield Document(document, line)
