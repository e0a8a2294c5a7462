"""The part of jq that `jqPathExpressions` use in practice: paths, pipes and `select`."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from decisions.base.errors import FieldPath, Unknown
from decisions.base.limits import MAX_PATTERN
from inventory.caching import bounded_cache

_TOKEN = re.compile(r'\s*("(?:[^"\\]|\\["\\/nt])*"|\.?[A-Za-z_]\w*|-?[0-9]{1,9}|==|!=|\S)')
_STRING_TESTS = {"startswith": str.startswith, "endswith": str.endswith, "contains": str.__contains__}
_MAX_TOKENS = 200
_MAX_COMMAS = 8  # each can double the results

Found = tuple[FieldPath | None, Any]  # the path is None for a computed value
Filter = Callable[[Found], Iterator[Found]]


class JqFailed(Exception):
    """jq itself would stop with an error."""


def paths(expression: str, document: Any) -> list[FieldPath]:
    """What `del(expression)` removes. Where jq fails, Argo CD logs it and removes nothing."""
    try:
        found = [path for path, _ in _compiled(expression)(((), document))]
    except JqFailed:
        return []
    return [] if None in found else [path for path in found if path]


@bounded_cache(256)
def _compiled(expression: str) -> Filter:
    return _JqParser(expression).whole()


def _is_true(value: Any) -> bool:
    return value is not None and value is not False


def _then(first: Filter, second: Filter) -> Filter:
    return lambda given: (result for each in first(given) for result in second(each))


def _member(key: str | int | None) -> Filter:
    """Makes the filter for one key or index or, with None, for all."""

    def run(given: Found) -> Iterator[Found]:
        path, value = given
        found: Any
        if key is None and isinstance(value, dict | list):
            found = value.items() if isinstance(value, dict) else enumerate(value)
        elif isinstance(key, str) and isinstance(value, dict | None):
            found = [(key, (value or {}).get(key))]
        elif isinstance(key, int) and isinstance(value, list | None):
            index = key + len(value or ()) if key < 0 else key
            found = [(index, value[index] if value and 0 <= index < len(value) else None)]
        else:
            raise JqFailed
        return ((None if path is None else (*path, step), item) for step, item in found)

    return run


def _optional(step: Filter) -> Filter:
    def run(given: Found) -> Iterator[Found]:
        try:
            yield from step(given)
        except JqFailed:
            return

    return run


def _string_test(name: str, argument: str) -> Filter:
    def run(given: Found) -> Iterator[Found]:
        if not isinstance(given[1], str):
            raise JqFailed
        yield None, _STRING_TESTS[name](given[1], argument)

    return run


def _binary(operator: str, left: Filter, right: Filter) -> Filter:
    def run(given: Found) -> Iterator[Found]:
        if operator == ",":
            yield from (*left(given), *right(given))
            return
        for _, one in left(given):
            if operator in ("and", "or") and _is_true(one) == (operator == "or"):
                yield None, operator == "or"
                continue
            for _, other in right(given):
                same = one == other and isinstance(one, bool) == isinstance(other, bool)
                yield None, same == (operator == "==") if operator in ("==", "!=") else _is_true(other)

    return _then(left, right) if operator == "|" else run


class _JqParser:
    _LEVELS = (("|",), (",",), ("or",), ("and",), ("==", "!="))

    def __init__(self, expression: str) -> None:
        self._unsupported = Unknown(f"argoview does not evaluate the jq expression `{expression[:200]}`")
        self._tokens = _TOKEN.findall(expression[:MAX_PATTERN])[::-1]
        repeats = self._tokens.count(",") + expression.count("[]")
        if len(expression) > MAX_PATTERN or len(self._tokens) > _MAX_TOKENS or repeats > _MAX_COMMAS:
            raise self._unsupported

    def whole(self) -> Filter:
        try:
            parsed = self._expression()
        except RecursionError:
            raise self._unsupported from None
        self._expect("")
        return parsed

    def _peek(self) -> str:
        return str(self._tokens[-1]) if self._tokens else ""

    def _take(self) -> str:
        return str(self._tokens.pop()) if self._tokens else ""

    def _expect(self, token: str) -> None:
        if self._take() != token:
            raise self._unsupported

    def _constant(self, *types: type) -> Any:
        try:
            value = json.loads(self._take())
        except ValueError:
            raise self._unsupported from None
        if type(value) not in types:
            raise self._unsupported
        return value

    def _expression(self, level: int = 0) -> Filter:
        if level == len(self._LEVELS):
            return self._path()
        left = self._expression(level + 1)
        while self._peek() in self._LEVELS[level]:
            left = _binary(self._take(), left, self._expression(level + 1))
        return left

    def _path(self) -> Filter:
        result: Filter = (lambda given: iter([given])) if self._peek().startswith(".") else self._term()
        while self._peek().startswith((".", "[")):
            token = self._take()
            if token == "[":
                step = _member(None if self._peek() == "]" else self._constant(str, int))
                self._expect("]")
            elif token != ".":
                step = _member(token[1:])
            elif self._peek().startswith('"'):
                step = _member(self._constant(str))
            elif self._peek().startswith("."):
                raise self._unsupported
            else:
                continue
            result = _then(result, _optional(step) if self._peek() == "?" and self._take() else step)
        return result

    def _term(self) -> Filter:
        token = self._peek()
        if token not in ("(", "select", "not", *_STRING_TESTS):
            value = self._constant(str, int, bool, type(None))
            return lambda given: iter([(None, value)])
        if token != "(":
            self._take()
        if token == "not":
            return lambda given: iter([(None, not _is_true(given[1]))])
        self._expect("(")
        inner = _string_test(token, self._constant(str)) if token in _STRING_TESTS else self._expression()
        self._expect(")")
        if token == "select":
            return lambda given: (given for _, verdict in inner(given) if _is_true(verdict))
        return inner
