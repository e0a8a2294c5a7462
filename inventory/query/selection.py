"""The apps and resources that a viewer's criteria leave."""

from collections.abc import Iterable
from functools import cached_property, reduce

import numpy as np

from inventory.index.columns import Bools, Ints, spans
from inventory.query.filters import Condition, Criteria
from inventory.query.fleet import Fleet
from inventory.query.matching import APP_FILTERS, RESOURCE_FILTERS, entries_matching, resources_matching


class Selection:
    def __init__(self, fleet: Fleet, criteria: Criteria, masks: dict[Condition, Bools] | None = None) -> None:
        self.fleet, self.frame, self.criteria = fleet, fleet.frame, criteria
        self._masks = {} if masks is None else masks

    def without(self, names: Iterable[str]) -> "Selection":
        """The selection under all other filters, with no filter worked out twice."""
        names = self.criteria.names() & set(names)
        return Selection(self.fleet, self.criteria.without(names), self._masks) if names else self

    def _mask(self, condition: Condition) -> Bools:
        if condition not in self._masks:
            on_app = condition.name in APP_FILTERS
            found = entries_matching(self.fleet, condition) if on_app else resources_matching(self.frame, condition)
            self._masks[condition] = found
        return self._masks[condition]

    @property
    def filters_resources(self) -> bool:
        return not self.criteria.names().isdisjoint(RESOURCE_FILTERS)

    @cached_property
    def in_scope(self) -> Bools:
        """The entries that the viewer may see and the filters on apps and clusters leave."""
        masks = map(self._mask, self.criteria.only(APP_FILTERS).conditions)
        return reduce(np.logical_and, masks, self.fleet.visible)

    @property
    def most_rows(self) -> int:
        """A bound that is known without a look at any resource."""
        return int(self.frame.sizes[self.in_scope].sum())

    @cached_property
    def rows(self) -> Ints:
        """The matching resources, in the order of the table."""
        if not self.filters_resources:
            return self.frame.resources_of(np.flatnonzero(self.in_scope))
        masks = map(self._mask, self.criteria.only(RESOURCE_FILTERS).conditions)
        return np.flatnonzero(reduce(np.logical_and, masks, np.repeat(self.in_scope, self.frame.sizes)))

    @cached_property
    def slots(self) -> Ints:
        """The entry of each matching resource."""
        return self.frame.slots["resources"].take(self.rows)

    @cached_property
    def sizes(self) -> Ints:
        """For each entry, how many of its resources match."""
        if not self.filters_resources:
            return self.frame.sizes * self.in_scope
        return np.bincount(self.slots, minlength=len(self.in_scope))

    @cached_property
    def apps(self) -> Bools:
        """The matching entries. Without a filter on resources, an app that has none matches too."""
        return self.sizes > 0 if self.filters_resources else self.in_scope

    @property
    def total(self) -> int:
        return int(self.sizes.sum())

    def ordered_rows(self, start: int = 0, stop: int | None = None) -> Ints:
        """A stretch of the matching resources in the default order; only its own apps' rows are touched."""
        order = self.frame.order
        sizes = self.sizes.take(order)
        ends = np.cumsum(sizes)
        first = int(np.searchsorted(ends, start, side="right"))
        last = len(order) if stop is None else int(np.searchsorted(ends, stop)) + 1
        if first >= len(order):
            return np.empty(0, np.int64)
        slots, skipped = order[first:last], int(ends[first] - sizes[first])
        if self.filters_resources:
            rows = self.rows.take(spans((np.cumsum(self.sizes) - self.sizes).take(slots), sizes[first:last]))
        else:
            rows = spans(self.frame.starts.take(slots), sizes[first:last])
        return rows[start - skipped : None if stop is None else stop - skipped]
