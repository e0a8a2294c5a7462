"""Go's types as Python values.

A plain dict is `map[string]any`, a list `[]any`, and None a nil interface. The subclasses stand for the other
types that generators and functions hand out. They matter: Sprig's `dig` refuses a cluster's labels, for one.
Bytes that are not UTF-8 travel as surrogate escapes.
"""

from typing import Any

from decisions.base.errors import LimitExceeded
from decisions.base.limits import CHARACTERS_PER_STEP, MAX_DEPTH, MAX_STRING, check_count

GO_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class Int64(int):
    go_type = "int64"


class Uint64(int):
    go_type = "uint64"


class Byte(int):
    go_type = "uint8"


class StringMap(dict[str, Any]):
    go_type = "map[string]string"


class NilMap(dict[str, Any]):
    pass


class StringList(list[Any]):
    go_type = "[]string"


class IntList(list[Any]):
    go_type = "[]int"


class MapList(list[Any]):
    go_type = "[]map[string]interface {}"


class ListList(list[Any]):
    go_type = "[][]interface {}"


class NilList(list[Any]):
    pass


class NilStringList(StringList):
    pass


class NilMapList(MapList):
    pass


class ShuffledList(list[Any]):
    """In Go's random map order, so only good for what does not depend on order."""


class ShuffledStringList(ShuffledList, StringList):
    pass


NIL_TYPES = (NilMap, NilList, NilStringList, NilMapList)

_TYPE_NAMES: dict[type, str] = {
    type(None): "<nil>",
    bool: "bool",
    int: "int",
    float: "float64",
    str: "string",
    dict: "map[string]interface {}",
    list: "[]interface {}",
}


class GoStruct:
    """A Go value with methods, of which a template may call only those that `member` knows."""

    go_type = ""

    def member(self, name: str, arguments: list[Any]) -> Any:
        raise NotImplementedError


def type_name(value: Any) -> str:
    if hasattr(value, "go_type"):
        return str(value.go_type)
    return next(_TYPE_NAMES[base] for base in type(value).__mro__ if base in _TYPE_NAMES)


def kind_name(value: Any) -> str:
    if value is None:
        return "invalid"
    if isinstance(value, GoStruct):
        return "ptr" if value.go_type.startswith("*") else "struct"
    return "map" if isinstance(value, dict) else "slice" if isinstance(value, list) else type_name(value)


def is_integer(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def from_bytes(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def valid_text(text: str) -> str:
    """Each stray byte becomes U+FFFD, as it does when Go writes JSON."""
    if text.isascii():
        return text
    return "".join("\ufffd" if "\udc80" <= char <= "\udcff" else char for char in from_bytes(to_bytes(text)))


def from_json_value(value: Any) -> Any:
    """A copy as Go decodes JSON into `any`: every number is a float."""
    if isinstance(value, dict):
        return {key: from_json_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [from_json_value(item) for item in value]
    if not is_integer(value):
        return value
    return float(value) if value.bit_length() < 1024 else float("inf")


def deep_copy(value: Any) -> Any:
    if isinstance(value, dict):
        return type(value)({key: deep_copy(item) for key, item in value.items()})
    return type(value)(map(deep_copy, value)) if isinstance(value, list) else value


def identity(value: Any) -> Any:
    """A hashable stand-in that is equal exactly where `reflect.DeepEqual` holds."""
    if isinstance(value, dict):
        content: Any = frozenset((key, identity(item)) for key, item in value.items())
    else:
        content = tuple(map(identity, value)) if isinstance(value, list) else value
    return type_name(value), isinstance(value, NIL_TYPES), content


def weigh(value: Any) -> int:
    """The steps that walking a value costs. Refuses one that contains itself, or doubles at every level."""
    count = characters = 0
    level = [value]
    for _ in range(MAX_DEPTH):
        below: list[Any] = []
        for each in level:
            if isinstance(each, str):
                characters += len(each)
            elif isinstance(each, dict | list):
                below += each
                if isinstance(each, dict):
                    below += each.values()
                check_count(count + len(below))
        if characters > 4 * MAX_STRING:
            raise LimitExceeded(f"a value holds more than the limit of {4 * MAX_STRING:,} characters")
        if not below:
            return count + characters // CHARACTERS_PER_STEP
        count += len(below)
        level = below
    raise LimitExceeded(f"a value is nested deeper than the limit of {MAX_DEPTH} levels")
