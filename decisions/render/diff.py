"""Compares two renders of one object. A Secret's values never leave this module."""

import base64
from collections.abc import Collection, Iterator
from typing import Any

from decisions.appset.compare import Difference
from decisions.base.errors import FieldPath, path_text
from inventory.kube.objects import SECRET, Object, group_kind, map_at
from inventory.kube.trim import COPIES_OF_THE_OBJECT, hide_url_credentials

MASK, CHANGED_MASK = "(hidden)", "(hidden, changed)"
_SECRET_FIELDS = ("data", "stringData")


def masked(value: Any) -> Any:
    """Gives a copy without the values of any Secret in it, also of one inside another object, or URLs' passwords."""
    if isinstance(value, list):
        return list(map(masked, value))
    if not isinstance(value, dict):
        return hide_url_credentials(value) if isinstance(value, str) else value
    result = {key: MASK if key in COPIES_OF_THE_OBJECT else masked(item) for key, item in value.items()}
    for key in _SECRET_FIELDS if value.get("kind") == SECRET.kind else ():
        if value.get(key):
            result[key] = dict.fromkeys(value[key], MASK) if isinstance(value[key], dict) else MASK
    return result


def _with_one_data_field(secret: Object) -> Object:
    """The API server stores `stringData` under `data`, so a move between the two changes nothing."""
    encoded = {
        key: base64.b64encode(str(text).encode(errors="replace")).decode()
        for key, text in map_at(secret, "stringData").items()
    }
    return {
        **{key: item for key, item in secret.items() if key != "stringData"},
        "data": {**map_at(secret, "data"), **encoded},
    }


def object_differences(old: Object, new: Object, unstable: Collection[FieldPath] = ()) -> list[Difference]:
    """Lists the fields that differ, but for those that differ in every render."""
    if old == new:
        return []
    ignored = set(unstable)
    if group_kind(new) == SECRET:
        old, new = _with_one_data_field(old), _with_one_data_field(new)
        ignored |= {("data", *path[1:]) for path in unstable if path[:1] == ("stringData",)}
    return list(_differences(_Pair(old, new, masked(old), masked(new)), (), (), ignored))


class _Pair:
    """An old and a new value, each beside the form in which it may be shown."""

    def __init__(self, old: Any, new: Any, shown_old: Any, shown_new: Any) -> None:
        self.old, self.new, self.shown_old, self.shown_new = old, new, shown_old, shown_new

    def member(self, old_key: Any, new_key: Any) -> "_Pair":
        def get(holder: Any, key: Any) -> Any:
            return holder.get(key) if isinstance(holder, dict) else None if key is None else holder[key]

        return _Pair(
            get(self.old, old_key), get(self.new, new_key), get(self.shown_old, old_key), get(self.shown_new, new_key)
        )

    def both_are(self, type_: type) -> bool:
        return all(isinstance(each, type_) for each in (self.old, self.new, self.shown_old, self.shown_new))


def _positions_by_name(items: list[Any]) -> dict[str, int] | None:
    """Containers, variables, ports and volumes are told apart by name, so that one insertion is one difference."""
    names = [each.get("name") if isinstance(each, dict) else None for each in items]
    is_keyed = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return {str(name): at for at, name in enumerate(names)} if is_keyed else None


def _differences(pair: _Pair, path: FieldPath, shown: FieldPath, ignored: set[FieldPath]) -> Iterator[Difference]:
    """`path` has positions, as `ignored` has; `shown` has the names of keyed items."""
    if path in ignored or (pair.old == pair.new and isinstance(pair.old, bool) == isinstance(pair.new, bool)):
        return
    if pair.both_are(dict):
        for key in sorted(pair.old.keys() | pair.new.keys()):
            # A random value is marked where it is on both sides. One that comes or goes is a real change.
            unless = ignored if key in pair.old and key in pair.new else set()
            yield from _differences(pair.member(key, key), (*path, key), (*shown, key), unless)
        return
    if pair.both_are(list):
        olds, news = _positions_by_name(pair.old), _positions_by_name(pair.new)
        if olds and news and [name for name in olds if name in news] == [name for name in news if name in olds]:
            for name in {**olds, **news}:
                at, unless = news.get(name, -1), ignored if name in olds else set()
                yield from _differences(
                    pair.member(olds.get(name), news.get(name)), (*path, at), (*shown, name), unless
                )
            return
        if len(pair.old) == len(pair.new):
            for at in range(len(pair.old)):
                yield from _differences(pair.member(at, at), (*path, at), (*shown, at), ignored)
            return
    if (
        pair.old in (None, {}, [])
        and pair.new in (None, {}, [])
        and path[-1] not in ("emptyDir", "podSelector", "namespaceSelector")
    ):
        return  # an empty field is the same as none, but for the few where Kubernetes gives it a meaning
    is_hidden = pair.shown_old == pair.shown_new == MASK
    yield Difference(path_text(shown), pair.shown_old, CHANGED_MASK if is_hidden else pair.shown_new)
