"""JSON and YAML, byte for byte as Go's libraries write them, and read into Go's types."""

import io
import json
import math
import re
from collections.abc import Iterator
from functools import cmp_to_key
from typing import Any

import yaml

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.base.limits import MAX_DEPTH
from decisions.languages.templates.go.printing import float_text, refuse_random_order, text_of
from decisions.languages.templates.go.values import NIL_TYPES, GoStruct, from_json_value, to_bytes, valid_text, weigh
from inventory.formats.documents import InputError
from inventory.formats.scalars import plain_value
from inventory.formats.yaml_reader import load_yaml

_HTML_CHARACTERS = re.compile("[<>&]")
_ALWAYS_ESCAPED = re.compile("[\u2028\u2029\udc80-\udcff]")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_YAML_TIME = re.compile(
    r"[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?"
    r"|\d{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])"
    r"([Tt]\d\d?:\d\d?:\d\d?(\.\d+)?(Z|[-+]\d\d:\d\d)| \d\d?:\d\d?:\d\d?(\.\d+)?)?",
    re.ASCII,
)


def _json_number(number: float) -> str:
    if not math.isfinite(number):
        raise ArgoError(f"JSON cannot hold {float_text(number)}")
    return float_text(number, 21, -6).replace("e-0", "e-")


def _json_string(text: str, escape_html: bool) -> str:
    def escape(found: re.Match[str]) -> str:
        return f"\\u{ord(valid_text(found[0])):04x}"

    encoded = _ALWAYS_ESCAPED.sub(escape, json.dumps(text, ensure_ascii=False))
    return _HTML_CHARACTERS.sub(escape, encoded) if escape_html else encoded


class RawJson(GoStruct):
    """Kubernetes' holder of any JSON. It has no fields to look into, and prints as its bytes."""

    go_type = "v1.JSON"

    def __init__(self, value: Any) -> None:
        self.value = value

    def __str__(self) -> str:
        return f"{{[{' '.join(map(str, to_bytes(to_json(self.value))))}]}}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RawJson) and self.value == other.value

    def __hash__(self) -> int:
        return hash(str(self))

    def member(self, name: str, arguments: list[Any]) -> Any:
        raise Unknown(f"argoview does not reproduce `{name}` of a {self.go_type}; pass it through `toJson`")


def to_json(value: Any, escape_html: bool = True, margin: str | None = None) -> str:
    """Writes JSON as Go does. With a margin, which is empty at the top, it is indented."""
    if value is None or isinstance(value, NIL_TYPES):
        return "null"
    if isinstance(value, RawJson):
        return to_json(value.value, margin=margin)
    if isinstance(value, GoStruct):
        raise Unknown(f"argoview does not reproduce the JSON of a {value.go_type}")
    if isinstance(value, str):
        return _json_string(value, escape_html)
    if isinstance(value, float):
        return _json_number(value)
    if not isinstance(value, dict | list):
        return text_of(value)
    refuse_random_order(value)
    inner, colon = (None, ":") if margin is None else (margin + "  ", ": ")
    if isinstance(value, dict):
        opening, closing = "{}"
        items = [_json_string(k, escape_html) + colon + to_json(value[k], escape_html, inner) for k in sorted(value)]
    else:
        opening, closing = "[]"
        items = [to_json(item, escape_html, inner) for item in value]
    if inner is None or not items:
        return opening + ",".join(items) + closing
    return f"{opening}\n{inner}" + f",\n{inner}".join(items) + f"\n{margin}{closing}"


def from_json(text: str, keep_integers: bool = False) -> Any:
    def finite(number: str) -> float:
        if not math.isfinite(value := float(number)):
            raise ValueError(f"{number[:30]} is not a JSON number")
        return value

    def whole(number: str) -> float:
        return int(number) if keep_integers and len(number) < 20 else finite(number)

    def without_surrogates(value: Any) -> Any:
        if isinstance(value, dict):
            return {without_surrogates(key): without_surrogates(item) for key, item in value.items()}
        if isinstance(value, list):
            return [without_surrogates(item) for item in value]
        return _LONE_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value

    try:
        value = json.loads(text, parse_int=whole, parse_float=finite, parse_constant=finite)
    except RecursionError:
        raise LimitExceeded(f"JSON is nested deeper than the limit of {MAX_DEPTH} levels") from None
    except ValueError as error:
        raise ArgoError(f"not valid JSON: {error}") from None
    weigh(value)
    return without_surrogates(value)


def read_first_document(text: str | bytes) -> Any:
    try:
        return load_yaml(text, allow_duplicate_keys=True)
    except InputError as error:
        if "more than" in str(error):  # our limits on depth, size and aliases, which Go does not share
            raise LimitExceeded(str(error)) from None
        raise ArgoError(str(error)) from None


def from_yaml(text: str | bytes) -> Any:
    value = read_first_document(text)
    weigh(value)
    return from_json_value(value)


def _reads_as_string(text: str) -> bool:
    if not text or _YAML_TIME.fullmatch(text):
        return False
    try:
        return isinstance(plain_value(text), str)
    except ValueError:  # infinity, or not a number
        return False


def _natural_order(left: str, right: str) -> int:
    """go-yaml's key order: runs of digits compare as numbers, and letters come after all else."""
    at = next((index for index, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1]), None)
    if at is None:
        return len(left) - len(right)
    if left[at].isalpha() or right[at].isalpha():
        return -1 if (left[at].isalpha(), left[at]) < (right[at].isalpha(), right[at]) else 1
    shared_digits = left[:at][len(left[:at].rstrip("0123456789")) :]
    lead = "1" if shared_digits.strip("0") and "0" in (left[at], right[at]) else "0"

    def rank(key: str) -> tuple[int, int, str]:
        digits = key[at : len(key) - len(key[at:].lstrip("0123456789"))]
        return int(lead + digits[:18]), len(digits), key[at]

    return -1 if rank(left) < rank(right) else 1


def _yaml_events(value: Any) -> Iterator[yaml.Event]:
    if isinstance(value, GoStruct):
        raise Unknown(f"argoview does not reproduce the YAML of a {value.go_type}")
    if isinstance(value, str):
        text = valid_text(value)
        style = "|" if "\n" in text else None if _reads_as_string(text) else '"'
        yield yaml.ScalarEvent(None, None, (True, True), text, style=style)
    elif isinstance(value, NIL_TYPES) or not isinstance(value, dict | list):
        text = to_json(value)
        if isinstance(value, float):
            whole = text.lstrip("-").isdigit() and -(2**63) <= int(text) < 2**64
            text = str(int(text)) if whole else float_text(value)
        yield yaml.ScalarEvent(None, None, (True, True), text)
    elif isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key in sorted(value, key=cmp_to_key(_natural_order)):
            yield from _yaml_events(key)
            yield from _yaml_events(value[key])
        yield yaml.MappingEndEvent()
    else:
        refuse_random_order(value)
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _yaml_events(item)
        yield yaml.SequenceEndEvent()


def to_yaml(value: Any) -> str:
    """Writes YAML as go-yaml does. That descends from libyaml, so the same events give the same text."""
    output = io.StringIO()
    emitter = yaml.CBaseDumper(output, allow_unicode=True)
    opening = (yaml.StreamStartEvent(), yaml.DocumentStartEvent(explicit=False))
    for event in (*opening, *_yaml_events(value), yaml.DocumentEndEvent(explicit=False)):
        emitter.emit(event)
    return output.getvalue().removesuffix("\n")
