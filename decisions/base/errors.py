"""The two ways in which an evaluation ends without an answer. They must never be confused with an empty one."""

from collections.abc import Iterator
from contextlib import contextmanager

Place = tuple[str | int, ...]  # keys and indexes, from the object's root


def place_text(place: Place) -> str:
    text = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    return text.removeprefix(".")


class NoAnswer(Exception):
    def __init__(self, reason: str, place: Place = (), line: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.place = place
        self.line = line  # within the string at `place`, from 1; 0 if that is not known

    def __str__(self) -> str:
        return f"{place_text(self.place)}: {self.reason}" if self.place else self.reason


class ArgoError(NoAnswer):
    """Argo CD would report an error here."""


class Unknown(NoAnswer):
    """Argo CD would have an answer, but argoview cannot tell which."""


class LimitExceeded(Unknown):
    """The input asks for more work than argoview gives it."""


@contextmanager
def within(*steps: str | int) -> Iterator[None]:
    """Prefix the place of whatever goes wrong inside."""
    try:
        yield
    except NoAnswer as problem:
        problem.place = (*steps, *problem.place)
        raise
