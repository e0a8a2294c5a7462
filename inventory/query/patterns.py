"""The regular expressions of `NAME__regex`, and how they are tried on very many names at once."""

import re
import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import re2

from inventory.argocd.glob import as_utf8, compile_re2
from inventory.caching import bounded_cache
from inventory.index.columns import Bools, Dimension
from inventory.index.names import Names

_AT_ONCE = 20_000
_MOST_SECONDS = 10
# These mean something else in a text of many lines, or would swallow what is put after the pattern.
_NEEDS_ITS_OWN_TEXT = re.compile(r"\\[AzCQ]|\(\?[a-zA-Z]*-")


@bounded_cache(32)
def _verdicts(pattern: str, names: weakref.ref[Names]) -> list[Bools]:
    """Holds which names match. Names are only ever appended, so after a change only the new ones are tried."""
    return [np.empty(0, bool)]


class PatternTooSlow(Exception):
    pass


@dataclass(frozen=True)
class NamePattern:
    """An RE2 pattern that may match anywhere in a name."""

    text: str
    _compiled: Any = field(compare=False, repr=False)

    @classmethod
    def parse(cls, text: str) -> "NamePattern":
        try:
            return cls(text, compile_re2(text))
        except re2.error as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
            raise ValueError(f"`{text[:64]}` is no RE2 pattern: {cause[:100]}") from None

    def finds(self, name: object) -> bool:
        return isinstance(name, str) and self._compiled.search(as_utf8(name)) is not None

    def rows_of(self, dimension: Dimension) -> Bools:
        """Marks the rows whose word it matches."""
        names = dimension.vocabulary
        if not isinstance(names, Names):
            return dimension.having(self._among(dimension.words, 0, dimension.size))
        kept = _verdicts(self.text, weakref.ref(names))
        found = kept[0]
        if len(found) < dimension.size:
            found = kept[0] = np.concatenate([found, self._among(names, len(found), dimension.size)])
        return dimension.having(found[: dimension.size])

    def _among(self, names: Sequence[str], start: int, stop: int) -> Bools:
        found, deadline = [np.empty(0, bool)], time.monotonic() + _MOST_SECONDS
        for first in range(start, stop, _AT_ONCE):
            if time.monotonic() > deadline:
                raise PatternTooSlow(f"`{self.text[:64]}` takes over {_MOST_SECONDS} seconds; write a simpler pattern")
            last = min(first + _AT_ONCE, stop)
            text = (
                names.lines(first, last) if isinstance(names, Names) else as_utf8("\n".join([*names[first:last], ""]))
            )
            ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
            if self._runs and len(ends) == last - first:
                found.append(self._matching_lines(text, ends))
            else:
                found.append(np.array([self.finds(names[code]) for code in range(first, last)], bool))
        return np.concatenate(found)

    @cached_property
    def _runs(self) -> Any:
        """Matches a run of lines that each match, since a call costs more than a name does. None if that cannot be."""
        if _NEEDS_ITS_OWN_TEXT.search(self.text):
            return None
        options = re2.Options()
        options.log_errors, options.never_capture, options.never_nl = False, True, True
        try:
            # With `never_nl` only `\C` passes the end of a line, so the pattern stays within one name.
            return re2.compile(as_utf8(rf"(?m)^(?:.*(?:{self.text}).*$\C)+"), options)
        except re2.error:
            return None

    def _matching_lines(self, text: bytes, ends: Any) -> Bools:
        edges = np.fromiter(chain.from_iterable(match.span() for match in self._runs.finditer(text)), np.int64)
        is_edge = np.bincount(np.searchsorted(ends, edges), minlength=len(ends) + 1)
        found: Bools = np.cumsum(is_edge[:-1]) % 2 == 1
        return found
