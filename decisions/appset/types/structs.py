"""Describes Go structs as data, and decodes and renders objects as Argo CD's types do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from decisions.base.errors import ArgoError, EvaluationStopped, FieldPath, Unknown, path_text
from decisions.languages.templates.go.values import is_integer
from decisions.languages.templates.renderer import Params, Renderer


@dataclass(frozen=True)
class ScalarType:
    description: str
    accepts: Callable[[Any], bool]
    zero: Any


@dataclass(frozen=True)
class ListOf:
    item: "Type"


@dataclass(frozen=True)
class MapOf:
    item: "Type"


@dataclass(frozen=True)
class Field:
    type: "Type"
    always: bool = False  # written even when empty, and required by the CRD
    pointer: bool = False  # empty and absent are different things


@dataclass(frozen=True, eq=False)
class Struct:
    fields: dict[str, Field]  # in Go's order, which is the order of rendering


Type = ScalarType | ListOf | MapOf | Struct

STRING = ScalarType("a string", lambda value: isinstance(value, str), "")
BOOL = ScalarType("true or false", lambda value: isinstance(value, bool), False)
INT = ScalarType("a whole number", lambda value: is_integer(value) and abs(value) < 2**63, 0)
INT_OR_STRING = ScalarType(
    "a whole number or a string", lambda value: isinstance(value, str) or (is_integer(value) and abs(value) < 2**31), 0
)
JSON = ScalarType("JSON", lambda value: True, None)
STRINGS = ListOf(STRING)
STRING_MAP = MapOf(STRING)


def struct(**fields: Type | Field) -> Struct:
    return Struct({name: each if isinstance(each, Field) else Field(each) for name, each in fields.items()})


def always(type_: Type) -> Field:
    return Field(type_, always=True)


def pointer(type_: Type) -> Field:
    return Field(type_, pointer=True)


def describe(value: Any) -> str:
    if isinstance(value, bool):
        return "a boolean"
    names: dict[type, str] = {str: "a string", dict: "a map", list: "a list", type(None): "null"}
    return next((name for kind, name in names.items() if isinstance(value, kind)), "a number")


@dataclass
class Decoder:
    """Decodes a value as Go would write it back: with required fields, without unknown or empty optional ones."""

    any_case: bool = False  # Go's own JSON reader ignores the case of field names; the API server does not
    unknown_fields: list[str] = field(default_factory=list)
    missing_fields: list[str] = field(default_factory=list)

    def decode(self, value: Any, type_: Type, path: FieldPath = ()) -> Any:
        if isinstance(type_, ScalarType):
            if value is None:
                return type_.zero
            if isinstance(value, float) and value.is_integer() and type_ is not JSON:
                value = int(value)
            if not type_.accepts(value):
                raise self._mismatch(value, type_.description, path)
            return value
        container: Any = list if isinstance(type_, ListOf) else dict
        if value is None:
            value = container()
        if not isinstance(value, container):
            raise self._mismatch(value, describe(container()), path)
        if isinstance(type_, ListOf):
            return [self.decode(item, type_.item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(type_, Struct):
            return self._struct(value, type_, path)
        kept = value.items() if self.any_case else ((key, item) for key, item in value.items() if item is not None)
        return {key: self.decode(item, type_.item, (*path, key)) for key, item in kept}

    @staticmethod
    def _mismatch(value: Any, wanted: str, path: FieldPath) -> ArgoError:
        hint = ""
        if wanted == STRING.description and not isinstance(value, list):
            hint = "; put it in quotes"
        elif isinstance(value, str) and "{{" in value:
            hint = "; only strings are templated, so set it in `templatePatch`"
        return ArgoError(f"must be {wanted}, but is {describe(value)}{hint}", path)

    def _struct(self, value: dict[str, Any], type_: Struct, path: FieldPath) -> dict[str, Any]:
        if not value.keys() <= type_.fields.keys():
            if self.any_case:
                spellings = {name.lower(): name for name in type_.fields}
                value = {spellings.get(key.lower(), key): value[key] for key in sorted(value)}
            self.unknown_fields += (path_text((*path, key)) for key in value if key not in type_.fields)
        result = {}
        for name, member in type_.fields.items():
            given = value.get(name)
            if given is None:
                if not member.always:
                    continue
                self.missing_fields.append(path_text((*path, name)))
            decoded = self.decode(given, member.type, (*path, name))
            if decoded or member.always or member.pointer:
                result[name] = decoded
        return result


Fill = Callable[[Renderer, Params], Any]


def compile_template(value: Any, type_: Type, path: FieldPath, verbatim: Field | None = None) -> Fill:
    """A function that renders every string and map key of a decoded value, but for the fields that are `verbatim`.

    The parts without tags are shared between its results, so nobody may change a result in place.
    """
    compiled = _compile(value, type_, path, verbatim)
    return compiled if callable(compiled) else lambda renderer, params: compiled


def _compile(value: Any, type_: Type, path: FieldPath, verbatim: Field | None) -> Any:
    """The value itself where nothing in it is templated, else a `Fill`."""
    if isinstance(value, str):
        return _string(value, path) if "{{" in value else value
    inner = type_.item if isinstance(type_, ListOf | MapOf) else JSON
    if isinstance(value, list):
        items = [_compile(item, inner, (*path, index), verbatim) for index, item in enumerate(value)]
        if not any(map(callable, items)):
            return items
        return lambda renderer, params: [item(renderer, params) if callable(item) else item for item in items]
    if not isinstance(value, dict):
        return _through_float(value) if type_ is JSON else value
    if isinstance(type_, Struct):
        return _struct(value, type_, path, verbatim)
    # Argo CD's renderer loses the keys whose value is null.
    pairs = [
        (_compile(key, STRING, (*path, key), None), _compile(item, inner, (*path, key), verbatim))
        for key, item in value.items()
        if item is not None
    ]
    if not any(callable(key) or callable(item) for key, item in pairs):
        return dict(pairs)

    def fill(renderer: Renderer, params: Params) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key, item in pairs:
            name = key(renderer, params) if callable(key) else key
            rendered = item(renderer, params) if callable(item) else item
            if result.setdefault(name, rendered) != rendered:
                raise Unknown(f"two keys become `{name[:100]}`, and Argo CD keeps one of them at random", path)
        return result

    return fill


def _through_float(value: Any) -> Any:
    """Rounds a large integer as Go does when free-form JSON passes through float64."""
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e21:
        return (
            int(f"{float(value)!r}".removesuffix(".0")) if abs(value) < 1e16 and value == int(value) else float(value)
        )
    return value


def _string(text: str, path: FieldPath) -> Fill:
    def fill(renderer: Renderer, params: Params) -> str:
        try:
            return renderer.render(text, params)
        except EvaluationStopped as problem:
            problem.path = (*path, *problem.path)
            raise

    return fill


def _struct(value: dict[str, Any], type_: Struct, path: FieldPath, verbatim: Field | None) -> Any:
    members = {
        name: item
        if type_.fields[name] is verbatim
        else _compile(item, type_.fields[name].type, (*path, name), verbatim)
        for name, item in value.items()
    }
    templated = [
        (name, item, type_.fields[name].always or type_.fields[name].pointer)
        for name, item in members.items()
        if callable(item)
    ]
    if not templated:
        return members

    def fill(renderer: Renderer, params: Params) -> dict[str, Any]:
        result = members.copy()
        for name, item, kept_when_empty in templated:
            result[name] = rendered = item(renderer, params)
            if not rendered and not kept_when_empty:
                del result[name]
        return result

    return fill
