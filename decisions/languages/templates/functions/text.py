"""String functions that count bytes, can grow without bound, or are Argo CD's own."""

import re
from typing import Any

from decisions.base.errors import ArgoError
from decisions.base.limits import check_count, check_length
from decisions.languages.templates.functions.collections import to_strings
from decisions.languages.templates.go.names import SLUG_LENGTH, normalize, whole_words
from decisions.languages.templates.go.printing import quoted, text_of
from decisions.languages.templates.go.values import StringList, StringMap, from_bytes, to_bytes


def slugify(*arguments: Any) -> str:
    *options, name = arguments or ("",)
    limit = options[0] if options else SLUG_LENGTH
    keeps_words = options[1] if len(options) > 1 else True
    if (type(name), type(limit), type(keeps_words)) != (str, int, bool) or (limit < 0 and not keeps_words):
        raise ArgoError("takes a length and a boolean, both optional, and then a string")
    cut = normalize(name) if keeps_words else normalize(name)[:limit]
    slug = re.sub(r"[-.]+", "-", cut).strip("-")
    return whole_words(slug, limit) if keeps_words and limit > 0 else slug


def trunc(count: int, text: str) -> str:
    data = to_bytes(text)
    return from_bytes(data[count:] if count < 0 else data[:count])


def substr(start: int, end: int, text: str) -> str:
    data = to_bytes(text)
    if start < 0:
        start = 0
    elif end < 0 or end > len(data):
        end = len(data)
    if not start <= end <= len(data):
        raise ArgoError(f"{start} to {end} is out of range for a string of {len(data)} bytes")
    return from_bytes(data[start:end])


def repeat(count: int, text: str) -> str:
    if count < 0:
        raise ArgoError("the count is negative")
    check_length(count * len(text))
    return text * count if text else ""


def replace(old: str, new: str, text: str) -> str:
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def indent(width: int, text: str) -> str:
    margin = repeat(width, " ")
    return margin + replace("\n", "\n" + margin, text)


def join(separator: str, value: Any) -> str:
    strings = to_strings(value)
    check_length(len(separator) * (len(strings) - 1))
    return separator.join(strings)


def split_list(separator: str, text: str, count: int = -1) -> StringList:
    if count == 0:
        return StringList()
    if separator:
        return StringList(text.split(separator, count - 1 if count > 0 else -1))
    check_count(len(text))
    return StringList([*text[: count - 1], text[count - 1 :]] if 0 < count < len(text) else text)


def split_map(separator: str, count: int, text: str) -> StringMap:
    return StringMap({f"_{index}": piece for index, piece in enumerate(split_list(separator, text, count))})


def quote(*values: Any) -> str:
    return " ".join(quoted(text_of(value)) for value in values if value is not None)


def single_quote(*values: Any) -> str:
    return " ".join(f"'{text_of(value)}'" for value in values if value is not None)


def cat(*values: Any) -> str:
    return " ".join(text_of(value) for value in values if value is not None)
