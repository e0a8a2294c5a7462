"""Progress reports, and the summary of malformed objects, for syncs and imports."""

from collections.abc import Callable

# What is being done, how many are done, and how many there are in all (0 if that is not known).
Progress = Callable[[str, int, int], None]
_NAMED_AT_MOST = 10


def no_progress(what: str, done: int, total: int) -> None:
    pass


def malformed_summary(problems: list[str]) -> list[str]:
    problems = list(dict.fromkeys(problems))
    lines = [f"left out as malformed: {problem}" for problem in problems[:_NAMED_AT_MOST]]
    if len(problems) > _NAMED_AT_MOST:
        lines.append(f"and {len(problems) - _NAMED_AT_MOST:,} more malformed objects")
    return list(map(storable, lines))


def storable(text: str) -> str:
    """Replaces unprintable characters, since PostgreSQL accepts neither NUL nor a lone surrogate."""
    return "".join(each if each.isprintable() else "?" for each in text)
