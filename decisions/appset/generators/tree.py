"""The shape of `spec.generators`."""

from collections.abc import Iterator
from typing import Any

from decisions.appset.types.schema import EXTERNAL_GENERATORS, NESTED_GENERATOR
from decisions.appset.types.structs import Decoder
from decisions.base.errors import FieldPath
from inventory.kube.objects import list_at

Generator = dict[str, Any]  # one entry of a `generators` list: a kind with its spec, and perhaps a `selector`

COMBINING = ("matrix", "merge")
KINDS = ("list", "clusters", "git", "clusterDecisionResource", *COMBINING, *EXTERNAL_GENERATORS)


def kinds_of(generator: Generator) -> list[str]:
    return [kind for kind in KINDS if kind in generator]


def read_child(generator: Generator) -> Generator:
    if "matrix" not in generator and "merge" not in generator:
        return generator
    child: Generator = Decoder(any_case=True).decode(generator, NESTED_GENERATOR)
    return child


def terminals(generators: list[Any], place: FieldPath = ()) -> Iterator[tuple[FieldPath, str, dict[str, Any]]]:
    """Every generator that combines no others, with its place and kind. Takes undecoded input too."""
    for index, generator in enumerate(generators):
        for kind in kinds_of(generator) if isinstance(generator, dict) else ():
            if kind in COMBINING:
                yield from terminals(list_at(generator[kind], "generators"), (*place, index, kind, "generators"))
            elif isinstance(generator[kind], dict):
                yield (*place, index, kind), kind, generator[kind]
