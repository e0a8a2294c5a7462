"""Replaces the copies of known secrets, in places where no name gives them away."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from urllib.parse import quote

from inventory.secrets import fields
from inventory.secrets.stand_ins import MASK, encoded, readings, replaced_in_base64, stand_in, texts_in

# A shorter secret is too often an ordinary word as well. Hiding a word in a message does no harm.
_SHORTEST, _SHORTEST_IN_MESSAGES = 8, 4
_START = _SHORTEST_IN_MESSAGES
_OVERLAP = 64  # only the end of a long find is searched again, in case that it repeats itself
_FEW = 100  # up to here it is quicker to look for each
_LEFT_ALONE = fields.NEVER_HIDDEN | fields.LABELS


def _spellings(secret: str) -> set[str]:
    """How a program may write it, other than in base64 of its own."""
    stripped = secret.strip()
    written = {stripped, " ".join(secret.split()), stripped.replace(",", "\\,"), json.dumps(stripped)[1:-1]}
    return written | {quote(stripped, safe="", errors="replace")}


class _Finder:
    """Finds many texts in one pass. A pattern of alternatives would try each of them at each place."""

    def __init__(self, wanted: Collection[str]) -> None:
        self._wanted, self._ends = wanted, {each[-_START:] for each in wanted}
        lengths: dict[str, set[int]] = defaultdict(set)
        for each in wanted:
            lengths[each[:_START]].add(len(each))
        self._lengths = {start: sorted(found, reverse=True) for start, found in lengths.items()}
        places = ("".join(map(re.escape, set(characters))) for characters in zip(*lengths, strict=False))
        self._starts = re.compile("(?=" + "".join(f"[{each}]" for each in places) + ")" if wanted else "(?!)")

    def __call__(self, text: str) -> Iterator[tuple[int, str]]:
        """Gives each place and what is there, the longest first."""
        at = 0
        while start := self._starts.search(text, at):
            at, step = start.start(), 1
            for end in (at + length for length in self._lengths.get(text[at : at + _START], ())):
                if end <= len(text) and text[end - _START : end] in self._ends and text[at:end] in self._wanted:
                    yield at, text[at:end]
                    step = max(step, end - at - _OVERLAP)
            at += step


class _Replacer:
    def __init__(self, replacements: dict[str, str]) -> None:
        self._replacements, self._find = replacements, _Finder(replacements)

    def _plainly(self, text: str) -> str:
        pieces: list[str] = []
        done = 0
        for at, found in self._find(text):
            end = at + len(found)
            is_in_word = len(found) < _SHORTEST and (text[at - 1 : at].isalnum() or text[end : end + 1].isalnum())
            if at >= done and not is_in_word:
                pieces += text[done:at], self._replacements[found]
                done = end
        return "".join([*pieces, text[done:]]) if pieces else text

    def __call__(self, text: str) -> str:
        return self._plainly(replaced_in_base64(text, self._plainly)) if self._replacements else text


def _present(wanted: Collection[str], text: str) -> set[str]:
    if len(wanted) <= _FEW:
        return {each for each in wanted if each in text}
    return {found for _, found in _Finder(wanted)(text)}


def _identities(value: Any) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        is_identity = key in fields.LABELS or (key in _LEFT_ALONE and isinstance(item, str))
        yield from texts_in(item) if is_identity else _identities(item)


def without_copies(value: Any, secrets: Iterable[str], key: str) -> Any:
    """A secret that is also an object's name, label or image is no secret to a reader, and is left alone."""
    spellings = {
        spelling: secret
        for secret in sorted(secrets)
        for spelling in (*_spellings(secret), encoded(secret).rstrip("="))
        if min(len(spelling), len(secret.strip())) >= _SHORTEST_IN_MESSAGES
    }
    present = _present(spellings, "\n".join(readings("\n".join(texts_in(value))))) if spellings else ()
    if not present:
        return value
    public = _present({spellings[each].strip() for each in present}, "\n".join(_identities(value)))
    copied = {each: spellings[each] for each in present if spellings[each].strip() not in public}
    in_messages = _Replacer(dict.fromkeys(copied, MASK))
    elsewhere = _Replacer({each: stand_in(key, secret) for each, secret in copied.items() if len(secret) >= _SHORTEST})

    def replaced(item: Any, name: str) -> Any:
        if isinstance(item, dict):
            is_secret = item.get("kind") == "Secret"  # what is left in a Secret is needed as it is
            return {k: v if is_secret and k in ("data", "stringData") else replaced(v, k) for k, v in item.items()}
        if isinstance(item, list):
            return [replaced(each, name) for each in item]
        if not isinstance(item, str) or name in _LEFT_ALONE:
            return item
        return in_messages(item) if name in fields.MESSAGES else elsewhere(item)

    return replaced(value, "")
