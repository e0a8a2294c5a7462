"""Lays the versions that run out as names against the values of a dimension, which shows the gaps."""

from functools import cached_property
from typing import Any

import numpy as np

from inventory.argocd.tags import image_name
from inventory.formats.tables import Row
from inventory.index.columns import Ints
from inventory.query.filters import Criteria
from inventory.query.fleet_filters import ITEM_FILTERS
from inventory.query.grouping import group
from inventory.query.matchers import labels_match
from inventory.query.running import Running
from inventory.query.selection import Selection

_ON_ITEMS = ITEM_FILTERS["sources"] | ITEM_FILTERS["images"]


class Matrix:
    def __init__(self, running: Running, criteria: Criteria) -> None:
        self.running, self._criteria = running, criteria
        # A chart can be missing from a cluster or a project, but not from a version or a repository.
        self.has_gaps = running.by not in _ON_ITEMS

    @cached_property
    def names(self) -> list[str]:
        """The names that match, and those that were asked for: a chart that runs nowhere is missing everywhere."""
        running, name_filter = self.running, self.running.versioned.name_filter
        asked = self._criteria.values(name_filter)
        found = {running.names.vocabulary.words[code] for code in np.unique(running.codes(running.names)).tolist()}
        return sorted({*found, *(map(image_name, asked) if name_filter == "image" else asked)} - {""})

    @cached_property
    def _column_keys(self) -> list[tuple[Any, ...]]:
        """The values that the apps in scope have, whatever they run, and those of clusters without apps."""
        running, by = self.running, self.running.by
        if not self.has_gaps:
            return sorted(self._own_keys[0])
        scope = Selection(running.selection.fleet, self._criteria.without(_ON_ITEMS))
        groups = group(scope, [by], with_empty_apps=True)
        values = (each.values(np.arange(len(groups.keys))) for each in groups.dimensions().values())
        keys = {*zip(*values, strict=True), *self._own_keys[0]}
        family, _, label = by.partition(":")
        if by == "cluster":
            keys |= {(place.name, place.id) for place in scope.clusters}
        elif family == "cluster_label":
            selectors = self._criteria.values("cluster_label")
            keys |= {
                (labels[label], True)
                for place in scope.clusters
                for labels in place.label_sets
                if label in labels and all(labels_match(labels, each) for each in selectors)
            }
        return sorted(keys)

    @cached_property
    def _own_keys(self) -> tuple[list[tuple[Any, ...]], Ints]:
        """The distinct columns of the groups, and for each group its position among those."""
        running = self.running
        _, first, places = np.unique(running.codes(running.across), return_index=True, return_inverse=True)
        return list(zip(*(running.values(each, first) for each in running.columns.values()), strict=True)), places

    @property
    def width(self) -> int:
        return len(self._column_keys)

    def column(self, position: int) -> Row:
        return dict(zip(self.running.columns, self._column_keys[position], strict=True))

    @cached_property
    def column_of(self) -> Ints:
        """Each group's column."""
        positions, (keys, places) = {key: at for at, key in enumerate(self._column_keys)}, self._own_keys
        return np.array([positions[key] for key in keys], np.int64)[places]

    @cached_property
    def name_of(self) -> Ints:
        """Each group's position in `names`."""
        running, positions = self.running, {name: at for at, name in enumerate(self.names)}
        return np.array([positions.get(word, -1) for word in running.names.words], np.int64)[
            running.codes(running.names)
        ]

    @cached_property
    def _filled(self) -> Ints:
        """The cells where something runs or may run, numbered row by row."""
        running = self.running
        runs = running.codes(running.versions) != running.versions.vocabulary.get("", -1)
        return np.unique((self.name_of * self.width + self.column_of)[runs])

    @property
    def gap_count(self) -> int:
        return len(self.names) * self.width - len(self._filled)

    def gaps_by_name(self) -> Ints:
        return self.width - np.bincount(self._filled // max(self.width, 1), minlength=len(self.names))

    def gaps_by_column(self) -> Ints:
        return len(self.names) - np.bincount(self._filled % max(self.width, 1), minlength=self.width)

    def gaps(self, start: int, stop: int) -> list[tuple[str, Row]]:
        """Returns a slice of the cells where nothing runs. There can be millions, so the others are not made."""
        numbers = np.arange(start, min(stop, self.gap_count))
        cells = numbers + np.searchsorted(self._filled - np.arange(len(self._filled)), numbers, side="right")
        return [(self.names[cell // self.width], self.column(cell % self.width)) for cell in cells.tolist()]
