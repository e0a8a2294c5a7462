"""Caches of a bounded size: `remembered` for what follows from stored data, `bounded_cache` for pure functions."""

import inspect
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

from cachetools.func import rr_cache

F = TypeVar("F", bound=Callable[..., Any])


class Memo:
    """The values of one remembered function, each with its stamp. The least recently used is dropped first."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.RLock()
        self._values: OrderedDict[Hashable, tuple[object, Any]] = OrderedDict()

    def update(self, key: Hashable, stamp: object, make: Callable[[Any], Any]) -> Any:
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


Memos = dict[object, Memo]


def remembered(
    stamp: Callable[..., object], key: Callable[..., Hashable] | None = None, size: int = 1
) -> Callable[[F], F]:
    """Keeps a function's result until its `stamp` changes. `stamp` and `key` get the function's arguments.

    The result is kept in the `memos` of the first argument: those of an `InstanceView` go when the instance does, and
    those of a `Fleet` last as long as the process. There is one for each `key`, such as the viewer, and at most `size`.
    No request may need more keys than that, or each would be dropped just before its next use.

    A function with a parameter `earlier` gets its outdated result there, or None, to reuse what still holds.
    """

    def decorate(function: F) -> F:
        takes_earlier = "earlier" in inspect.signature(function).parameters

        @wraps(function)
        def recall(*arguments: Any) -> Any:
            def make(earlier: Any) -> Any:
                return function(*arguments, earlier=earlier) if takes_earlier else function(*arguments)

            memos: Memos = arguments[0].memos
            memo = memos.get(function) or memos.setdefault(function, Memo(size))
            return memo.update(key(*arguments) if key else None, stamp(*arguments), make)

        return cast(F, recall)

    return decorate


def bounded_cache(size: int) -> Callable[[F], F]:
    """Caches a pure function. When the cache is full, it drops a result at random.

    `lru_cache` drops the oldest, so a pass over one argument more than it holds finds none of them.
    """

    return cast(Callable[[F], F], rr_cache(size))
