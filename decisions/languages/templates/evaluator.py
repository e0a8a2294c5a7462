"""Runs a Go template. The parser is gotpl's; evaluation is ours, since it must follow Go's types and nils."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from gotpl.parse import nodes

from decisions.base.errors import ArgoError, EvaluationStopped, LimitExceeded, Unknown
from decisions.base.limits import CHARACTERS_PER_STEP, MAX_DEPTH, STEPS_PER_STRING, Budget, check_length
from decisions.languages.templates.functions.catalogue import FUNCTIONS, IRREPRODUCIBLE, Function
from decisions.languages.templates.go.errors import MissingKey
from decisions.languages.templates.go.printing import refuse_random_order, text_of
from decisions.languages.templates.go.values import (
    GoStruct,
    NilMap,
    StringMap,
    is_integer,
    to_bytes,
    type_name,
    valid_text,
    weigh,
)
from decisions.languages.templates.parser import ROOT_NAME, parse_templates
from inventory.caching import bounded_cache

MAX_TEMPLATE_LENGTH = 256 * 1024


class _Absent:
    """No value at all, such as a missing key. Unlike nil, it has fields, which are absent too."""

    def __bool__(self) -> bool:
        return False


ABSENT = _Absent()
_NOT_PIPED = object()
_PARAMETER_TYPES = {"s": (str, "string"), "i": (int, "int"), "b": (bool, "bool"), "f": (float, "float64")}


class _Break(Exception):
    pass


class _Continue(Exception):
    pass


def execute(text: str, params: dict[str, Any], missing_key: str, budget: Budget) -> str:
    if len(text) > MAX_TEMPLATE_LENGTH:
        raise LimitExceeded(f"the template is longer than the limit of {MAX_TEMPLATE_LENGTH:,} characters")
    budget.spend_once(text, len(text))  # for parsing
    run = None
    budget.floor = max(0, budget.left - STEPS_PER_STRING)
    try:
        templates = parse_templates(text)
        run = _Execution(templates, missing_key, budget)
        run.call_template(ROOT_NAME, params)
    except EvaluationStopped as problem:
        if run:
            problem.line = to_bytes(text).count(b"\n", 0, run.position) + 1
        raise
    except RecursionError:
        raise LimitExceeded(f"the template nests deeper than the limit of {MAX_DEPTH} levels") from None
    finally:
        budget.floor = 0
    return valid_text("".join(run.output))


@bounded_cache(1024)
def _number(literal: str) -> int | float:
    text = literal.replace("_", "").lower()
    digits = text.lstrip("+-")
    hexadecimal = digits.startswith("0x")
    if text.endswith("i"):
        raise Unknown("argoview does not reproduce complex numbers")
    try:
        if "p" in digits if hexadecimal else any(mark in digits for mark in ".e"):
            return float.fromhex(text) if hexadecimal else float(text)
        number = int(text, 8 if digits.isdigit() and digits.startswith("0") else 0)
    except (ValueError, OverflowError):
        raise ArgoError(f"{literal[:40]} is not a number") from None
    if not -(2**63) <= number < 2**63:
        raise ArgoError(f"{literal[:40]} does not fit in an int")
    return number


class _Execution:
    def __init__(self, templates: dict[str, nodes.ListNode], missing_key: str, budget: Budget) -> None:
        self.templates = templates
        self.missing_key = missing_key
        self.budget = budget
        self.output: list[str] = []
        self.length = 0
        self.position = 0  # in bytes, of the action that is running
        self.depth = 0
        self.scopes: list[dict[str, Any]] = []

    def call_template(self, name: str, dot: Any) -> None:
        if name not in self.templates:
            raise ArgoError(f"no template is named `{name}`")
        if self.depth >= MAX_DEPTH:
            raise LimitExceeded(f"templates call each other deeper than the limit of {MAX_DEPTH} levels")
        outer, self.scopes = self.scopes, [{"$": dot}]
        self.depth += 1
        self._walk(self.templates[name], dot)
        self.depth -= 1
        self.scopes = outer

    def _walk(self, body: nodes.ListNode | None, dot: Any) -> None:
        for node in body.nodes if body else ():
            self.position = node.start
            self.budget.spend(1)
            match node:
                case nodes.TextNode():
                    self._write(node.text)
                case nodes.ActionNode():
                    value = self._pipeline(node.pipeline, dot)
                    if not node.pipeline.declarations:
                        self._print(value)
                case nodes.IfNode() | nodes.WithNode() | nodes.RangeNode():
                    self._control(node, dot)
                case nodes.BreakNode():
                    raise _Break
                case nodes.ContinueNode():
                    raise _Continue
                case nodes.TemplateCallNode() | nodes.BlockNode():
                    self.call_template(node.name, self._pipeline(node.pipeline, dot) if node.pipeline else ABSENT)

    def _print(self, value: Any) -> None:
        if value is ABSENT:
            value = "<no value>"
        elif not isinstance(value, str):
            self.budget.spend(weigh(value))
        self._write(text_of(value))

    def _write(self, text: str) -> None:
        self.length += len(text)
        check_length(self.length)
        self.output.append(text)

    def _control(self, node: nodes.IfNode | nodes.WithNode | nodes.RangeNode, dot: Any) -> None:
        depth = len(self.scopes)
        self.scopes.append({})
        try:
            value = self._pipeline(node.pipeline, dot)
            if isinstance(node, nodes.RangeNode):
                self._range(node, value, dot)
            elif value:
                self._walk(node.body, value if isinstance(node, nodes.WithNode) else dot)
            else:
                self._walk(node.else_body, dot)
        finally:
            del self.scopes[depth:]

    def _range(self, node: nodes.RangeNode, value: Any, dot: Any) -> None:
        names = [variable.name for variable in node.pipeline.declarations]
        pairs: Any
        if isinstance(value, dict):
            self.budget.spend(len(value) // 8)
            pairs = sorted(value.items(), key=lambda pair: pair[0])
        elif isinstance(value, list):
            refuse_random_order(value)
            pairs = enumerate(value)
        elif is_integer(value) and len(names) < 2:
            pairs = ((None, type(value)(index)) for index in range(value))
        elif value is ABSENT:
            pairs = ()
        else:
            raise ArgoError(f"`range` cannot go over a {type_name(value)}")
        depth, ran = len(self.scopes), False
        try:
            for key, item in pairs:
                ran = True
                self.budget.spend(1)
                for name, bound in zip(names, (key, item)[-len(names) :], strict=False):
                    self._scope_of(name)[name] = bound
                self.scopes.append({})
                try:
                    self._walk(node.body, item)
                except _Continue:
                    continue
                finally:
                    del self.scopes[depth:]
            if not ran:
                self._walk(node.else_body, dot)
        except _Break:
            return

    def _scope_of(self, name: str) -> dict[str, Any]:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope
        raise ArgoError(f"the variable {name} is not defined")

    def _pipeline(self, pipeline: nodes.PipeNode, dot: Any) -> Any:
        """Evaluates `a | b | c`, and stores the result in the variables that stand before `:=` or `=`."""
        result = reduce(partial(self._stage, dot), pipeline.commands, _NOT_PIPED)
        if pipeline.is_assignment:
            for variable in pipeline.declarations:
                self._scope_of(variable.name)[variable.name] = result
        elif pipeline.declarations:
            self.scopes[-1] |= {variable.name: result for variable in pipeline.declarations}
        return result

    def _stage(self, dot: Any, piped: Any, command: nodes.CommandNode) -> Any:
        """Runs one stage of a pipeline. A nil that leaves a stage is indistinguishable from a missing key."""
        head, *arguments = command.arguments
        output = self._term(head, dot, arguments, piped)
        return ABSENT if output is None else output

    def _term(
        self, term: nodes.TermNode, dot: Any, arguments: Sequence[nodes.TermNode] = (), piped: Any = _NOT_PIPED
    ) -> Any:
        self.budget.spend(1)
        fields: Sequence[str] = getattr(term, "fields", ())
        match term:
            case nodes.IdentifierNode():
                return self._call(term.name, dot, arguments, piped)
            case nodes.FieldNode() | nodes.DotNode():
                value = dot
            case nodes.StringNode() | nodes.BoolNode():
                value = term.value
            case nodes.VariableNode():
                value = self._scope_of(term.name)[term.name]
            case nodes.ParenthesizedNode():
                value = self._pipeline(term.pipeline, dot)
            case nodes.NumberNode() | nodes.ComplexNode():
                value = _number(term.text)
            case nodes.CharacterNode():
                value = ord(term.value)
            case _:
                raise ArgoError("nil is not a command")
        has_arguments = bool(arguments) or piped is not _NOT_PIPED
        if has_arguments and not fields:
            raise ArgoError("arguments are given to something that is not a function")
        for index, name in enumerate(fields):
            last = index == len(fields) - 1
            if isinstance(value, GoStruct):
                given = [self._argument(each, "a", dot) for each in arguments]
                if piped is not _NOT_PIPED:
                    given.append(piped)
                value = value.member(name, given if last else [])
            elif has_arguments and last and isinstance(value, dict):
                raise ArgoError(f"`{name}` is a key, not a function, but it is given arguments")
            else:
                value = self._field(value, name)
        return value

    def _field(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            if name in value:
                return value[name]
            if self.missing_key == "error":
                known = ", ".join(sorted(value)[:20]) or "none"
                raise MissingKey(f"there is no key `{name}` (the keys are: {known})")
            if self.missing_key == "zero":
                return "" if isinstance(value, StringMap) else None
            return ABSENT
        if value is ABSENT and self.missing_key != "error":
            return ABSENT
        if value is ABSENT or value is None:
            raise ArgoError(f"`.{name}` is asked of nil")
        raise MissingKey(f"`.{name}` is asked of a {type_name(value)}, which has no fields")

    def _call(self, name: str, dot: Any, terms: Sequence[nodes.TermNode], piped: Any) -> Any:
        if name in ("and", "or"):
            return self._short_circuit(name, dot, terms, piped)
        if name in IRREPRODUCIBLE:
            raise Unknown(f"the function `{name}` cannot be reproduced: {IRREPRODUCIBLE[name]}")
        function = FUNCTIONS[name]
        kinds = function.parameter_kinds(len(terms) + (piped is not _NOT_PIPED))
        arguments = [self._argument(term, kind, dot, name) for term, kind in zip(terms, kinds, strict=False)]
        if piped is not _NOT_PIPED:
            arguments.append(_converted(piped, kinds[-1], name))
        return self._invoke(function, arguments)

    def _invoke(self, function: Function, arguments: list[Any]) -> Any:
        for argument in arguments:
            if isinstance(argument, str):
                self.budget.spend(int(len(argument) * function.steps_per_character))
            elif isinstance(argument, dict | list):
                if not function.takes_any_order:
                    refuse_random_order(argument)
                if not function.shallow:
                    self.budget.spend(weigh(argument))
        result = function.call(arguments, self.budget)
        if isinstance(result, str):
            check_length(len(result))
            self.budget.spend(len(result) // CHARACTERS_PER_STEP)
        elif isinstance(result, dict | list) and not function.shallow:
            self.budget.spend(weigh(result))
        return result

    def _short_circuit(self, name: str, dot: Any, terms: Sequence[nodes.TermNode], piped: Any) -> Any:
        if not terms and piped is _NOT_PIPED:
            raise ArgoError(f"`{name}` needs at least one argument")
        value = None
        for term in terms:
            value = self._argument(term, "a", dot)
            if bool(value) == (name == "or"):
                return value
        return value if piped is _NOT_PIPED else piped

    def _argument(self, term: nodes.TermNode, kind: str, dot: Any, function: str = "") -> Any:
        value: Any = ABSENT if isinstance(term, nodes.NilNode) else self._term(term, dot)
        # A number written in the template takes whichever type the function wants.
        if isinstance(term, nodes.NumberNode | nodes.CharacterNode):
            if kind == "f":
                return float(value)
            if kind == "i" and isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
                return int(value)
        return _converted(value, kind, function)


def _converted(value: Any, kind: str, function: str) -> Any:
    """Checks an argument against the parameter's type. Go converts nothing, so it must match exactly."""
    if kind == "a":
        return None if value is ABSENT else value
    if kind == "m":
        if value is ABSENT:
            return NilMap()
        if isinstance(value, dict) and not isinstance(value, StringMap):
            return value
        wanted = "map[string]interface {}"
    else:
        python_type, wanted = _PARAMETER_TYPES[kind]
        if type(value) is python_type:
            return value
    found = "a missing value" if value is ABSENT else "nil" if value is None else f"a {type_name(value)}"
    raise ArgoError(f"`{function}` wants an argument of type {wanted}, but gets {found}")
