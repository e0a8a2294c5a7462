"""Argo CD's way to make a DNS name, which generators and templates share."""

import re

from inventory.caching import bounded_cache

_NOT_IN_DNS_NAME = re.compile(r"[^-a-z0-9.]")
_DNS_NAME_LENGTH = 253


def lower(text: str) -> str:
    """Lowers the case as Go does: one character to one, whatever stands beside it."""
    return text.lower() if text.isascii() else "".join(char.lower()[0] for char in text)


def normalize(name: str) -> str:
    return _normalized(name[:_DNS_NAME_LENGTH])


@bounded_cache(4096)
def _normalized(name: str) -> str:
    return _NOT_IN_DNS_NAME.sub("-", lower(name)).strip("-.")
