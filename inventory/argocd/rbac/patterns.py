"""Matching a name against the patterns of many policy lines at once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import re2

from inventory.argocd.glob import (
    BadPattern,
    PatternTooComplex,
    as_utf8,
    compile_re2,
    glob_expression,
    glob_matches,
    has_doubtful_braces,
)
from inventory.caching import bounded_cache

_PER_EXPRESSION = 250
_GLOB_SIGN = re.compile("[*?[{\\\\\0\ufffd]")


@bounded_cache(16384)
def _regex(pattern: str) -> Any:
    try:
        return None if r"\C" in pattern.replace(r"\\", "") else compile_re2(pattern)  # Go has no \C
    except re2.error:
        return None


def is_readable(pattern: str, is_regex: bool) -> bool:
    """Whether we can evaluate the pattern: not an invalid regex, nor a glob whose result in Argo CD is unknown."""
    if is_regex:
        return _regex(pattern) is not None
    if "\0" in pattern or (not pattern.isascii() and any(sign in pattern for sign in "?[{")):
        return False  # gobwas mishandles NUL, and counts bytes as characters next to these symbols
    try:
        return "{" not in pattern or (bool(glob_expression(pattern)) and not has_doubtful_braces(pattern))
    except BadPattern:
        return True  # it matches nothing
    except PatternTooComplex:
        return False


def pattern_matches(pattern: str, text: str, is_regex: bool) -> bool:
    """Matches one pattern, for which `is_readable` must be true."""
    return _regex(pattern).search(as_utf8(text)) is not None if is_regex else glob_matches(pattern, text)


def _joined(expressions: list[str]) -> list[Any]:
    """Combines valid expressions into as few compiled ones as RE2 accepts."""
    if len(expressions) <= 1:
        return [compiled for each in expressions if (compiled := _regex(each))]
    if len(expressions) <= _PER_EXPRESSION and not any(r"\Q" in each for each in expressions):
        try:
            return [compile_re2("|".join(f"(?:{each})" for each in expressions), memory=32 << 20)]
        except re2.error:
            pass
    middle = len(expressions) // 2
    return _joined(expressions[:middle]) + _joined(expressions[middle:])


class _Globs:
    """A set of globs. Plain names and prefixes, which most lines are, are matched without a regular expression."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.names = set()
        prefixes, expressions = [], []
        for pattern in patterns:
            if not _GLOB_SIGN.search(pattern):
                self.names.add(pattern)
            elif not _GLOB_SIGN.search(pattern.rstrip("*")):
                prefixes.append(pattern.rstrip("*"))
            else:
                try:
                    expressions.append(glob_expression(pattern))
                except BadPattern:
                    continue
        self.prefixes = tuple(prefixes)
        self.compiled = _joined(expressions)

    def match(self, text: str) -> bool:
        if text in self.names or text.startswith(self.prefixes):
            return True
        return any(each.fullmatch(as_utf8(text)) for each in self.compiled)


@bounded_cache(1024)
def any_of(patterns: frozenset[str], is_regex: bool) -> Callable[[str], bool]:
    """Builds a test for whether any of these readable patterns matches. It is cached across viewers."""
    if not patterns:
        return lambda _: False
    if is_regex:
        compiled = _joined(sorted(patterns))
        return lambda text: any(each.search(as_utf8(text)) for each in compiled)
    by_project: dict[str | None, list[str]] = defaultdict(list)
    for pattern in sorted(patterns):
        project = pattern.partition("/")[0]
        by_project[None if _GLOB_SIGN.search(project) else project].append(pattern)
    globs = {project: _Globs(each) for project, each in by_project.items()}
    general = globs.get(None)

    def match(text: str) -> bool:
        own = globs.get(text.partition("/")[0])
        return bool((own and own.match(text)) or (general and general.match(text)))

    return match
