"""Walks an ApplicationSet's `spec.generators`, as it was written or decoded."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from inventory.kube.objects import Object, list_at, map_at

_COMBINING = ("matrix", "merge")


class GeneratorNode(NamedTuple):
    path: tuple[str | int, ...]  # keys and indexes, down to and including `kind`
    kind: str  # the key as written, which Argo CD may not know
    spec: Any
    children: list["GeneratorNode"]

    def __str__(self) -> str:
        return f"{self.kind}({', '.join(map(str, self.children))})" if self.children else self.kind


def generator_tree(generators: list[Any], path: tuple[str | int, ...] = ()) -> list[GeneratorNode]:
    """Reads a `generators` list into a tree. Entries that are not maps are skipped."""
    nodes = []
    for index, entry in enumerate(generators):
        for kind, spec in map_at(entry).items():
            if kind != "selector":
                here = (*path, index, kind)
                children = (
                    generator_tree(list_at(spec, "generators"), (*here, "generators")) if kind in _COMBINING else []
                )
                nodes.append(GeneratorNode(here, kind, spec, children))
    return nodes


def leaves(nodes: list[GeneratorNode]) -> Iterator[GeneratorNode]:
    """Yields the generators that combine no others and whose spec is a map, in the order in which they are written."""
    for node in nodes:
        if node.kind in _COMBINING:
            yield from leaves(node.children)
        elif isinstance(node.spec, dict):
            yield node


def generators_of(appset: Object) -> list[GeneratorNode]:
    """Reads an ApplicationSet's generators, with paths from the object's root."""
    return generator_tree(list_at(appset, "spec", "generators"), ("spec", "generators"))


def generator_names(appset: Object) -> list[str]:
    """Names each top-level generator, such as `clusters` or `matrix(git, clusters)`."""
    return [str(node) for node in generators_of(appset)]
