"""CEL's operators and functions, and those that Kubernetes and OCM add."""

import json
import operator
import re
import string
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import re2

from decisions.base.errors import Unknown
from decisions.languages.cel.values import EvaluationError, Maybe, Semver, Type, equal, type_name
from inventory.argocd.glob import as_utf8, compile_re2
from inventory.caching import bounded_cache
from inventory.kube.quantity import parse_quantity

MAX_SIZE = 100_000

# Declared in OCM's environment and not implemented here: using one is unknown, not a misconfiguration.
OTHER_NAMES = frozenset(
    re.findall(
        r"\w+",
        """bytes uint type timestamp duration getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours
        getMilliseconds getMinutes getMonth getSeconds url isURL getScheme getHost getHostname getPort getQuery
        getEscapedPath ip isIP family isUnspecified isLoopback isLinkLocalMulticast isLinkLocalUnicast
        isGlobalUnicast cidr isCIDR containsIP containsCIDR prefixLength masked format validate strings optional
        optMap optFlatMap unwrapOpt first last findAll isInteger asInteger sign google kubernetes net""",
    )
)
TYPE_NAMES = frozenset(("bool", "int", "double", "string", "list", "map", "null_type", "optional_type"))

_NUMBER = "(?:0|[1-9][0-9]{0,18})"
_SEMVER = re.compile(
    rf"({_NUMBER}\.{_NUMBER}\.{_NUMBER})(?:-([-.0-9A-Za-z]+))?(?:\+([-0-9A-Za-z]+\.?)(?:[-.0-9A-Za-z]*))?"
)
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)
_BOOLS = {
    **dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False),
}


@dataclass(frozen=True)
class Overload:
    takes: tuple[str, ...]
    gives: Type
    run: Callable[..., Any]
    # Where the operands are only known at run time, an int may meet a double; the type checker refuses it.
    only_at_run_time: bool = False


# A method's name starts with a dot, and takes its receiver first.
OVERLOADS: dict[str, list[Overload]] = defaultdict(list)


def _declare(names: str, takes: str, gives: str, run: Callable[..., Any], only_at_run_time: bool = False) -> None:
    """`takes` may hold several signatures, separated by commas."""
    for name in names.split():
        for signature in takes.split(","):
            OVERLOADS[name].append(Overload(tuple(signature.split()), tuple(gives.split()), run, only_at_run_time))


def call(name: str, arguments: list[Any]) -> Any:
    types = [type_name(argument) for argument in arguments]
    for overload in OVERLOADS[name]:
        if len(types) == len(overload.takes) and all(
            wanted in (given, "dyn") for wanted, given in zip(overload.takes, types, strict=True)
        ):
            result = overload.run(*arguments)
            if type(result) is int and not -(2**63) <= result < 2**63:
                raise EvaluationError("an integer overflows")
            if isinstance(result, str | list) and len(result) > MAX_SIZE:
                raise Unknown("it builds a value that is too large")
            return result
    raise EvaluationError(f"`{name.lstrip('.')}` does not take {' and '.join(types)}")


def _need(condition: object, problem: str) -> None:
    if not condition:
        raise EvaluationError(problem)


def _unsupported(*_: Any) -> Any:
    raise Unknown("this use of a function is not supported")


def _quotient(left: int, right: int) -> int:
    _need(right, "division by zero")
    return int(Fraction(left, right))


def _to_int(value: str | float) -> int:
    is_number = re.fullmatch(r"[-+]?[0-9]{1,30}", value) if isinstance(value, str) else abs(value) < 2**63
    _need(is_number, f"`{value}` is not an integer")
    return int(value)


def _to_double(text: str) -> float:
    if re.fullmatch(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?", text):
        return float(text)
    _need(re.fullmatch(r"(?i)[-+]?(?:inf.*|nan|0x.*|[0-9.]+e.*)", text), f"`{text}` is not a number")
    return _unsupported()


def _to_bool(text: str) -> bool:
    _need(text in _BOOLS, f"`{text}` is not a boolean")
    return _BOOLS[text]


@bounded_cache(256)
def _regex(pattern: str) -> Any:
    try:
        return compile_re2(pattern)
    except re2.error:
        raise EvaluationError(f"`{pattern}` is not a regular expression") from None


def _find(text: str, pattern: str) -> str:
    found = _regex(pattern).search(as_utf8(text))
    return found.group().decode(errors="replace") if found else ""


def _substring(text: str, start: int, end: int | None = None) -> str:
    end = len(text) if end is None else end
    _need(0 <= start <= end <= len(text), "an index is out of range")
    return text[start:end]


def _split(text: str, separator: str, limit: int = -1) -> list[str]:
    if not separator:
        return list(text) if limit < 0 else _unsupported()
    return text.split(separator, max(limit - 1, -1)) if limit else []


def _replace(text: str, old: str, new: str, count: int = -1) -> str:
    return text.replace(old, new, count) if (text.count(old) * len(new)) <= MAX_SIZE else _unsupported()


def _join(items: list[Any], separator: str = "") -> str:
    _need(all(isinstance(item, str) for item in items), "`join` takes a list of strings")
    return separator.join(items) if len(items) * len(separator) <= MAX_SIZE else _unsupported()


def _alike(items: list[Any], *types: type) -> list[Any]:
    kinds = set(map(type, items))
    return items if len(kinds) <= 1 and kinds <= set(types) else _unsupported()


def _extreme(pick: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
    def run(items: list[Any]) -> Any:
        _need(items, "the list is empty")
        return pick(_alike(items, int, float, str))

    return run


def _positions(items: list[Any], wanted: Any) -> list[int]:
    return [index for index, item in enumerate(items) if equal(item, wanted)] or [-1]


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text, parse_int=float, parse_constant=lambda word: _need(False, f"`{word}` is not JSON"))
    except ValueError:
        raise EvaluationError("the text is not JSON") from None


def _semver(text: str) -> Semver:
    found = _SEMVER.fullmatch(text)
    words = found[2].split(".") if found and found[2] else []
    build = text.partition("+")[2]
    if (
        not found
        or any(not word or (word.isdigit() and not re.fullmatch(_NUMBER, word)) for word in words)
        or (build and "" in build.split("."))
    ):
        raise EvaluationError(f"`{text}` is not a semantic version")
    prerelease = tuple((False, int(word), "") if word.isdigit() else (True, 0, word) for word in words)
    return Semver(tuple(map(int, found[1].split("."))), not words, prerelease)


def _quantity(text: str) -> Fraction:
    quantity = parse_quantity(text)
    if quantity is None:
        raise EvaluationError(f"`{text}` is not a quantity")
    return quantity


def _succeeds(convert: Callable[..., Any]) -> Callable[..., bool]:
    def run(*arguments: Any) -> bool:
        try:
            convert(*arguments)
        except EvaluationError:
            return False
        return True

    return run


def _value_of(maybe: Maybe) -> Any:
    _need(maybe.present, "the optional value is absent")
    return maybe.value


for _sign, _compare in {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}.items():
    _declare(_sign, "int int, double double, string string, bool bool", "bool", _compare)
    _declare(_sign, "int double, double int", "bool", _compare, only_at_run_time=True)
for _type in ("int", "double"):
    _declare("+", f"{_type} {_type}", _type, operator.add)
    _declare("-", f"{_type} {_type}", _type, operator.sub)
    _declare("*", f"{_type} {_type}", _type, operator.mul)
    _declare("-", _type, _type, operator.neg)
_declare("+", "string string", "string", operator.add)
_declare("+", "list list", "list", operator.add)
_declare("/", "int int", "int", _quotient)
_declare("/", "double double", "double", lambda left, right: left / right if right else _unsupported())
_declare("%", "int int", "int", lambda left, right: left - right * _quotient(left, right))
_declare("%", "uint uint", "uint", _unsupported)  # with it, the remainder of two unknowns is of unknown type
_declare("!", "bool", "bool", operator.not_)
_declare("==", "dyn dyn", "bool", equal)
_declare("!=", "dyn dyn", "bool", lambda left, right: not equal(left, right))
_declare("in", "dyn list", "bool", lambda wanted, items: any(equal(wanted, item) for item in items))
_declare("in", "dyn map", "bool", lambda wanted, keyed: any(equal(wanted, key) for key in keyed))

_declare("size .size", "string, list, map", "int", len)
_declare("dyn", "dyn", "dyn", lambda value: value)
_declare("int", "int", "int", int)
_declare("int", "string, double", "int", _to_int)
_declare("double", "int, double", "double", float)
_declare("double", "string", "double", _to_double)
_declare("bool", "bool", "bool", bool)
_declare("bool", "string", "bool", _to_bool)
_declare("string", "string, int", "string", str)
_declare("string", "bool", "string", json.dumps)
_declare("string", "double", "string", _unsupported)

_declare(".contains", "string string", "bool", operator.contains)
_declare(".startsWith", "string string", "bool", str.startswith)
_declare(".endsWith", "string string", "bool", str.endswith)
_declare("matches .matches", "string string", "bool", lambda text, re_: bool(_regex(re_).search(as_utf8(text))))
_declare(".find", "string string", "string", _find)
_declare(".charAt", "string int", "string", lambda text, index: _substring(text, index)[:1])
_declare(".indexOf", "string string", "int", str.find)
_declare(".lastIndexOf", "string string", "int", str.rfind)
_declare(".indexOf .lastIndexOf", "string string int", "int", _unsupported)
_declare(".lowerAscii", "string", "string", lambda text: text.translate(_LOWER))
_declare(".upperAscii", "string", "string", lambda text: text.translate(_UPPER))
_declare(".replace", "string string string, string string string int", "string", _replace)
_declare(".split", "string string, string string int", "list string", _split)
_declare(".substring", "string int, string int int", "string", _substring)
_declare(".trim", "string", "string", str.strip)
_declare(".reverse", "string", "string", lambda text: text[::-1])
_declare(".parseJSON", "string", "dyn", _parse_json)

_declare(".join", "list, list string", "string", _join)
_declare(".indexOf", "list dyn", "int", lambda items, wanted: _positions(items, wanted)[0])
_declare(".lastIndexOf", "list dyn", "int", lambda items, wanted: _positions(items, wanted)[-1])
_declare(".sum", "list", "dyn", lambda items: sum(_alike(items, int, float)))
_declare(".min", "list", "dyn", _extreme(min))
_declare(".max", "list", "dyn", _extreme(max))
_declare(".isSorted", "list", "bool", lambda items: all(a <= b for a, b in pairwise(_alike(items, int, float, str))))

_declare("semver", "string", "semver", _semver)
_declare("isSemver", "string", "bool", _succeeds(_semver))
_declare(".major", "semver", "int", lambda version: version.release[0])
_declare(".minor", "semver", "int", lambda version: version.release[1])
_declare(".patch", "semver", "int", lambda version: version.release[2])
_declare("quantity", "string", "quantity", _quantity)
_declare("isQuantity", "string", "bool", _succeeds(_quantity))
_declare(".asApproximateFloat", "quantity", "double", float)
_declare(".add", "quantity quantity, quantity int", "quantity", operator.add)
_declare(".sub", "quantity quantity, quantity int", "quantity", operator.sub)
_declare(".isGreaterThan", "semver semver, quantity quantity", "bool", operator.gt)
_declare(".isLessThan", "semver semver, quantity quantity", "bool", operator.lt)
_declare(".compareTo", "semver semver, quantity quantity", "int", lambda left, right: (left > right) - (left < right))

_declare(".hasValue", "optional", "bool", lambda maybe: maybe.present)
_declare(".value", "optional", "dyn", _value_of)
