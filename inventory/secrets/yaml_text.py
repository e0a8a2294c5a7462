"""Changes values inside a YAML or JSON text, and leaves the rest of the text as it is written."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import yaml

from inventory.secrets.free_text import TAG, without_tags

_MAX_DEPTH = 100
_MAX_REPEATS = 20  # times the length of the text
_LINE = re.compile(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|\Z)")
_ONLY_TAGS = re.compile(rf"(?m)^[ \t]*(?:{TAG.pattern}[ \t]*)+\r?$")
_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*\s+)+")
_BLOCK = re.compile(r"[^\n]*\n(?:[ \r]*\n)*( *)((?s:.*\S)?)")


class ScalarInText(str):
    """A value, with the place where it is written, inside any quotes."""

    start: int
    end: int
    style: str
    indent: str = ""  # of a block's lines


@dataclass
class YamlText:
    """`documents` has maps, lists and a `ScalarInText` for each value. It may be a template."""

    text: str
    documents: list[Any] = field(default_factory=list)
    _scalars: list[ScalarInText] = field(default_factory=list)
    _anchors: dict[str, ScalarInText | None] = field(default_factory=dict)  # None for a map or a list
    _repeated: int = 0  # characters, through aliases

    @classmethod
    def read(cls, text: str) -> "YamlText | None":
        """Gives None for a text that is not YAML, or that holds no map or list."""
        result = cls(text)
        # Each character keeps its place. A line of tags, such as `{{ if }}`, becomes a blank one.
        plain = without_tags(_ONLY_TAGS.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]), text))
        try:
            result._parse(plain)
        except (yaml.YAMLError, ValueError):
            return None
        return result if any(isinstance(each, dict | list) for each in result.documents) else None

    def _parse(self, plain: str) -> None:
        starts = list(accumulate(map(len, _LINE.findall(plain)), initial=0))
        starts[0] = int(plain.startswith("\ufeff"))
        events = yaml.parse(plain, yaml.CBaseLoader)

        def node(event: Any, depth: int) -> Any:
            if depth > _MAX_DEPTH:
                raise ValueError("too deep")
            if isinstance(event, yaml.ScalarEvent):
                return self._scalar(event, starts)
            if isinstance(event, yaml.AliasEvent):
                return self._alias(event, starts)
            if event.anchor:
                self._anchors[event.anchor] = None
            items: list[Any] = []
            while not isinstance(inner := next(events), yaml.CollectionEndEvent):
                is_key = isinstance(event, yaml.MappingStartEvent) and len(items) % 2 == 0
                items.append(inner.value if is_key and isinstance(inner, yaml.ScalarEvent) else node(inner, depth + 1))
            return items if isinstance(event, yaml.SequenceStartEvent) else _as_maps(items)

        self.documents = [node(event, 0) for event in events if isinstance(event, yaml.NodeEvent)]

    def _alias(self, event: Any, line_starts: list[int]) -> ScalarInText | None:
        if event.anchor not in self._anchors:
            return self._after_sign(*_span(event, line_starts))
        self._repeated += len(self._anchors[event.anchor] or "")
        return self._anchors[event.anchor] if self._repeated < _MAX_REPEATS * len(self.text) else None

    def _after_sign(self, start: int, end: int) -> ScalarInText:
        """For a password that starts with `*` or `!` and lacks quotes. The sign stays, and so does the mistake."""
        scalar = ScalarInText(self.text[start + 1 : end])
        scalar.start, scalar.end, scalar.style = start + 1, end, ""
        self._scalars.append(scalar)
        return scalar

    def _scalar(self, event: Any, line_starts: list[int]) -> ScalarInText:
        start, end = _span(event, line_starts)
        if event.tag and not (event.value or event.style or event.anchor or self.text.startswith("!!", start)):
            return self._after_sign(start, end)
        if prefix := _ANCHOR_AND_TAG.match(self.text, start, end):
            start = prefix.end()
        value, indent = event.value, ""
        if event.style in ("|", ">"):
            block = _BLOCK.match(self.text, start, end)
            (start, end), indent = (block.span(2), block[1]) if block else ((end, end), "")
            value = self.text[start:end].replace("\n" + indent, "\n")
        elif event.style:
            start, end = start + 1, end - 1
        if "{{" in self.text[start:end] and not indent:
            value = self.text[start:end]
        scalar = ScalarInText(value)
        scalar.start, scalar.end, scalar.style, scalar.indent = start, end, event.style or "", indent
        self._scalars.append(scalar)
        if event.anchor:
            self._anchors[event.anchor] = scalar
        return scalar

    def written(self, documents: list[Any], between: Callable[[str], str]) -> str:
        """Writes a changed copy of `documents` into the text. `between` changes the rest, such as comments."""
        changes = {id(old): new for old, new in _changed(self.documents, documents)}
        pieces: list[str] = []
        at = 0
        for scalar in self._scalars:
            start, end, text = scalar.start, scalar.end, self.text[scalar.start : scalar.end]
            if (new := changes.get(id(scalar))) is not None:
                if scalar.style in ("|", ">"):
                    text = re.sub(r"\n(?=[^\n])", "\n" + scalar.indent, new)
                elif text == scalar or re.fullmatch(r"[\w+/=-]+", new):
                    text = new
                else:  # it has escapes, or is folded
                    quote = len(scalar.style)
                    start, end, text = start - quote, end + quote, json.dumps(new)
            pieces += between(self.text[at:start]), text
            at = end
        return "".join([*pieces, between(self.text[at:])])


def _span(event: Any, line_starts: list[int]) -> tuple[int, int]:
    start, end = event.start_mark, event.end_mark
    return line_starts[start.line] + start.column, line_starts[end.line] + end.column


def _as_maps(items: list[Any]) -> Any:
    """Pairs keys and values. A key that is repeated, as in a template's `else`, starts a further map."""
    maps: list[dict[str, Any]] = [{}]
    for key, value in zip(map(str, items[::2]), items[1::2], strict=True):
        if key in maps[-1]:
            maps.append({each: maps[-1][each] for each in ("kind", "name") if each in maps[-1]})
        maps[-1][key] = value
    return maps if len(maps) > 1 else maps[0]


def _changed(old: Any, new: Any) -> Iterator[tuple[ScalarInText, str]]:
    if isinstance(old, dict):
        for key, item in old.items():
            yield from _changed(item, new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            yield from _changed(*pair)
    elif old != new:
        yield old, new
