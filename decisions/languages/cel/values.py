"""CEL's values, types and errors."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any


class InvalidExpression(ValueError):
    """OCM would refuse to compile the expression."""


class EvaluationError(Exception):
    """The expression fails on this cluster, in OCM too."""


@dataclass(frozen=True, order=True)
class Semver:
    release: tuple[int, ...]
    is_final: bool
    prerelease: tuple[tuple[bool, int, str], ...]  # numbers sort before words


@dataclass(frozen=True)
class Maybe:
    """An optional value."""

    present: bool = False
    value: Any = None


# A static type is a name followed by the types of what it holds: ("list", "string"). "dyn" fits anything.
Type = tuple[str, ...]
DYN: Type = ("dyn",)
BOOL: Type = ("bool",)

_TYPE_NAMES = {
    bool: "bool",
    int: "int",
    float: "double",
    str: "string",
    list: "list",
    dict: "map",
    type(None): "null",
    Semver: "semver",
    Fraction: "quantity",
    Maybe: "optional",
}


def type_name(value: Any) -> str:
    return _TYPE_NAMES.get(type(value), "map")


def items_in(value: Any) -> Iterable[Any]:
    if isinstance(value, Maybe):
        return (value.value,)
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def content_of(container: Type) -> Type:
    return container[1:] or DYN


def fits(first: Type, second: Type) -> bool:
    for one, other in zip(first, second, strict=False):
        if "dyn" in (one, other):
            return True
        if one != other:
            return "null" in (one, other) and bool({one, other} & {"semver", "quantity", "optional"})
    return True


def common_type(types: list[Type]) -> Type:
    return types[0] if len(set(types)) == 1 else DYN


def equal(left: Any, right: Any) -> bool:
    """Compares two values as CEL does, where `true` is not `1`."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(value, right[key]) for key, value in left.items())
    if type(left) is type(right) or {type(left), type(right)} == {int, float}:
        return bool(left == right)
    if isinstance(left, Semver | Fraction) and right is not None:
        raise EvaluationError(f"a {type_name(left)} cannot be compared with a {type_name(right)}")
    return False
