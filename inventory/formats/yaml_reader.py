"""YAML as Kubernetes reads it, built from libyaml's events so that a huge list is read item by item."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
)

from inventory.formats.documents import (
    MAX_DEPTH,
    MAX_OBJECT_CHARACTERS,
    Document,
    InputError,
    TextSource,
    too_deep,
    too_large,
)
from inventory.formats.scalars import plain_key, plain_value

MAX_ALIASED_VALUES = 1_000_000
_MAX_REMEMBERED_SCALARS = 50_000
_TAG = "tag:yaml.org,2002:"
_SLIPS = {
    r"^ *\t": "indent with spaces, not tabs",
    r"^```": "remove the Markdown fence",
    r"[:-]\xa0|^ *\xa0": "replace the no-break space with a plain one",
    r"^\s*(//|/\*)": "neither YAML nor JSON has such comments",
    r"^\s*\{\{": "render the template first",
}
_MERGE = object()
_UNSEEN = object()


def load_yaml_documents(text: str | bytes, *, allow_duplicate_keys: bool = False) -> list[Any]:
    """Every document of the text; an empty one is None."""
    reader = _Reader(io.BytesIO(text) if isinstance(text, bytes) else io.StringIO(text), allow_duplicate_keys)
    with reader.explaining_errors():
        return [reader.value(event, 0) for event in reader.documents()]


def load_yaml(text: str | bytes, *, allow_duplicate_keys: bool = False) -> Any:
    """The first document, as Go's YAML library gives it; None if there is none."""
    reader = _Reader(io.BytesIO(text) if isinstance(text, bytes) else io.StringIO(text), allow_duplicate_keys)
    with reader.explaining_errors():
        return next((reader.value(event, 0) for event in reader.documents()), None)


def stream_yaml(source: TextSource) -> Iterator[Document]:
    """Each document; one that is a list, or has `items`, gives its items one at a time instead."""
    reader = _Reader(source, allow_duplicate_keys=False)
    with reader.explaining_errors():
        for event in reader.documents():
            yield from reader.entries(event)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Reader:
    def __init__(self, source: TextSource | io.BytesIO, allow_duplicate_keys: bool) -> None:
        self._source = source
        self._next = yaml.CBaseLoader(self).get_event
        self._allow_duplicate_keys = allow_duplicate_keys
        self._anchors: dict[str, Any] = {}
        self._aliased = 0
        self._values: dict[str, Any] = {}
        self._keys: dict[str, Any] = {"<<": _MERGE}
        self._lines_read = 0
        self._last_read = ""
        self._object_size = 0
        self._object_line = 1

    def read(self, size: int = 16384, /) -> str | bytes:
        """libyaml's input, counted so that an endless object is refused before it fills memory."""
        self._lines_read += self._last_read.count("\n")
        chunk = self._source.read(size)
        # libyaml decodes bytes itself; this copy only serves the hints in error messages.
        self._last_read = chunk if isinstance(chunk, str) else chunk.decode(errors="replace")
        self._object_size += len(self._last_read)
        if self._object_size > MAX_OBJECT_CHARACTERS:
            raise too_large(self._object_line)
        return chunk

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except yaml.MarkedYAMLError as error:
            cause = f"not valid YAML: {error.problem}"
            if error.context and error.context_mark:
                cause += f" {error.context} that starts at line {error.context_mark.line + 1}"
            line = error.problem_mark.line + 1 if error.problem_mark else None
            raise InputError(cause + self._likely_cause(line or 0), line) from None
        except yaml.reader.ReaderError as error:
            before = self._last_read.partition(chr(error.character))[0] if error.character >= 0 else ""
            raise InputError(f"not valid YAML: {error.reason}", self._lines_read + before.count("\n") + 1) from None
        except UnicodeEncodeError:
            raise InputError("not valid YAML: it holds half of a surrogate pair", self._lines_read + 1) from None

    def _likely_cause(self, line: int) -> str:
        """libyaml notices some slips only on the next line, and names none of them."""
        at = max(line - self._lines_read, 0)
        nearby = "\n".join(self._last_read.split("\n")[max(at - 2, 0) : at])
        return next((f"; {hint}" for sign, hint in _SLIPS.items() if re.search(sign, nearby, re.MULTILINE)), "")

    def documents(self) -> Iterator[Any]:
        """The first event of each document's content, which the caller must read to its end."""
        self._next()
        while type(self._next()) is not StreamEndEvent:
            self._anchors.clear()
            event = self._next()
            self._start_object(event)
            yield event
            self._next()

    def _start_object(self, event: Any) -> None:
        self._object_size, self._object_line = 0, _line(event)
        if len(self._values) + len(self._keys) > _MAX_REMEMBERED_SCALARS:
            self._values, self._keys = {}, {"<<": _MERGE}

    def entries(self, start: Any) -> Iterator[Document]:
        if type(start) is SequenceStartEvent:
            yield from self._items(None)
            return
        if type(start) is not MappingStartEvent:
            yield Document(self.value(start, 0), _line(start))
            return
        document: dict[str, Any] = {}
        written: set[str] = set()
        is_list = False
        while type(event := self._next()) is not MappingEndEvent:
            key, first = self._key(event), self._next()
            if key is _MERGE:
                self._merge(document, self.value(first, 1), event)
                continue
            if key in written:
                raise self._duplicate(key, event, depth=0)
            written.add(key)
            if key == "items" and type(first) is SequenceStartEvent:
                for item in self._items(document):
                    is_list = True
                    yield item
                if not is_list:
                    document[key] = []
            else:
                document[key] = self.value(first, 1)
        if not is_list:
            yield Document(document, _line(start))
        elif "apiVersion" in document and "kind" not in document:
            # kubectl writes `kind: List` after the items, so its absence is the one sign of a cut-off dump.
            raise InputError("the list ends before its `kind`, so the file is cut off", _line(event))

    def _items(self, enclosing: dict[str, Any] | None) -> Iterator[Document]:
        while type(event := self._next()) is not SequenceEndEvent:
            self._start_object(event)
            yield Document(self.value(event, 1), _line(event), enclosing)

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            if event.anchor not in self._anchors:
                raise InputError(f"the alias *{event.anchor} has no complete anchor before it", _line(event))
            return self._copy(self._anchors[event.anchor], depth, event)
        if depth > MAX_DEPTH:
            raise too_deep(_line(event))
        if kind is ScalarEvent:
            found = self._scalar(event)
        elif kind is MappingStartEvent:
            found = self._mapping(depth)
        else:
            found = []
            while type(item := self._next()) is not SequenceEndEvent:
                found.append(self.value(item, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = found
        return found

    def _mapping(self, depth: int) -> dict[str, Any]:
        # Nearly all of a dump's time is spent here, so remembered plain scalars skip the general path.
        found: dict[str, Any] = {}
        merged: set[str] | tuple[()] = ()
        next_event, keys, values = self._next, self._keys, self._values
        while type(key_event := next_event()) is not MappingEndEvent:
            key = None
            if type(key_event) is ScalarEvent and key_event.implicit[0] and not key_event.anchor:
                key = keys.get(key_event.value)
            if key is None:
                key = self._key(key_event)
            event = next_event()
            value = _UNSEEN
            if type(event) is ScalarEvent and event.implicit[0] and not event.anchor:
                value = values.get(event.value, _UNSEEN)
            if value is _UNSEEN:
                value = self.value(event, depth + 1)
            if key is _MERGE:
                merged = {*merged, *self._merge(found, value, key_event)}
                continue
            if key in found and key not in merged and not self._allow_duplicate_keys:
                raise self._duplicate(key, key_event, depth)
            found[key] = value
        return found

    @staticmethod
    def _duplicate(key: str, event: Any, depth: int) -> InputError:
        hint = "; put `---` between two objects" if depth == 0 else ""
        return InputError(f"the key `{key}` appears twice{hint}", _line(event))

    @staticmethod
    def _merge(into: dict[str, Any], value: Any, event: Any) -> list[str]:
        """Go applies `<<` where it stands, so it overrides the keys before it; of several maps the first wins."""
        maps = value if isinstance(value, list) else [value]
        if not all(isinstance(each, dict) for each in maps):
            raise InputError("`<<` takes a map or a list of maps", _line(event))
        for each in reversed(maps):
            into.update(each)
        return [key for each in maps for key in each]

    def _key(self, event: Any) -> Any:
        if type(event) is ScalarEvent and event.tag is None and not event.style and not event.anchor:
            if event.value not in self._keys:
                try:
                    self._keys[event.value] = plain_key(event.value)
                except ValueError as error:
                    raise InputError(str(error), _line(event)) from None
            return self._keys[event.value]
        key = self.value(event, MAX_DEPTH - 8)
        if key is None or isinstance(key, dict | list):
            raise InputError("a key must be text; quote a value that starts with `{{`", _line(event))
        return key if isinstance(key, str) else plain_key(str(key))

    def _scalar(self, event: Any) -> Any:
        text, tag = event.value, event.tag
        try:
            if tag is None and not event.style:
                self._values[text] = value = plain_value(text)
                return value
            if tag == _TAG + "binary":
                return base64.b64decode(text).decode(errors="replace")
            if tag in (_TAG + "int", _TAG + "float", _TAG + "bool", _TAG + "null"):
                if isinstance(value := plain_value(text), str):
                    raise ValueError(f"the value does not fit its tag !!{tag.removeprefix(_TAG)}")
                return value
        except ValueError as error:
            raise InputError(str(error), _line(event)) from None
        return text

    def _copy(self, value: Any, depth: int, alias: Any) -> Any:
        """An alias becomes a copy, as it does in JSON; counting the copies stops a file that explodes."""
        self._aliased += 1 + (len(value) // 16 if isinstance(value, str) else 0)
        if self._aliased > MAX_ALIASED_VALUES:
            raise InputError(f"aliases expand to more than {MAX_ALIASED_VALUES:,} values", _line(alias))
        if depth > MAX_DEPTH:
            raise too_deep(_line(alias))
        if isinstance(value, dict):
            return {key: self._copy(each, depth + 1, alias) for key, each in value.items()}
        if isinstance(value, list):
            return [self._copy(each, depth + 1, alias) for each in value]
        return value
