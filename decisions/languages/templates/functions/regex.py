"""Sprig's regular expressions, on RE2: Go's syntax, and time that is linear in the text."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import re2

from decisions.base.errors import ArgoError, LimitExceeded
from decisions.base.limits import MAX_PATTERN, Budget, check_length
from decisions.languages.templates.go.values import NilStringList, StringList, from_bytes, to_bytes
from inventory.caching import bounded_cache

_REFERENCE = re.compile(r"\$(?:(\$)|\{(\w+)\}|(\w+))")
_WORK_PER_STEP = 2000  # bytes of text times instructions of the pattern


@bounded_cache(128)
def _compiled(pattern: str) -> Any:
    if len(pattern) > MAX_PATTERN:
        raise LimitExceeded(f"a regular expression is longer than the limit of {MAX_PATTERN:,} characters")
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 1 << 20
    try:
        return re2.compile(to_bytes(pattern), options)
    except re2.error as error:
        reason = from_bytes(error.args[0]) if isinstance(error.args[0], bytes) else str(error)
        if "too large" in reason:
            raise LimitExceeded("a regular expression is larger than the limit of 1 MiB, once compiled") from None
        raise ArgoError(f"not a regular expression: {reason}") from None


def _matches(budget: Budget, pattern: str, data: bytes) -> Iterator[Any]:
    """As in Go, an empty match right after another match does not count."""
    compiled = _compiled(pattern)
    budget.spend(compiled.programsize // 16)
    position, previous_end = 0, -1
    while position <= len(data):
        budget.spend(2 + (len(data) - position) * compiled.programsize // _WORK_PER_STEP)
        found = compiled.search(data, position)
        if found is None:
            return
        start, end = found.span()
        if end > start or start != previous_end:
            yield found
        previous_end = end
        position = end if end > position else end + max(1, len(to_bytes(from_bytes(data[end : end + 4])[:1])))


def must_match(budget: Budget, pattern: str, text: str) -> bool:
    return next(_matches(budget, pattern, to_bytes(text)), None) is not None


def match(budget: Budget, pattern: str, text: str) -> bool:
    try:
        return must_match(budget, pattern, text)
    except ArgoError:
        return False


def find_all(budget: Budget, pattern: str, text: str, count: int) -> StringList:
    _compiled(pattern)
    found = islice(_matches(budget, pattern, to_bytes(text)), None if count < 0 else count)
    return StringList(from_bytes(each.group()) for each in found) or NilStringList()


def find(budget: Budget, pattern: str, text: str) -> str:
    return "".join(find_all(budget, pattern, text, 1))


def _expanded(replacement: str, found: Any) -> str:
    length = 0

    def group(reference: re.Match[str]) -> str:
        nonlocal length
        if reference[1]:
            return "$"
        name = reference[2] or reference[3]
        numbered = name.isascii() and name.isdigit() and len(name) < 9 and name == str(int(name))
        names = {from_bytes(k) if isinstance(k, bytes) else k: v for k, v in found.re.groupindex.items()}
        number = int(name) if numbered else names.get(name)
        text = from_bytes(found.group(number) or b"") if number is not None and number <= found.re.groups else ""
        length += len(text)
        check_length(length)
        return text

    return _REFERENCE.sub(group, replacement)


def replace_all(budget: Budget, pattern: str, text: str, replacement: str, literal: bool = False) -> str:
    data, position, output = to_bytes(text), 0, bytearray()
    for found in _matches(budget, pattern, data):
        budget.spend(replacement.count("$"))
        output += data[position : found.start()] + to_bytes(replacement if literal else _expanded(replacement, found))
        check_length(len(output))
        position = found.end()
    return from_bytes(bytes(output) + data[position:])


def split(budget: Budget, pattern: str, text: str, count: int) -> StringList:
    _compiled(pattern)
    if count == 0:
        return NilStringList()
    if pattern and not text:
        return StringList([""])
    data, pieces, position, last_start = to_bytes(text), StringList(), 0, 0
    for found in _matches(budget, pattern, data):
        if 0 < count <= len(pieces) + 1:
            break
        last_start = found.start()
        if found.end():
            pieces.append(from_bytes(data[position:last_start]))
        position = found.end()
    if last_start != len(data):
        pieces.append(from_bytes(data[position:]))
    return pieces
