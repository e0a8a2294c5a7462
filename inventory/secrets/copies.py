"""Replaces the copies of known secrets, in places where no name gives them away."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from inventory.secrets import fields
from inventory.secrets.stand_ins import MASK, encoded, readings, replaced_in_base64, stand_in, texts_in

# A shorter secret is too often an ordinary word as well. Hiding a word in a message does no harm.
_SHORTEST, _SHORTEST_IN_MESSAGES = 8, 4
_LEFT_ALONE = fields.NEVER_HIDDEN | fields.LABELS


def _spellings(secret: str) -> set[str]:
    """How a program may write it, other than in base64 of its own."""
    stripped = secret.strip()
    written = {stripped, " ".join(secret.split()), stripped.replace(",", "\\,"), json.dumps(stripped)[1:-1]}
    return written | {quote(stripped, safe="", errors="replace")}


class _Replacer:
    def __init__(self, replacements: dict[str, str]) -> None:
        self._replacements = replacements
        alternatives = (
            re.escape(each) if len(each) >= _SHORTEST else rf"(?<![^\W_]){re.escape(each)}(?![^\W_])"
            for each in sorted(replacements, key=len, reverse=True)
        )
        self._pattern = re.compile("|".join(alternatives) or "(?!)")

    def _plainly(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._replacements[found[0]], text)

    def __call__(self, text: str) -> str:
        return self._plainly(replaced_in_base64(text, self._plainly)) if self._replacements else text


def _identities(value: Any) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        is_identity = key in fields.LABELS or (key in _LEFT_ALONE and isinstance(item, str))
        yield from texts_in(item) if is_identity else _identities(item)


def without_copies(value: Any, secrets: Iterable[str], key: str) -> Any:
    """A secret that is also an object's name, label or image is no secret to a reader, and is left alone."""
    present = "\n".join(readings("\n".join(texts_in(value))))
    copied = {
        spelling: secret
        for secret in sorted(secrets)
        for spelling in (*_spellings(secret), encoded(secret).rstrip("="))
        if len(secret.strip()) >= _SHORTEST_IN_MESSAGES and spelling in present
    }
    if not copied:
        return value
    public = "\n".join(_identities(value))
    copied = {spelling: secret for spelling, secret in copied.items() if secret.strip() not in public}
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
