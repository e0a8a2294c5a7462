"""The two ways in which an evaluation can end without an answer: an error in Argo CD, or unknown."""

from collections.abc import Iterator
from contextlib import contextmanager

FieldPath = tuple[str | int, ...]  # keys and indexes, from the object's root


def path_text(path: FieldPath) -> str:
    text = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return text.removeprefix(".")


class EvaluationStopped(Exception):
    """The base of ArgoError and Unknown: a reason, and the field that it is about."""

    def __init__(self, reason: str, path: FieldPath = (), line: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.path = path
        self.line = line  # within the string at `path`, from 1; 0 if that is not known

    def __str__(self) -> str:
        return f"{path_text(self.path)}: {self.reason}" if self.path else self.reason


class ArgoError(EvaluationStopped):
    """Argo CD would report an error here."""


class Unknown(EvaluationStopped):
    """Argo CD or OCM would have an answer, but argoview cannot tell which.

    This is the one way in which an engine says "unknown". It is raised where the work cannot go on, and kept as a
    value, in a field named `unknown`, where the rest of the answer still holds.
    """

    def as_reason(self) -> str:
        """Words it as one of the reasons of an explanation."""
        return f"unknown: {self}"


class LimitExceeded(Unknown):
    """The input asks for more work than argoview gives it."""


def secret_decides(cause: str) -> Unknown:
    """For an answer that needs the content of a secret, where there is only its stand-in."""
    return Unknown(
        f"{cause}, and argoview has only a stand-in for the secret. Keep it in a Secret that is referred to by name "
        "or, if it is no secret, list its name as `!NAME` under `secretNames`"
    )


@contextmanager
def within(*steps: str | int) -> Iterator[None]:
    """Prefix the path of whatever goes wrong inside."""
    try:
        yield
    except EvaluationStopped as problem:
        problem.path = (*steps, *problem.path)
        raise
