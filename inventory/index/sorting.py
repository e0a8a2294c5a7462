"""Sorts by several keys, and finds one page of an order without sorting the rest."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from inventory.index.columns import Ints, count_codes
from inventory.index.memory import large_query_lock

# For some of the items, gives numbers that sort as they should, and an exclusive upper bound on those.
SortKey = Callable[[Ints], tuple[Ints, int]]
_SORTED_AT_ONCE = 20_000


def combined(keys: Iterable[tuple[Ints, int]]) -> tuple[Ints, int]:
    """Packs several sort keys, each with its upper bound, into one key and its bound. The first key sorts first."""
    total: Any = 0
    bound = 1
    for key, key_bound in keys:
        if bound == 1:
            total = key.astype(np.int64)
        else:
            total *= key_bound
            total += key
        bound *= key_bound
        if bound >= 2**32:
            distinct, total = np.unique(total, return_inverse=True)
            bound = max(len(distinct), 1)
    return total, bound


def sort_in_place(key: Ints) -> Ints:
    """Sorts a key that came from `combined`, and gives what a stable argsort would, several times faster."""
    shift = max(len(key) - 1, 1).bit_length()
    key <<= shift
    key |= np.arange(len(key), dtype=np.int32)
    key.sort()
    order = np.empty(len(key), np.int32)
    np.bitwise_and(key, (1 << shift) - 1, out=order, casting="unsafe")
    key >>= shift
    return order


def directed(key: tuple[Ints, int], descending: bool) -> tuple[Ints, int]:
    """Reverses a key, in place, if it descends."""
    ranks, bound = key
    return np.subtract(bound - 1, ranks, out=ranks) if descending else ranks, bound


class Order:
    """Items in the order of some keys; equal ones stay as they came. Asking for one page does not sort the others."""

    def __init__(self, items: Ints, keys: Sequence[SortKey]) -> None:
        self._items, self._keys = items, keys
        self._is_first_page, self._is_sorted = True, False

    def __len__(self) -> int:
        return len(self._items)

    def between(self, start: int, stop: int) -> Ints:
        stop = min(stop, len(self))
        if start >= stop:
            return self._items[:0]
        with large_query_lock(len(self)):
            if self._is_first_page and len(self) > _SORTED_AT_ONCE:
                self._is_first_page = False
                return self._page(start, stop)
            if not self._is_sorted:
                self._items, self._is_sorted = self._sorted(self._items).astype(np.int32), True
        return self._items[start:stop]

    def _sorted(self, items: Ints) -> Ints:
        return items.take(sort_in_place(combined(key(items) for key in self._keys)[0]))

    def _page(self, start: int, stop: int) -> Ints:
        """Narrows the items key by key to those that can be on the page."""
        items = self._items
        # The order of the items by the keys so far, with its bound; None while they all agree.
        ties: tuple[Ints, int] | None = None
        for key in self._keys:
            if len(items) <= _SORTED_AT_ONCE:
                return self._sorted(items)[start:stop]
            ranks, bound = key(items)
            if ranks.min() == ranks.max():
                continue
            if ties:
                ranks, bound = combined([ties, (ranks, bound)])
            low, high = _at_places(ranks, bound, start, stop - 1)
            is_before = ranks < low
            skipped, kept = int(np.count_nonzero(is_before)), np.flatnonzero(~is_before & (ranks <= high))
            items, start, stop = items.take(kept), start - skipped, stop - skipped
            ties = (ranks.take(kept) - low, high - low + 1) if high > low else None
        return items.take(np.argsort(ties[0], kind="stable")[start:stop]) if ties else items[start:stop]


def _at_places(ranks: Ints, bound: int, first: int, last: int) -> tuple[int, int]:
    """The values that would stand at two places if the ranks were sorted."""
    if bound <= len(ranks):
        low, high = np.searchsorted(np.cumsum(count_codes(ranks, bound)), [first, last], side="right").tolist()
    else:
        low, high = np.partition(ranks, [first, last])[[first, last]].tolist()
    return low, high
