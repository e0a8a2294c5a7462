"""Argo CD's glob patterns."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches_any_namespace_pattern(patterns: Iterable[str], namespace: str) -> bool:
    """Each pattern is a glob or, between slashes, an unanchored regular expression."""
    return any(
        re.search(pattern[1:-1], namespace) if pattern[:1] == pattern[-1:] == "/" else fnmatchcase(namespace, pattern)
        for pattern in patterns
    )
