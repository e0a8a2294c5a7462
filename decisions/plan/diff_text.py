"""Writes changed fields as lines that start with `+`, `-` or a space."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any

import orjson

from decisions.plan.model import FieldChange
from inventory.formats.yaml_writer import as_yaml

_CONTEXT = 2
_MAX_PAIRS = 1_000_000  # of an old and a new line, in one stretch that is compared in full: each takes a bit
_MAX_DEPTH = 3

_Match = tuple[int, int]  # a line's place in the old text, and in the new
KnownDiffs = Mapping[str, Sequence[str]]  # the lines of changes that were worked out before, by `diff_key`
NONE_KNOWN: KnownDiffs = {}


def _anchors(old: list[str], new: list[str]) -> list[_Match]:
    """Picks, of the lines that each side has once, as many as keep their order."""
    in_old, in_new, places = Counter(old), Counter(new), {line: at for at, line in enumerate(new)}
    ends: list[int] = []  # for each length of a chain, the earliest place in `new` at which one ends
    chains: list[Any] = [None]  # those chains, each as its last match and the chain before that
    for at, line in enumerate(old):
        if in_old[line] == in_new[line] == 1:
            length = bisect_left(ends, places[line])
            ends[length : length + 1] = [places[line]]
            chains[length + 1 : length + 2] = [((at, places[line]), chains[length])]
    found, chain = [], chains[-1]
    while chain:
        match, chain = chain
        found.append(match)
    return found[::-1]


def _common_subsequence(old: list[str], new: list[str]) -> Iterator[_Match]:
    """Finds a longest one, with each row of the usual table in one integer. difflib is cubic where lines repeat.

    In `rows[n]`, a bit is set if that line of `old`, counted from the end, adds nothing against the last n of `new`.
    """
    if not old or not new:
        return
    places, ones = dict.fromkeys(new, 0), (1 << len(old)) - 1
    for bit, line in enumerate(reversed(old)):
        if line in places:
            places[line] |= 1 << bit
    rows = [ones]
    for line in reversed(new):
        equal = rows[-1] & places[line]
        rows.append(((rows[-1] + equal) | (rows[-1] - equal)) & ones)
    one = other = 0
    while one < len(old) and other < len(new):
        if old[one] == new[other]:
            yield one, other
            one, other = one + 1, other + 1
        elif rows[len(new) - other] >> (len(old) - 1 - one) & 1:
            one += 1
        else:
            other += 1


def _equal_start(old: Iterable[str], new: Iterable[str], most: int) -> int:
    return next((at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), most)


def _matches(old: list[str], new: list[str], depth: int = 0) -> Iterator[_Match]:
    """Pairs equal lines, in order. In long texts it may pair fewer than it could, which only makes the diff longer."""
    if len(old) * len(new) <= _MAX_PAIRS:
        yield from _common_subsequence(old, new)
        return
    shortest = min(len(old), len(new))
    head = _equal_start(old, new, shortest)
    tail = min(_equal_start(reversed(old), reversed(new), shortest), shortest - head)
    fixed = [(at, at) for at in range(head)] + [(len(old) - at, len(new) - at) for at in range(tail, 0, -1)]
    fixed = (fixed or _anchors(old, new)) if depth <= _MAX_DEPTH else []
    if not fixed:
        yield from ((at, at) for at in range(shortest) if old[at] == new[at])
        return
    start, other_start = 0, 0
    for end, other_end in (*fixed, (len(old), len(new))):
        between = _matches(old[start:end], new[other_start:other_end], depth + 1)
        yield from ((start + one, other_start + other) for one, other in between)
        yield from [(end, other_end)] if end < len(old) else []
        start, other_start = end + 1, other_end + 1


def _signed(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    start, other_start = 0, 0
    for end, other_end in (*_matches(old, new), (len(old), len(new))):
        yield from (("-", each) for each in old[start:end])
        yield from (("+", each) for each in new[other_start:other_end])
        yield from ((" ", each) for each in old[end : end + 1])
        start, other_start = end + 1, other_end + 1


def _changed_lines(old: list[str], new: list[str], indent: str) -> Iterator[str]:
    lines = list(_signed(old, new))
    changed = (at for at, (sign, _) in enumerate(lines) if sign != " ")
    shown = sorted(
        {near for at in changed for near in range(max(at - _CONTEXT, 0), min(at + _CONTEXT + 1, len(lines)))}
    )
    for before, at in zip([None, *shown], shown, strict=False):
        yield from ["  ..."] if before not in (None, at - 1) else []
        yield f"{lines[at][0]} {indent}{lines[at][1]}"


def _text_lines(value: Any) -> list[str]:
    if value is None:
        return []
    return (value if isinstance(value, str) and "\n" in value else as_yaml(value).removesuffix("...\n")).splitlines()


def _lines_of(change: FieldChange) -> Iterator[str]:
    field = " ".join(change["field"].splitlines())  # a map's key can hold a line break
    old, new = _text_lines(change["old"]), _text_lines(change["new"])
    is_nested = any(isinstance(each, dict | list) for each in (change["old"], change["new"]))
    if field and max(len(old), len(new)) <= 1 and not is_nested:
        yield from (f"{sign} {field}: {text}" for sign, lines in (("-", old), ("+", new)) for text in lines)
        return
    yield from [f"  {field}:"] if field else []
    yield from _changed_lines(old, new, "  " if field else "")


def diff_key(change: FieldChange) -> str:
    return sha256(orjson.dumps(change)).hexdigest()[:32]


def diff_lines(changes: Iterable[FieldChange], known: KnownDiffs = NONE_KNOWN) -> Iterator[str]:
    for change in changes:
        yield from (known and known.get(diff_key(change))) or _lines_of(change)
