"""Compares two renders of one object."""

from collections.abc import Collection, Iterator
from typing import Any

from decisions.appset.compare import Difference
from decisions.base.errors import FieldPath, path_text
from inventory.kube.objects import SECRET, Object, group_kind, map_at
from inventory.secrets.concealer import Concealer
from inventory.secrets.stand_ins import encoded


def _with_one_data_field(secret: Object) -> Object:
    """The API server stores `stringData` under `data`, so a move between the two changes nothing."""
    written = {key: encoded(str(text)) for key, text in map_at(secret, "stringData").items()}
    return {
        **{key: item for key, item in secret.items() if key != "stringData"},
        "data": {**map_at(secret, "data"), **written},
    }


def object_differences(
    old: Object, new: Object, concealer: Concealer, unstable: Collection[FieldPath] = ()
) -> list[Difference]:
    """Lists the fields that differ, but for those that differ in every render."""
    if old == new:
        return []
    ignored = set(unstable)
    if group_kind(new) == SECRET:
        old, new = _with_one_data_field(old), _with_one_data_field(new)
        ignored |= {("data", *path[1:]) for path in unstable if path[:1] == ("stringData",)}
    # A text can be the same on both sides, and be known as a secret on only one.
    found = _differences(old, new, (), (), ignored)
    return [each for each in found if not (isinstance(each.old, str) and concealer.equal(each.old, each.new))]


def _positions_by_name(items: list[Any]) -> dict[str, int] | None:
    """Containers, variables, ports and volumes are told apart by name, so that one insertion is one difference."""
    names = [each.get("name") if isinstance(each, dict) else None for each in items]
    is_keyed = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return {str(name): at for at, name in enumerate(names)} if is_keyed else None


def _differences(
    old: Any, new: Any, path: FieldPath, shown: FieldPath, ignored: set[FieldPath]
) -> Iterator[Difference]:
    """`path` has positions, as `ignored` has; `shown` has the names of keyed items."""
    if path in ignored or (old == new and isinstance(old, bool) == isinstance(new, bool)):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            # A random value is marked where it is on both sides. One that comes or goes is a real change.
            unless = ignored if key in old and key in new else set()
            yield from _differences(old.get(key), new.get(key), (*path, key), (*shown, key), unless)
        return
    if isinstance(old, list) and isinstance(new, list):
        olds, news = _positions_by_name(old), _positions_by_name(new)
        if olds and news and [name for name in olds if name in news] == [name for name in news if name in olds]:
            for name in {**olds, **news}:
                was, now = old[olds[name]] if name in olds else None, new[news[name]] if name in news else None
                unless = ignored if name in olds else set()
                yield from _differences(was, now, (*path, news.get(name, -1)), (*shown, name), unless)
            return
        if len(old) == len(new):
            for at, (was, now) in enumerate(zip(old, new, strict=True)):
                yield from _differences(was, now, (*path, at), (*shown, at), ignored)
            return
    if (
        old in (None, {}, [])
        and new in (None, {}, [])
        and path[-1] not in ("emptyDir", "podSelector", "namespaceSelector")
    ):
        return  # an empty field is the same as none, but for the few where Kubernetes gives it a meaning
    yield Difference(path_text(shown), old, new)
