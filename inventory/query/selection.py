"""The apps and resources that a viewer may see and that match the criteria.

Lists and checks read the index through a `Selection`, so none has to apply the viewer's rights itself.
"""

from collections.abc import Callable, Iterable
from functools import cached_property, reduce
from itertools import compress
from typing import Any

import numpy as np

from inventory.index.columns import Bools, Dimension, Ints, Vocabulary, count_codes, look_up, spans
from inventory.index.places import Place
from inventory.query.filters import Condition, Criteria
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import APP_FILTERS, CLUSTER_FILTERS, FLEET_FILTERS, ITEM_FILTERS, RESOURCE_FILTERS

_ON_ITEMS = frozenset().union(*ITEM_FILTERS.values())


def select(fleet: Fleet, **values: Any) -> "Selection":
    """Selects what the viewer may see, narrowed by filters such as `instance="prod"`."""
    conditions = (Condition(FLEET_FILTERS[name].field_name, False, (value,)) for name, value in values.items())
    return Selection(fleet, Criteria(tuple(conditions)))


def known_places(fleet: Fleet) -> set[Place]:
    """Returns the clusters whose names the viewer knows: those that they may get, and those of their apps."""
    return {*fleet.places, *select(fleet).distinct("place")}


class Selection:
    def __init__(self, fleet: Fleet, criteria: Criteria) -> None:
        self.fleet, self.frame, self.criteria = fleet, fleet.frame, criteria
        self._masks: dict[Condition, Bools] = {}  # shared with the selections made from this one
        self._counts: dict[int, tuple[Ints, Ints]] = {}  # with its column, whose id must stay taken
        self._grouped_by: frozenset[str] = frozenset()
        self._tests_on_apps: list[Bools] = []
        self._tests_on_resources: list[Bools] = []

    def _copy(self, criteria: Criteria) -> "Selection":
        copy = Selection(self.fleet, criteria)
        copy._masks, copy._grouped_by = self._masks, self._grouped_by
        copy._tests_on_apps, copy._tests_on_resources = [*self._tests_on_apps], [*self._tests_on_resources]
        return copy

    def without(self, names: Iterable[str]) -> "Selection":
        """Returns the selection without these filters. It reuses the masks that are already computed."""
        names = self.criteria.names() & set(names)
        return self._copy(self.criteria.without(names)) if names else self

    def where(self, name: str, test: Callable[[Any], object]) -> "Selection":
        """Narrows the selection to the apps or resources whose value of a dimension passes a test."""
        dimension, copy = self.frame[name], self._copy(self.criteria)
        {"entries": copy._tests_on_apps, "resources": copy._tests_on_resources}[dimension.part].append(
            dimension.where(test)
        )
        return copy

    def among(self, apps: Bools) -> "Selection":
        """Narrows the selection to the marked entries."""
        copy = self._copy(self.criteria)
        copy._tests_on_apps.append(apps)
        return copy

    def grouped_by(self, names: Iterable[str]) -> "Selection":
        """Returns the selection that the groups of these dimensions are counted in.

        A group's link adds a filter for each dimension, and that can change what a negation applies to.
        """
        on_items = _ON_ITEMS.intersection(names)
        if not on_items or not any(each.negated for each in self.criteria.only(_ON_ITEMS).conditions):
            return self
        copy = self._copy(self.criteria)
        copy._grouped_by = self._grouped_by | on_items
        return copy

    def matching_rows(self, condition: Condition) -> Bools:
        """Marks the rows of the filter's own part that match its values, ignoring negation and rights."""
        if condition not in self._masks:
            self._masks[condition] = FLEET_FILTERS[condition.name].matching_rows(self.fleet, condition)
        return self._masks[condition]

    def _masks_of(self, filters: Iterable[str]) -> list[Bools]:
        conditions = self.criteria.only(filters).conditions
        return [~self.matching_rows(each) if each.negated else self.matching_rows(each) for each in conditions]

    def matching_items(self, part: str) -> Bools:
        """Marks the rows of `images` or `sources` that pass all filters on that part, ignoring rights.

        Beside another filter on the part, a negation applies to the same item: `chart=loki&revision__not=1.0.0` is
        a loki at another version. Otherwise it leaves out the whole app: `chart__not=loki` is an app without loki.
        """
        frame, conditions = self.frame, self.criteria.only(ITEM_FILTERS[part]).conditions
        chosen_by = {each.name for each in conditions if not each.negated} | (self._grouped_by & ITEM_FILTERS[part])
        kept = np.ones(len(frame.slots[part]), bool)
        for condition in conditions:
            rows = self.matching_rows(condition)
            if not condition.negated:
                kept &= rows
            elif chosen_by - {condition.name}:
                kept &= ~frame.whole_items(part, rows)
            else:
                kept &= ~frame.entries_with(part, rows).take(frame.slots[part])
        return kept

    @property
    def filters_resources(self) -> bool:
        return bool(self._tests_on_resources) or not self.criteria.names().isdisjoint(RESOURCE_FILTERS)

    @cached_property
    def in_scope(self) -> Bools:
        """Marks the visible entries that match the filters on apps and clusters."""
        masks = self._masks_of(APP_FILTERS - _ON_ITEMS) + self._tests_on_apps
        for part, names in ITEM_FILTERS.items():
            if not names.isdisjoint(self.criteria.names()):
                masks.append(self.frame.entries_with(part, self.matching_items(part)))
        return reduce(np.logical_and, masks, self.fleet.visible)

    @cached_property
    def clusters(self) -> list[Place]:
        """The visible clusters that match the filters on clusters, with or without apps."""
        places, vocabulary = self.fleet.places, Vocabulary()
        dimension = Dimension("clusters", vocabulary.encode(places), vocabulary, len(vocabulary))
        kept = np.ones(len(places), bool)
        for condition in self.criteria.only(CLUSTER_FILTERS).conditions:
            kept &= FLEET_FILTERS[condition.name].matcher(self.fleet, dimension, condition) != condition.negated
        return list(compress(places, kept))

    @cached_property
    def max_rows(self) -> int:
        """An upper bound on the matching resources, found without reading any."""
        return int(self.frame.sizes[self.in_scope].sum())

    @cached_property
    def rows(self) -> Ints:
        """The matching resources, in the order of the table."""
        frame = self.frame
        if not self.filters_resources:
            if self.max_rows < len(frame.slots["resources"]) // 4:
                return frame.resources_of(np.flatnonzero(self.in_scope))
            return np.flatnonzero(np.repeat(self.in_scope, frame.sizes))
        matching = reduce(np.logical_and, self._masks_of(RESOURCE_FILTERS) + self._tests_on_resources)
        # Start from the narrower of the two: the apps in scope, or the resources that match.
        if self.max_rows < np.count_nonzero(matching):
            rows = frame.resources_of(np.flatnonzero(self.in_scope))
            return rows[matching.take(rows)]
        rows = np.flatnonzero(matching)
        return rows[self.in_scope.take(frame.slots["resources"].take(rows))]

    @cached_property
    def owners(self) -> Ints:
        """The entry of each matching resource."""
        return self.frame.slots["resources"].take(self.rows)

    @cached_property
    def sizes(self) -> Ints:
        """For each entry, how many of its resources match."""
        if not self.filters_resources:
            return np.where(self.in_scope, self.frame.sizes, 0)
        return np.bincount(self.owners, minlength=len(self.in_scope))

    @cached_property
    def apps(self) -> Bools:
        """The matching entries. Without a filter on resources, an app that has none matches too."""
        return self.sizes > 0 if self.filters_resources else self.in_scope

    @cached_property
    def app_slots(self) -> Ints:
        """The matching entries, in the order of the table."""
        return np.flatnonzero(self.apps)

    @cached_property
    def _starts(self) -> Ints:
        """For each entry, where its resources start in `rows`."""
        return np.cumsum(self.sizes) - self.sizes

    def resources_of(self, slots: Ints) -> Ints:
        """Returns the matching resources of these entries, one entry after the other."""
        if self.filters_resources:
            return self.rows.take(spans(self._starts.take(slots), self.sizes.take(slots)))
        return spans(self.frame.starts.take(slots).astype(np.intp), self.sizes.take(slots))

    def rows_of(self, part: str) -> Ints:
        """Returns the matching rows of one part of the frame.

        For labels, images and sources, those are all the rows that belong to a matching app.
        """
        if part == "entries":
            return self.app_slots
        return self.rows if part == "resources" else np.flatnonzero(self.apps.take(self.frame.slots[part]))

    def values(self, name: str) -> list[Any]:
        """A dimension's value for each matching row of its part."""
        dimension = self.frame[name]
        return dimension.values(self.rows_of(dimension.part))

    def counts(self, dimension: Dimension) -> Ints:
        """For each of a dimension's codes, how many matching rows of its part have it."""
        base, key = dimension.base, id(dimension.base)
        counts: Ints
        # Several dimensions are derived from one column, which is then counted once.
        if key not in self._counts:
            size = dimension.size if dimension.mapping is None else len(dimension.mapping)
            if dimension.part == "resources" and not self.filters_resources and self.max_rows > len(base) // 2:
                counts = count_codes(base, size)
                left_out = base[self.frame.resources_of(np.flatnonzero(~self.in_scope))]
                np.subtract.at(counts, left_out, counts.dtype.type(1))  # a one of another type is far slower
            else:
                counts = count_codes(look_up(base, self.rows_of(dimension.part)), size)
            self._counts[key] = base, counts
        counts = self._counts[key][1]
        if dimension.mapping is not None:
            return np.bincount(dimension.mapping, counts, dimension.size).astype(np.int64)
        return counts

    def distinct(self, name: str) -> list[Any]:
        """Each value that a dimension has among the matching rows of its part."""
        dimension = self.frame[name]
        return dimension.vocabulary.decode(np.flatnonzero(self.counts(dimension)))

    @property
    def app_count(self) -> int:
        return int(np.count_nonzero(self.apps))

    @property
    def total(self) -> int:
        return int(self.sizes.sum())

    def ordered_rows(self, start: int = 0, stop: int | None = None) -> Ints:
        """Returns a slice of the matching resources in the default order, without building the whole list."""
        order = self.frame.order
        sizes = self.sizes.take(order)
        ends = np.cumsum(sizes)
        first = int(np.searchsorted(ends, start, side="right"))
        last = len(order) if stop is None else int(np.searchsorted(ends, stop)) + 1
        if first >= len(order):
            return np.empty(0, np.int64)
        slots, skipped = order[first:last], int(ends[first] - sizes[first])
        return self.resources_of(slots)[start - skipped : None if stop is None else stop - skipped]
