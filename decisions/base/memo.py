"""Remembers what a function gave, or why it stopped."""

import copy
from collections.abc import Callable, Hashable
from functools import partial, wraps
from typing import Any, TypeVar, cast

from decisions.base.errors import EvaluationStopped

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])


class Remembered:
    def __init__(self) -> None:
        self._known: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            try:
                self._known[key] = compute()
            except EvaluationStopped as problem:
                self._known[key] = copy.copy(problem)
        found = self._known[key]
        if isinstance(found, EvaluationStopped):
            raise copy.copy(found)
        return found


def memoized(method: Method) -> Method:
    """Has a method remember its outcome for each set of arguments, for as long as its object lives."""
    name = f"_outcomes_of_{method.__name__}"

    @wraps(method)
    def recall(self: object, *arguments: Hashable, **named: Hashable) -> Any:
        outcomes = vars(self).get(name) or vars(self).setdefault(name, Remembered())
        return outcomes.get((*arguments, *named.items()), partial(method, self, *arguments, **named))

    return cast(Method, recall)
