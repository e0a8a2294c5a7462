"""Keeps what services have answered: for the whole of one plan, and on a server for a short while after it."""

import copy
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

from cachetools import TTLCache

from decisions.base.memo import Remembered
from decisions.forges.client import ServiceFailure

RECENT_SECONDS = 60
_RECENT_CHARACTERS = 32 * 1024 * 1024
_NOT_ASKED = object()

T = TypeVar("T")


class RecentAnswers:
    """Shared by the requests of a server. Failures are kept too, so that a service that is down is left alone."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: TTLCache[Hashable, Any] = TTLCache(
            _RECENT_CHARACTERS, RECENT_SECONDS, getsizeof=lambda answer: 1000 + len(repr(answer))
        )

    def get(self, question: Hashable, ask: Callable[[], T]) -> T:
        with self._lock:
            answer: Any = self._kept.get(question, _NOT_ASKED)
        if answer is _NOT_ASKED:
            try:
                answer = ask()
            except ServiceFailure as failure:
                answer = copy.copy(failure)
            with self._lock, suppress(ValueError):  # too large to keep
                self._kept[question] = answer
        if isinstance(answer, ServiceFailure):
            raise copy.copy(answer)
        return answer


class PlanAnswers:
    """Asks each question once, so that both sides of a change see one answer. Nobody may change an answer in place."""

    def __init__(self, recent: RecentAnswers | None) -> None:
        self._own, self._recent = Remembered(), recent

    def get(self, question: Hashable, ask: Callable[[], T]) -> T:
        return self._own.get(question, lambda: self._recent.get(question, ask) if self._recent else ask())
