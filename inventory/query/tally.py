"""Counts the resources and the distinct apps of each group, from one number for each resource."""

from typing import Any

import numpy as np

from inventory.index.columns import Ints, is_run_start

# Where a table with a byte for each group and app is this small, filling it is quicker than sorting.
_LARGEST_TABLE = 2**23


class Pairs:
    """Packs a group's key and an app's code into one number: `of(key) + app`."""

    def __init__(self, groups: int, apps: int) -> None:
        self._groups, self._shift = groups, max(apps - 1, 1).bit_length()
        # Narrow numbers sort twice as fast.
        self.dtype: type[np.signedinteger[Any]] = np.int32 if self.of(groups) < 2**31 else np.int64
        assert self.of(groups) < 2**63

    def of(self, key: int) -> int:
        return key << self._shift

    def tally(self, pairs: Ints, resources: Ints | None = None) -> tuple[Ints, dict[str, Ints]]:
        """Returns the keys in order, and their totals. Each pair stands for one resource, or for `resources` of them.

        It changes `pairs`.
        """
        if resources is None and self.of(self._groups) <= min(_LARGEST_TABLE, 16 * len(pairs)):
            return self._from_table(pairs)
        if resources is None:
            pairs.sort()
        else:
            order = np.argsort(pairs)
            pairs, resources = pairs.take(order), resources.take(order)
        repeats = np.flatnonzero(~is_run_start(pairs))
        pairs >>= self._shift
        starts = np.flatnonzero(is_run_start(pairs))
        sizes = np.empty(len(starts), np.int32)
        np.subtract(starts[1:], starts[:-1], out=sizes[:-1], casting="unsafe")
        sizes[-1:] = len(pairs) - starts[-1:]
        # Each pair that repeats the one before is a resource, but no further app.
        apps = sizes - np.diff(np.searchsorted(repeats, starts), append=len(repeats)) if len(repeats) else sizes
        totals = sizes if resources is None else np.add.reduceat(resources, starts)
        return pairs.take(starts), {"resources": totals, "apps": apps}

    def _from_table(self, pairs: Ints) -> tuple[Ints, dict[str, Ints]]:
        table = np.zeros(self.of(self._groups), bool)
        table[pairs] = True
        pairs >>= self._shift
        resources = np.bincount(pairs)
        keys = np.flatnonzero(resources)
        apps = [np.count_nonzero(table[self.of(key) : self.of(key + 1)]) for key in keys.tolist()]
        return keys, {"resources": resources.take(keys), "apps": np.array(apps, np.int32)}
