"""Argo CD's ways to make a DNS name, which generators and templates share."""

import re
import unicodedata

from inventory.caching import bounded_cache

_NOT_IN_DNS_NAME = re.compile(r"[^-a-z0-9.]")
_DNS_NAME_LENGTH = 253
SLUG_LENGTH = 50
_SPELLED = str.maketrans(
    {"&": "and", "@": "at", "ß": "ss", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"}
    | dict.fromkeys("\"'\u2019", "")
    | dict.fromkeys("\u2012\u2013\u2014\u2015", "-")
)


def lower(text: str) -> str:
    """Lowers the case as Go does: one character to one, whatever stands beside it."""
    return text.lower() if text.isascii() else "".join(char.lower()[0] for char in text)


def normalize(name: str) -> str:
    return _normalized(name[:_DNS_NAME_LENGTH])


def whole_words(text: str, limit: int) -> str:
    """Cuts a slug at its last dash within the limit, if it has one."""
    return text if len(text) <= limit else text[: limit + 1].rpartition("-")[0] or text[:limit]


def slug(branch: str) -> str | None:
    """Gives a pull request's `branch_slug`. None beyond Latin letters, for which Argo CD has a table of spellings."""
    plain = re.sub(
        "[\xc0-\u017e]", lambda letter: unicodedata.normalize("NFD", letter[0])[0], lower(branch).translate(_SPELLED)
    )
    return whole_words(re.sub("[^a-z0-9]+", "-", plain).strip("-"), SLUG_LENGTH) if plain.isascii() else None


@bounded_cache(4096)
def _normalized(name: str) -> str:
    return _NOT_IN_DNS_NAME.sub("-", lower(name)).strip("-.")
