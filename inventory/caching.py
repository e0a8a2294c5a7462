"""Caches of a bounded size.

No request may need more keys of a `Memo` than it holds, or each would be dropped just before its next use. So a `Memo`
is keyed by viewer or by question, what is kept for each instance goes into an `InstanceMemo`, and a function of texts
that the objects bring, in any number, takes `@bounded_cache`.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar, cast

from cachetools.func import rr_cache

V = TypeVar("V")
F = TypeVar("F", bound=Callable[..., Any])


class Memo(Generic[V]):
    """A thread-safe LRU cache. A value is computed again when the stamp that comes with its key has changed."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.RLock()
        self._values: OrderedDict[Hashable, tuple[object, V]] = OrderedDict()

    def get(self, key: Hashable, stamp: object, make: Callable[[], V]) -> V:
        return self.update(key, stamp, lambda _: make())

    def update(self, key: Hashable, stamp: object, make: Callable[[V | None], V]) -> V:
        """As `get`, but `make` is given the outdated value, if there is one, to reuse what still holds."""
        # Made under the lock, so that twenty readers after one change do the work once.
        with self._lock:
            known = self._values.get(key)
            # The stamp is renewed too: an equal one of other objects would be compared in depth every time.
            value = known[1] if known and known[0] == stamp else make(known[1] if known else None)
            self._values[key] = stamp, value
            self._values.move_to_end(key)
            while len(self._values) > self._size:
                self._values.popitem(last=False)
            return value


def bounded_cache(size: int) -> Callable[[F], F]:
    """Caches a pure function. When the cache is full, it drops a result at random.

    `lru_cache` drops the oldest, so a pass over one argument more than it holds finds none of them.
    """

    return cast(Callable[[F], F], rr_cache(size))
