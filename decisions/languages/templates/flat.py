"""The language without `goTemplate`: `{{tag}}` is replaced by the parameter of that name."""

from collections.abc import Mapping
from typing import Any

from decisions.base.errors import ArgoError
from decisions.base.limits import check_length
from decisions.languages.templates.go.values import GO_SPACE


def render_flat(text: str, params: Mapping[str, Any]) -> str:
    """Replaces each tag. One that names no string parameter stays as written."""
    if not _has_tag_on_one_line(text):
        return text
    pieces: list[str] = []
    position = length = 0
    while (start := text.find("{{", position)) >= 0:
        end = text.find("}}", start + 2)
        if end < 0:
            raise ArgoError("a `{{` is never closed", line=text.count("\n", 0, start) + 1)
        tag = text[start + 2 : end].strip(GO_SPACE)
        value = params.get(tag) if tag else None
        if not isinstance(value, str):
            value = text[start : end + 2]
        pieces += text[position:start], value
        length += start - position + len(value)
        check_length(length)
        position = end + 2
    return "".join(pieces) + text[position:]


def _has_tag_on_one_line(text: str) -> bool:
    if "\n" not in text:
        return "}}" in text.partition("{{")[2]
    return any(map(_has_tag_on_one_line, text.split("\n")))
