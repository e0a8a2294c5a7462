"""Sprig's functions on lists and maps, which must keep Go's types apart."""

from collections.abc import Callable
from typing import Any

from decisions.base.errors import ArgoError, Unknown
from decisions.base.limits import check_count
from decisions.languages.templates.go.merging import merge_into
from decisions.languages.templates.go.printing import text_of
from decisions.languages.templates.go.values import (
    IntList,
    ListList,
    NilList,
    NilMap,
    ShuffledList,
    ShuffledStringList,
    StringList,
    StringMap,
    deep_copy,
    identity,
    to_bytes,
    type_name,
)

Map = dict[str, Any]


def items_of(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ArgoError(f"needs a list, but gets a {type_name(value)}")
    return value


def _filtered(value: Any, keep: Callable[[Any], bool]) -> list[Any]:
    kept = [item for item in items_of(value) if keep(item)]
    return ShuffledList(kept) if isinstance(value, ShuffledList) else kept


def compact(value: Any) -> list[Any]:
    return _filtered(value, bool)


def uniq(value: Any) -> list[Any]:
    seen: set[Any] = set()

    def is_new(item: Any) -> bool:
        count = len(seen)
        seen.add(identity(item))
        return len(seen) > count

    return _filtered(value, is_new)


def without(value: Any, *unwanted: Any) -> list[Any]:
    identities = set(map(identity, unwanted))
    return _filtered(value, lambda item: identity(item) not in identities)


def has(needle: Any, value: Any) -> bool:
    return value is not None and identity(needle) in map(identity, items_of(value))


def concat(*values: Any) -> list[Any]:
    return [item for value in values for item in items_of(value)] or NilList()


def chunk(size: int, value: Any) -> list[Any]:
    items = items_of(value)
    if size < 0:
        raise Unknown("argoview does not reproduce `chunk` with a negative size")
    if size == 0:
        raise ArgoError("the size must not be 0")
    return ListList(list(items[start : start + size]) for start in range(0, len(items), size))


def part(value: Any, *bounds: int) -> list[Any] | None:
    items = items_of(value)
    if not items:
        return None
    start, end = bounds[0] if bounds else 0, bounds[1] if len(bounds) > 1 else len(items)
    if 0 <= start <= end and len(items) < end <= 2 * len(items) + 2:
        raise Unknown("`slice` reaches past the end of the list, which in Go fails or not by its spare capacity")
    if not 0 <= start <= end <= len(items):
        raise ArgoError(f"{start} to {end} is out of range for a list of {len(items)}")
    return type(items)(items[start:end])


def to_strings(value: Any) -> StringList:
    if isinstance(value, StringList):
        return value
    items = value if isinstance(value, list) else [value]
    return StringList(text_of(item) for item in items if item is not None)


def sort_alpha(value: Any) -> StringList:
    if not isinstance(value, list):
        return StringList([text_of(value)])
    strings = to_strings(value)
    strings.sort(key=to_bytes)  # in place, as Go does to a []string
    return StringList(strings)


def until_step(start: int, stop: int, step: int) -> IntList:
    if step == 0:
        return IntList()
    check_count((stop - start) // step)
    return IntList(range(start, stop, step))


def make_map(*values: Any) -> Map:
    padded = (*values, "")
    return {text_of(padded[index]): padded[index + 1] for index in range(0, len(values), 2)}


def set_key(target: Map, key: str, value: Any) -> Map:
    if isinstance(target, NilMap):
        raise ArgoError("the map is nil")
    target[key] = value
    return target


def unset_key(target: Map, key: str) -> Map:
    target.pop(key, None)
    return target


def keys(*maps: Map) -> list[Any]:
    return ShuffledStringList(key for each in maps for key in each)


def merge(overwrite: bool, target: Map, *sources: Map) -> Map:
    for source in sources:
        if isinstance(target, NilMap) and not isinstance(source, NilMap):
            target = {}
        merge_into(target, source, overwrite)
    return target


def copy(value: Any) -> Any:
    if value is None:
        raise ArgoError("cannot copy nil")
    return deep_copy(value)


def dig(*arguments: Any) -> Any:
    if len(arguments) < 3:
        raise ArgoError("needs keys, a default and a map")
    *path, default, value = arguments
    if not all(isinstance(key, str) for key in path):
        raise ArgoError("its keys must be strings")
    for key in path:
        if isinstance(value, StringMap):
            raise ArgoError("cannot look into a map[string]string, such as labels or `values`; use `index`")
        if not isinstance(value, dict):
            raise ArgoError(f"cannot look for `{key}` in a {type_name(value)}")
        if key not in value:
            return default
        value = value[key]
    return value
