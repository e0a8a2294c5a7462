"""The functions that text/template itself defines."""

from typing import Any
from urllib.parse import quote_plus

from decisions.base.errors import ArgoError, Unknown
from decisions.languages.templates.go.printing import sprint
from decisions.languages.templates.go.values import (
    NIL_TYPES,
    Byte,
    GoStruct,
    StringMap,
    from_bytes,
    is_integer,
    kind_name,
    to_bytes,
    type_name,
)

_HTML = str.maketrans({"\0": "\ufffd", '"': "&#34;", "'": "&#39;", "&": "&amp;", "<": "&lt;", ">": "&gt;"})


def _comparable_kind(value: Any) -> str:
    """Names the kind of a number, string or boolean, and gives an empty string for anything else."""
    if is_integer(value):
        return "int"
    return type_name(value) if isinstance(value, bool | float | str) else ""


def _equal_pair(left: Any, right: Any) -> bool:
    if isinstance(left, GoStruct) and isinstance(right, GoStruct):
        raise Unknown(f"argoview does not reproduce comparing two {left.go_type} values")
    if _comparable_kind(left) != _comparable_kind(right):
        if left is None or right is None:
            return False
    elif _comparable_kind(left):
        return bool(left == right)
    elif left is None or right is None or kind_name(left) == kind_name(right):
        nils = [each is None or isinstance(each, NIL_TYPES) for each in (left, right)]
        if any(nils):
            return all(nils)
    raise ArgoError(f"cannot compare a {type_name(left)} with a {type_name(right)}")


def equal(left: Any, *others: Any) -> bool:
    if not others:
        raise ArgoError("needs two arguments")
    return any(_equal_pair(left, other) for other in others)


def less(left: Any, right: Any) -> bool:
    if _comparable_kind(left) != _comparable_kind(right) or _comparable_kind(left) in ("", "bool"):
        raise ArgoError(f"cannot order a {type_name(left)} and a {type_name(right)}")
    return to_bytes(left) < to_bytes(right) if isinstance(left, str) else bool(left < right)


def less_or_equal(left: Any, right: Any) -> bool:
    return less(left, right) or equal(left, right)


def length(value: Any) -> int:
    if not isinstance(value, str | list | dict):
        raise ArgoError(f"a {type_name(value)} has no length")
    return len(to_bytes(value) if isinstance(value, str) else value)


def _position(value: Any, highest: int) -> int:
    if not is_integer(value):
        raise ArgoError(f"a position must be an integer, not a {type_name(value)}")
    if not 0 <= value <= highest:
        raise ArgoError(f"the position {value} is out of range")
    return int(value)


def index(value: Any, *keys: Any) -> Any:
    if value is None:
        raise ArgoError("cannot look into nil")
    for key in keys:
        if isinstance(value, dict):
            if not isinstance(key, str):
                raise ArgoError(f"a map's key must be a string, not a {type_name(key)}")
            value = value.get(key, "" if isinstance(value, StringMap) else None)
        elif isinstance(value, list):
            value = value[_position(key, len(value) - 1)]
        elif isinstance(value, str):
            value = Byte(to_bytes(value)[_position(key, length(value) - 1)])
        else:
            raise ArgoError(f"cannot look into a {type_name(value)}")
    return value


def _escapable(values: tuple[Any, ...]) -> str:
    return sprint(*("<no value>" if value is None else value for value in values))


def html(*values: Any) -> str:
    return _escapable(values).translate(_HTML)


def js(*values: Any) -> str:
    def escaped(char: str) -> str:
        if char in "\\'\"":
            return "\\" + char
        harmless = char == "\x7f" or "\udc80" <= char <= "\udcff" or (char.isprintable() and char not in "<>&=")
        return char if harmless else f"\\u{ord(char):04X}"

    return from_bytes(to_bytes("".join(map(escaped, _escapable(values)))))


def url_query(*values: Any) -> str:
    return quote_plus(to_bytes(_escapable(values)))


def call(*_: Any) -> None:
    raise ArgoError("no parameter is a function")
