"""Check a CEL tree's types and turn it into a function."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from decisions.base.errors import Unknown
from decisions.languages.cel.library import OTHER_NAMES, OVERLOADS, TYPE_NAMES, call
from decisions.languages.cel.syntax import Node, parse
from decisions.languages.cel.values import (
    BOOL,
    DYN,
    EvaluationError,
    InvalidExpression,
    Maybe,
    Type,
    common_type,
    content_of,
    fits,
    items_in,
    type_name,
)
from inventory.caching import bounded_cache
from inventory.kube.objects import Object

MAX_STEPS = 20_000  # per cluster; far below the cost at which OCM gives up
VARIABLE = "managedCluster"

_MACROS = {("all", 3), ("exists", 3), ("exists_one", 3), ("filter", 3), ("map", 3), ("map", 4)}
_COMPARING = ("==", "!=", "in", ".indexOf", ".lastIndexOf")
_NODES_PER_STEP = 50  # of a macro's body, for each item
_ORDERED = ("int", "double", "string", "bool")
# Methods of lists, and the items that they take.
_ON_LISTS = {
    **dict.fromkeys((".min", ".max", ".isSorted"), _ORDERED),
    **{".sum": ("int", "double"), ".join": ("string",), ".indexOf": (), ".lastIndexOf": ()},
}

# The scores of one AddOnPlacementScore of the cluster, or None if it does not exist.
ScoreLookup = Callable[[str], list[Object] | None]


@dataclass
class _Activation:
    variables: dict[str, Any]
    scores: ScoreLookup
    steps: int = 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise Unknown("it takes too many steps")

    def spend_on(self, values: list[Any], nested: bool) -> None:
        """Pays for a call. A list may hold another many times over, so a comparison pays for each level first."""
        while values:
            self.spend(1 + sum(len(each) for each in values if isinstance(each, str | list | dict)) // 10)
            values = [item for each in values for item in items_in(each)] if nested else []


class _Code(NamedTuple):
    type: Type
    run: Callable[[_Activation], Any]


Scope = Mapping[str, Type]


class _MixedNumbers(InvalidExpression):
    pass


def _has_macro(node: Node) -> bool:
    return (node.kind == "method" and (node.value, len(node.children)) in _MACROS) or any(
        map(_has_macro, node.children)
    )


def _count(nodes: Iterable[Node]) -> int:
    return sum(1 + _count(node.children) for node in nodes)


@bounded_cache(2048)
def compile_expression(source: str) -> Callable[[Object, ScoreLookup], Any]:
    """Compiles an expression.

    Raises InvalidExpression or Unknown; the function it gives raises EvaluationError or Unknown.
    """
    try:
        tree = parse(source)
        code = _compile(tree, {VARIABLE: ("map", "dyn")})
    except _MixedNumbers as problem:
        # Once OCM's type checker has met a macro, it lets an int meet a double; where exactly is its own affair.
        raise Unknown(str(problem)) if _has_macro(tree) else problem from None
    except RecursionError:
        raise Unknown("it is too long a chain") from None

    def evaluate(cluster: Object, scores: ScoreLookup) -> Any:
        try:
            return code.run(_Activation({VARIABLE: cluster}, scores))
        except RecursionError:
            raise Unknown("it is too long a chain") from None

    return evaluate


def _compile(node: Node, scope: Scope) -> _Code:
    name = node.value
    match node.kind:
        case "literal":
            return _Code((type_name(node.value),), lambda _: node.value)
        case "name" if name in scope:
            return _Code(scope[name], lambda run: run.variables[name])
        case "name" | "call" | "method" if name in OTHER_NAMES or (node.kind == "name" and name in TYPE_NAMES):
            raise Unknown(f"`{name}` is not supported")
        case "name":
            raise InvalidExpression(f"`{name}` is not declared; the cluster is `{VARIABLE}`")
        case "call" if name == "has" and len(node.children) == 1:
            return _has(node.children[0], scope)
        case "method" if f".{name}" in _ON_LISTS and node.children[0] == Node("list"):
            raise Unknown(f"`{name}` of `[]` is not supported")
        case "method" if (name, len(node.children)) in _MACROS:
            return _macro(node, scope)
    parts = [_compile(child, scope) for child in node.children]
    match node.kind:
        case "list":
            content = common_type([part.type for part in parts])
            return _Code(("list", *content), lambda run: [part.run(run) for part in parts])
        case "map":
            return _map_literal(parts)
        case "field" | "field?":
            return _lookup(parts[0], _Code(("string",), lambda _: name), node.kind.endswith("?"))
        case "index" | "index?":
            found = _lookup(parts[0], parts[1], node.kind.endswith("?"))
            return found._replace(type=DYN) if parts[0].type == DYN else found
        case "choice":
            return _choice(*parts)
        case "call" if name in ("&&", "||"):
            _require_bool(name, *parts)
            return _Code(BOOL, lambda run: _until(name == "||", (partial(part.run, run) for part in parts)))
        case "method" if name == "scores" and len(parts) == 2 and fits(parts[1].type, ("string",)):
            return _Code(("list", "dyn"), lambda run: _scores(run, parts[0].run(run), parts[1].run(run)))
        case "method" if name in ("or", "orValue") and len(parts) == 2:
            return _fallback(name, *parts)
        case "call" if name in ("==", "!=") and node.children[1].kind == "method" and parts[1].type == ("quantity",):
            raise Unknown("a sum of quantities is supported only on the left of `==`")
    return _function(f".{name}" if node.kind == "method" else name, parts, in_macro=len(scope) > 1)


def _mismatch(name: str, parts: Iterable[_Code]) -> InvalidExpression:
    return InvalidExpression(f"`{name.lstrip('.')}` does not take {' and '.join(part.type[0] for part in parts)}")


def _require_bool(name: str, *parts: _Code) -> None:
    if not all(fits(part.type, BOOL) for part in parts):
        raise _mismatch(name, parts)


def _truth(value: Any) -> bool:
    if not isinstance(value, bool):
        raise EvaluationError(f"a {type_name(value)} is neither true nor false")
    return value


def _until(decisive: bool, operands: Iterable[Callable[[], Any]]) -> bool:
    """Evaluates `&&` or `||`. One decisive operand settles it, even if another fails."""
    failure: Exception | None = None
    for operand in operands:
        try:
            if _truth(operand()) == decisive:
                return decisive
        except EvaluationError as error:
            failure = failure or error
    if failure:
        raise failure
    return not decisive


def _choice(condition: _Code, chosen: _Code, other: _Code) -> _Code:
    _require_bool("?", condition)
    if not fits(chosen.type, other.type):
        raise _mismatch("?:", (chosen, other))
    return _Code(
        common_type([chosen.type, other.type]),
        lambda run: (chosen if _truth(condition.run(run)) else other).run(run),
    )


def _map_literal(parts: list[_Code]) -> _Code:
    keys, values = parts[::2], parts[1::2]
    if not keys or any(key.type != ("string",) for key in keys):
        raise Unknown("only maps with one or more string keys are supported")
    return _Code(
        ("map", *common_type([value.type for value in values])),
        lambda run: {key.run(run): value.run(run) for key, value in zip(keys, values, strict=True)},
    )


def _element(container: Any, key: Any) -> Maybe:
    if isinstance(container, dict) and isinstance(key, str):
        return Maybe(key in container, container.get(key))
    if isinstance(container, list) and type(key) is int:
        return Maybe(True, container[key]) if 0 <= key < len(container) else Maybe()
    raise Unknown(f"looking up a {type_name(key)} in a {type_name(container)} is not supported")


def _lookup(container: _Code, key: _Code, is_optional: bool) -> _Code:
    chained = container.type[0] == "optional"
    inner = content_of(container.type) if chained else container.type
    if inner == ("null",):
        raise Unknown("looking something up in null is not supported")
    key_type = {"map": ("string",), "list": ("int",), "dyn": DYN}.get(inner[0])
    if key_type is None or not fits(key.type, key_type):
        raise InvalidExpression(f"a {key.type[0]} cannot be looked up in a {inner[0]}")

    def look(run: _Activation) -> Any:
        value = container.run(run)
        gives_optional = is_optional or isinstance(value, Maybe)
        if isinstance(value, Maybe):
            if not value.present:
                return value
            value = value.value
        wanted = key.run(run)
        if not gives_optional and not isinstance(value, dict | list):
            shown = f"`{wanted}`" if isinstance(wanted, str | int | float) else "such element"
            raise EvaluationError(f"a {type_name(value)} has no {shown}")
        found = _element(value, wanted)
        if not gives_optional and not found.present:
            raise EvaluationError(f"there is no `{wanted}`")
        return found if gives_optional else found.value

    return _Code(("optional", *content_of(inner)) if is_optional or chained else content_of(inner), look)


def _has(argument: Node, scope: Scope) -> _Code:
    if argument.kind != "field":
        raise InvalidExpression("`has` takes a field, such as has(a.b)")
    found = _compile(Node("field?", argument.value, argument.children), scope)
    return _Code(BOOL, lambda run: found.run(run).present)


def _fallback(name: str, first: _Code, second: _Code) -> _Code:
    result = first.type if name == "or" else content_of(first.type)
    if not fits(first.type, ("optional",)) or not fits(result, second.type):
        raise _mismatch(name, (first, second))

    def pick(run: _Activation) -> Any:
        maybe = first.run(run)
        if not isinstance(maybe, Maybe):
            raise Unknown(f"`{name}` on a {type_name(maybe)} is not supported")
        if not maybe.present:
            return second.run(run)
        return maybe if name == "or" else maybe.value

    return _Code(common_type([result, second.type]), pick)


def _scores(run: _Activation, cluster: Any, name: Any) -> list[Object]:
    if cluster is not run.variables[VARIABLE] or not isinstance(name, str):
        raise Unknown(f"`scores` is only supported on `{VARIABLE}`")
    scores = run.scores(name)
    if scores is None:
        raise EvaluationError(f"the cluster has no AddOnPlacementScore `{name}`")
    return scores


def _on_list(name: str, item: Type, others: list[Type], results: list[Type]) -> list[Type]:
    """The results of a list's method, given the type of its items; none if it does not take such a list."""
    if name in (".indexOf", ".lastIndexOf"):
        return results if fits(item, others[0]) else []
    if item[0] not in ("dyn", *_ON_LISTS[name]):
        if item == ("null",):
            raise Unknown("this use of a list of nulls is not supported")
        return []
    return [item] if name in (".sum", ".min", ".max") else results


def _function(name: str, parts: list[_Code], in_macro: bool) -> _Code:
    if name not in OVERLOADS:
        raise InvalidExpression(f"there is no function `{name.lstrip('.')}`")
    types = [part.type for part in parts]
    results = [
        overload.gives
        for overload in OVERLOADS[name]
        if (in_macro or not overload.only_at_run_time)
        and len(overload.takes) == len(types)
        and all(fits(given, (wanted,)) for given, wanted in zip(types, overload.takes, strict=True))
    ]
    if name in ("==", "!=") or (name == "+" and types[0][0] == "list"):
        results = results if fits(*types) else []
    elif name == "in" and types[1][0] in ("list", "map"):
        results = results if fits(types[0], content_of(types[1]) if types[1][0] == "list" else ("string",)) else []
    elif name in _ON_LISTS and results and types[0][0] == "list":
        results = _on_list(name, content_of(types[0]), types[1:], results)
    if name == "+" and results and types[0][0] == "list" and types[0] == types[1]:
        results = [types[0]]
    if not results and name not in ("==", "!=", "in") and ("null",) in types:
        raise Unknown(f"`{name.lstrip('.')}` of null is not supported")
    if not results and name in ("<", "<=", ">", ">=") and set(types) == {("int",), ("double",)}:
        raise _MixedNumbers(*_mismatch(name, parts).args)
    if not results:
        raise _mismatch(name, parts)

    def apply(run: _Activation) -> Any:
        arguments = [part.run(run) for part in parts]
        run.spend_on(arguments, nested=name in _COMPARING and not isinstance(arguments[0], str | int | float))
        return call(name, arguments)

    return _Code(common_type(results), apply)


def _macro(node: Node, scope: Scope) -> _Code:
    name = node.value
    source_node, variable, *body_nodes = node.children
    if variable.kind != "name":
        raise InvalidExpression(f"the first argument of `{name}` must be a plain name")
    source = _compile(source_node, scope)
    item_type = {"list": content_of(source.type), "map": ("string",), "dyn": DYN}.get(source.type[0])
    if item_type is None:
        raise _mismatch(name, [source])
    bodies = [_compile(body, {**scope, variable.value: item_type}) for body in body_nodes]
    tests = bodies[:-1] if name == "map" else bodies
    _require_bool(name, *tests)
    steps_per_item = 1 + _count(body_nodes) // _NODES_PER_STEP

    def each(run: _Activation) -> Iterator[Any]:
        items = source.run(run)
        if not isinstance(items, list | dict):
            raise EvaluationError(f"`{name}` does not take a {type_name(items)}")
        for item in items:
            run.spend(steps_per_item)
            yield item

    def on(item: Any, body: _Code, run: _Activation) -> Any:
        outer, run.variables = run.variables, {**run.variables, variable.value: item}
        try:
            return body.run(run)
        finally:
            run.variables = outer

    def passing(run: _Activation) -> list[Any]:
        return [item for item in each(run) if all(_truth(on(item, test, run)) for test in tests)]

    match name:
        case "filter":
            return _Code(("list", *item_type), passing)
        case "map":
            return _Code(("list", *bodies[-1].type), lambda run: [on(item, bodies[-1], run) for item in passing(run)])
        case "exists_one":
            return _Code(BOOL, lambda run: len(passing(run)) == 1)
    return _Code(BOOL, lambda run: _until(name == "exists", (partial(on, item, tests[0], run) for item in each(run))))
