"""Writes a row's value as the filter value that matches it and nothing else, for the link behind a count."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from inventory.query import matchers
from inventory.query.filters import NONE
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import FLEET_FILTERS, Exact, word_or_exact
from inventory.query.ranges import OPERATORS, VersionRange
from inventory.query.selection import known_places, select

_SHORT_COMMIT = re.compile(r"[0-9a-f]{7,39}")


def filter_value(name: str, word: Any) -> str:
    """Converts a row's value to the text that its filter accepts."""
    if isinstance(word, bool):
        return str(word).lower()
    return str(word) or ("core" if name == "group" else NONE)


def _is_misread(word: str) -> bool:
    return word == NONE or word != word.strip() or ('"' in word and isinstance(word_or_exact(word), Exact))


def _alike(name: str, words: Iterable[str]) -> set[str]:
    """Returns the words that differ from another only in letter case, or as the group `core` does from none."""
    folded = {word: filter_value(name, word).lower() for word in words}
    counts = Counter(folded.values())
    return {word for word, key in folded.items() if counts[key] > 1}


class Spelling:
    """Spells values for one viewer: plainly where that is enough, otherwise in quotes or as a cluster's id."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._alike: dict[str, set[str]] = {}

    def value(self, name: str, word: Any) -> str:
        if isinstance(word, str) and self._needs_quotes(name, word):
            return f'"{word}"'
        return filter_value(name, word)

    def values(self, name: str, words: list[Any]) -> list[str]:
        """As `value` for each word. Under an exact filter nearly all stay as they are."""
        is_exact = FLEET_FILTERS[name].matcher in (matchers.equal, matchers.qualified_name)
        return [
            word if is_exact and word and isinstance(word, str) and not _is_misread(word) else self.value(name, word)
            for word in words
        ]

    def _needs_quotes(self, name: str, word: str) -> bool:
        matcher = FLEET_FILTERS[name].matcher
        if _is_misread(word):
            return True
        if matcher in (matchers.equal_in_any_case, matchers.api_group):
            if name not in self._alike:
                has_any = _alike(name, self._fleet.frame[name].words)
                self._alike[name] = has_any and _alike(name, select(self._fleet).distinct(name))
            return word in self._alike[name]
        if matcher is matchers.version_or_range:
            return bool(word.startswith(OPERATORS) or VersionRange.parse(word) or _SHORT_COMMIT.fullmatch(word))
        if matcher is matchers.revision:
            return bool(_SHORT_COMMIT.fullmatch(word))
        return matcher is matchers.image and bool(word)

    @cached_property
    def _cluster_ids(self) -> dict[str, set[str]]:
        """The clusters that each name or URL finds, among those that the viewer knows of."""
        found = defaultdict(set)
        for place in known_places(self._fleet):
            for name in matchers.names_of(self._fleet, place):
                found[name].add(place.id)
        return found

    def cluster(self, name: str, cluster_id: str) -> str:
        """Returns the cluster's name or, if that also finds another cluster, its id."""
        if name and not _is_misread(name) and self._cluster_ids.get(name.rstrip("/")) == {cluster_id}:
            return name
        return f'"{cluster_id}"' if _is_misread(cluster_id) else cluster_id
