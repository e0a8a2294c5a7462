"""Remembers what a function gave, or why it stopped."""

import copy
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from decisions.base.errors import EvaluationStopped

T = TypeVar("T")


class Remembered:
    def __init__(self) -> None:
        self._known: dict[Hashable, Any] = {}
        self._held: dict[int, object] = {}

    def identity(self, thing: object) -> int:
        """Gives a key for something unhashable, and keeps it alive so that nothing else gets that key."""
        self._held[id(thing)] = thing
        return id(thing)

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
