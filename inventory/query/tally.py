"""Counts the resources and the distinct apps of each group, from one number for each resource."""

from collections.abc import Iterable
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from inventory.index.columns import PIECE_ROWS, Ints, is_run_start, run_starts

# Where a table with a byte for each group and app is this small, filling it is quicker than sorting.
_LARGEST_TABLE = 2**23

Totals = tuple[Ints, dict[str, Ints]]  # the groups' keys in order, and their `resources` and `apps`


class Pairs:
    """Packs a group's key and an app's code into one number: `of(key) + app`."""

    def __init__(self, groups: int, apps: int) -> None:
        self._groups, self._shift = groups, max(apps - 1, 1).bit_length()
        # Narrow numbers sort twice as fast.
        self.dtype: type[np.signedinteger[Any]] = np.int32 if self.of(groups) < 2**31 else np.int64
        assert self.of(groups) < 2**63

    def of(self, key: int) -> int:
        return key << self._shift

    def tally_apps(self, pairs: Ints, resources: Ints) -> Totals:
        """Each pair stands for that many resources."""
        order = np.argsort(pairs)
        return self._from_sorted(pairs.take(order), resources.take(order))

    def tally_resources(self, pieces: Iterable[Ints], count: int) -> Totals:
        """Each of the `count` pairs in the pieces stands for one resource."""
        if self._groups <= PIECE_ROWS and self.of(self._groups) <= min(_LARGEST_TABLE, 16 * count):
            return self._from_table(pieces)
        pairs, end = np.empty(count, self.dtype), 0
        for piece in pieces:
            pairs[end : end + len(piece)] = piece
            end += len(piece)
        pairs.sort()
        return self._from_sorted(pairs)

    def _from_sorted(self, pairs: Ints, resources: Ints | None = None) -> Totals:
        """Works in pieces of whole groups, and writes the keys over the pairs, since fresh memory is slow."""
        totals, apps = np.empty(len(pairs), np.int32), np.empty(len(pairs), np.int32)
        cuts = np.searchsorted(pairs, pairs[::PIECE_ROWS] >> self._shift << self._shift).tolist()
        found = slice(0, 0)
        for piece in starmap(slice, pairwise(dict.fromkeys([*cuts, len(pairs)]))):
            keys, repeats = pairs[piece] >> self._shift, np.flatnonzero(~is_run_start(pairs[piece]))
            starts = run_starts(keys)
            found, sizes = slice(found.stop, found.stop + len(starts)), np.diff(starts, append=len(keys))
            totals[found] = sizes if resources is None else np.add.reduceat(resources[piece], starts)
            # Each pair that repeats the one before is a resource, but no further app.
            apps[found] = sizes
            if len(repeats):
                apps[found] -= np.diff(np.searchsorted(repeats, starts), append=len(repeats))
            pairs[found] = keys.take(starts)
        return pairs[: found.stop], {"resources": totals[: found.stop], "apps": apps[: found.stop]}

    def _from_table(self, pieces: Iterable[Ints]) -> Totals:
        table, resources = np.zeros(self.of(self._groups), bool), np.zeros(self._groups, np.int64)
        for piece in pieces:
            pairs = piece.astype(np.intp)
            table[pairs] = True
            pairs >>= self._shift
            resources += np.bincount(pairs, minlength=self._groups)
        keys = np.flatnonzero(resources)
        apps = [np.count_nonzero(table[self.of(key) : self.of(key + 1)]) for key in keys.tolist()]
        return keys, {"resources": resources.take(keys), "apps": np.array(apps, np.int32)}
