"""Builds the type of an entry of `generators` from the registered kinds, for each level of nesting."""

from collections.abc import Callable
from functools import cache

from decisions.appset.generators.registry import GENERATORS, Generator, GeneratorKind, kinds_of
from decisions.appset.types.schema import LABEL_SELECTOR, TEMPLATE
from decisions.appset.types.structs import JSON, Decoder, ListOf, Struct, Type, always, pointer, struct


def _entry(combining: Callable[[GeneratorKind], Type] | None) -> Struct:
    """Builds the type of one entry. Without `combining`, it can hold no matrix or merge."""
    kinds = GENERATORS.values()
    fields = {kind.key: pointer(kind.schema) for kind in kinds if not kind.combines}
    fields["selector"] = pointer(LABEL_SELECTOR)
    if combining:
        fields |= {kind.key: pointer(combining(kind)) for kind in kinds if kind.combines}
    return Struct(fields)


def _with_children(kind: GeneratorKind, child: Struct, **more: Type) -> Struct:
    return struct(generators=always(ListOf(child)), **kind.schema.fields, **more)


@cache
def top_level_schema() -> Struct:
    # A matrix or merge inside another is free-form to the API server, and is only read when it runs.
    child = _entry(lambda _: JSON)
    return _entry(lambda kind: _with_children(kind, child, template=TEMPLATE))


@cache
def child_schema() -> Struct:
    return _entry(lambda kind: _with_children(kind, _entry(None)))


def holds_combining(generator: Generator) -> bool:
    return any(GENERATORS[key].combines for key in kinds_of(generator))


def read_child(generator: Generator) -> Generator:
    """Decodes the child of a matrix or merge, as the controller does when it runs it."""
    if not holds_combining(generator):
        return generator
    child: Generator = Decoder(any_case=True).decode(generator, child_schema())
    return child
