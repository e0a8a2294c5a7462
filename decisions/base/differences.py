"""Finds the fields in which two trees of maps and lists differ."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from decisions.base.errors import FieldPath


class Difference(NamedTuple):
    field: str
    old: Any  # None where the field is absent
    new: Any


# What two maps or lists hold in one place: its key, index or name; its key or index in the new one, or -1 if only one
# of them has it; and the two values.
_Member = tuple[str | int, str | int, Any, Any]


@dataclass(frozen=True)
class TreeDiffer:
    """Compares maps key by key, and lists of one length item by item. Other lists differ as a whole."""

    whole_lists: Collection[str] = ()  # the keys of lists that always differ as a whole
    # Containers, variables, ports and volumes are told apart by name, so that one insertion is one difference.
    items_by_name: bool = False
    # By position in the new tree. Such a field still differs if it comes or goes.
    ignored: Collection[FieldPath] = ()
    # Python takes 1 for true. This also finds such a change in a map or list where nothing else changes, at a cost.
    exact: bool = False

    def walk(
        self, old: Any, new: Any, path: FieldPath = (), position: FieldPath = ()
    ) -> Iterator[tuple[FieldPath, Any, Any]]:
        """Yields each differing field's path and its two values. `path` has the names of items, `position` indexes."""
        if position in self.ignored:
            return
        members = self._members(old, new, path)
        if members is None and not _is_same(old, new):
            yield path, old, new
        for step, at, was, now in members or ():
            if not _is_same(was, now) or (self.exact and was is not now and repr(was) != repr(now)):
                yield from self.walk(was, now, (*path, step), (*position, at))

    def _members(self, old: Any, new: Any, path: FieldPath) -> list[_Member] | None:
        """Gives None for two values that are compared as a whole."""
        if isinstance(old, dict) and isinstance(new, dict):
            keys = sorted(old.keys() | new.keys())
            return [(key, key if key in old and key in new else -1, old.get(key), new.get(key)) for key in keys]
        if not (isinstance(old, list) and isinstance(new, list)) or path[-1] in self.whole_lists:
            return None
        if self.items_by_name and (named := _paired_by_name(old, new)):
            return named
        return [(at, at, old[at], new[at]) for at in range(len(old))] if len(old) == len(new) else None


def _is_same(old: Any, new: Any) -> bool:
    return old == new and isinstance(old, bool) == isinstance(new, bool)


def _by_name(items: list[Any]) -> dict[str, Any]:
    """Empty unless each item has a name of its own."""
    named = {each["name"]: each for each in items if isinstance(each, dict) and isinstance(each.get("name"), str)}
    return named if len(named) == len(items) else {}


def _paired_by_name(old: list[Any], new: list[Any]) -> list[_Member]:
    """Empty unless all items have names, and those that stay keep their order."""
    olds, news = _by_name(old), _by_name(new)
    if not olds or not news or [name for name in olds if name in news] != [name for name in news if name in olds]:
        return []
    positions = {name: at for at, name in enumerate(news) if name in olds}
    return [(name, positions.get(name, -1), olds.get(name), news.get(name)) for name in olds | news]
