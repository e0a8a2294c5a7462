from collections.abc import Sequence

NAMED_AT_MOST = 10


def some_of(names: Sequence[str], total: int = 0) -> str:
    """`a, b and c`, or the first few and how many more there are."""
    shown = list(names[:NAMED_AT_MOST])
    if more := max(total, len(names)) - len(shown):
        shown.append(f"{more:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
