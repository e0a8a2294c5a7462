"""A small cache for values that are computed from one state of the fleet."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

V = TypeVar("V")


class Memo(Generic[V]):
    """A thread-safe LRU cache. A value is computed again when the stamp that comes with its key has changed."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.RLock()
        self._values: OrderedDict[Hashable, tuple[object, V]] = OrderedDict()

    def get(self, key: Hashable, stamp: object, make: Callable[[], V]) -> V:
        # Made under the lock, so that twenty readers after one change do the work once.
        with self._lock:
            known = self._values.get(key)
            if known is None or known[0] != stamp:
                known = self._values[key] = (stamp, make())
            self._values.move_to_end(key)
            while len(self._values) > self._size:
                self._values.popitem(last=False)
            return known[1]
