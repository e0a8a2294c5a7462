"""The texts that take the place of secrets, and how a diff shows them."""

import base64
import hmac
import re
from collections.abc import Callable, Iterator
from typing import Any

PREFIX = "hidden-"
# It is plain text in YAML, in `--set`, in a URL and in a label, so it can stand wherever the secret did.
STAND_IN = re.compile(PREFIX + r"[0-9a-fx][0-9a-f]{15}")
_DERIVED = PREFIX + "x"
MASK = "***"  # in messages and addresses, which are not compared
HIDDEN, CHANGED, MAY_HAVE_CHANGED = "(hidden)", "(hidden, changed)", "(hidden, may have changed)"

_BASE64 = re.compile(r"[A-Za-z0-9+/]{8,}={0,2}")


def stand_in(key: str, secret: str) -> str:
    """Equal secrets get equal stand-ins.

    A secret that was made from a stand-in is marked, since it cannot be compared with one made from the real value.
    """
    if STAND_IN.fullmatch(secret):
        return secret
    code = hmac.digest(key.encode(), secret.encode(errors="replace"), "sha256").hex()
    return _DERIVED + code[:15] if stand_ins_in(secret) else PREFIX + code[:16]


def encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="replace")).decode()


def decoded(text: str) -> str | None:
    """Decodes base64; None if it is not the base64 of a text."""
    try:
        return base64.b64decode("".join(text.split()), validate=True).decode()
    except ValueError:
        return None


def readings(text: str) -> Iterator[str]:
    """Gives a text, and what each piece of base64 in it says."""
    yield text
    yield from filter(None, map(decoded, _BASE64.findall(text)))


def replaced_in_base64(text: str, replace: Callable[[str], str], write: Callable[[str], str] = encoded) -> str:
    """Applies `replace` to what each piece of base64 says. `write` makes the new piece, where that changes it."""

    def piece(found: re.Match[str]) -> str:
        plain = decoded(found[0])
        return found[0] if plain is None or (new := replace(plain)) == plain else write(new)

    return _BASE64.sub(piece, text)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif isinstance(value, str):
        yield value


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Copies a value, with each text in it changed."""
    if isinstance(value, dict):
        return {key: with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def stand_ins_in(value: Any) -> set[str]:
    """Finds the stand-ins in a text or an object, also those in base64."""
    return {found for each in readings("\n".join(texts_in(value))) for found in STAND_IN.findall(each)}


def swapped(value: Any, other: Callable[[str], str], write: Callable[[str], str] = encoded) -> Any:
    """Copies a value, with `other(stand_in)` in the place of each stand-in."""

    def plainly(text: str) -> str:
        return STAND_IN.sub(lambda found: other(found[0]), text)

    return with_texts(value, lambda text: plainly(replaced_in_base64(text, plainly, write)))


def _worded(value: Any, word: Callable[[str], str]) -> Any:
    def instead_of_base64(text: str) -> str:
        return next(each for each in (CHANGED, MAY_HAVE_CHANGED, HIDDEN) if each in text)

    return swapped(value, word, instead_of_base64)


def shown(old: Any, new: Any) -> tuple[Any, Any]:
    """Words the two sides of a difference for a reader, who learns only that a secret changed."""
    before, after = stand_ins_in(old), stand_ins_in(new)
    if not before and not after:
        return old, new
    if isinstance(old, str) and isinstance(new, str) and old and new:
        old, new = _hidden_like(old, new), _hidden_like(new, old)
    gone = before - after
    is_comparable = {each.startswith(_DERIVED) for each in gone} >= {
        each.startswith(_DERIVED) for each in after - before
    }
    changed = CHANGED if is_comparable or not gone else MAY_HAVE_CHANGED
    is_replacement = bool(gone) or HIDDEN in str(old)
    new = _worded(new, lambda each: changed if is_replacement and each not in before else HIDDEN)
    old = _worded(old, lambda each: HIDDEN)
    return old, CHANGED if old == new == HIDDEN else new


def _hidden_like(text: str, other: str) -> str:
    """Hides what a text has where the other has a secret. It can be that secret under a name that does not say so."""
    own = stand_ins_in(text)
    starts = {
        line[: found.start()] if (found := STAND_IN.search(line)) else ""
        for line in other.split("\n")
        if stand_ins_in(line) - own
    }
    starts = {each for each in starts if each.strip() or "\n" not in text + other}
    lengths = sorted(set(map(len, starts)))

    def hidden(line: str) -> str:
        start = next((line[:length] for length in lengths[: len(line) + 1] if line[:length] in starts), None)
        return line if start is None or stand_ins_in(line) else start + HIDDEN

    return "\n".join(map(hidden, text.split("\n")))
