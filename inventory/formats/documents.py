"""What the YAML and JSON readers share: their result, their error and their limits."""

from typing import Any, NamedTuple, Protocol

# etcd stores at most 1.5 MB per object and real CRDs nest some 30 levels, so both lie far above real use.
MAX_DEPTH = 200
MAX_OBJECT_CHARACTERS = 16 * 1024 * 1024


class TextSource(Protocol):
    def read(self, size: int = ..., /) -> str: ...


class InputError(ValueError):
    """Input that cannot be read. The text names the place and the cause, and never quotes a value."""

    def __init__(self, cause: str, line: int | None = None, source: str = "") -> None:
        self.cause, self.line, self.source = cause, line, source
        place = ", ".join(part for part in (source, f"line {line}" if line else "") if part)
        super().__init__(f"{place}: {cause}" if place else cause)


class Document(NamedTuple):
    """A whole document, or one item of a document that is a list."""

    value: Any
    line: int
    # For an item of `items`: the keys of the enclosing list object that came before it.
    enclosing: dict[str, Any] | None = None


def too_deep(line: int) -> InputError:
    return InputError(f"nested more than {MAX_DEPTH} levels deep", line)


def too_large(line: int) -> InputError:
    return InputError(f"one object is larger than {MAX_OBJECT_CHARACTERS // 1024 // 1024} MB", line)
