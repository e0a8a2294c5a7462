"""Defines the record of one kind of generator, and holds the registered ones."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from decisions.appset.generators.context import Context
from decisions.appset.generators.inputs import GeneratorInputs, TokenView
from decisions.appset.generators.target import TargetCluster
from decisions.appset.types.structs import Struct
from decisions.languages.templates.renderer import Params
from inventory.argocd.generators import GeneratorNode, generator_tree, generators_of, leaves
from inventory.kube.objects import Object

Generator = dict[str, Any]  # one entry of a `generators` list: a kind with its spec, and perhaps a `selector`


@dataclass(frozen=True)
class GeneratorKind:
    """Holds all that argoview knows about one kind of generator. Each function takes the generator's spec first."""

    key: str  # in an entry of `generators`
    # Its fields in Go's order. `combines` adds `generators` and `template`.
    schema: Struct
    # Makes the parameter sets. Raises ArgoError where Argo CD fails, and Unknown where argoview cannot tell.
    params: Callable[[Object, Context], list[Params]]
    # Says why it does or does not give the cluster. The last argument is the parameter sets that name the cluster.
    explain: Callable[[Object, TargetCluster, list[Params]], Iterable[str]]
    # Says what it reads, apart from what its children read. The spec is as written, so it can be malformed.
    inputs: Callable[[Object], GeneratorInputs]
    lists_clusters: bool = False  # each parameter set stands for a cluster
    combines: bool = False
    # Edits the spec in place as Argo CD does when it renders it as the second child of a matrix.
    after_interpolation: Callable[[Object], None] | None = None


GENERATORS: dict[str, GeneratorKind] = {}


def register(*kinds: GeneratorKind) -> None:
    GENERATORS.update({kind.key: kind for kind in kinds})


def kinds_of(generator: Generator) -> list[str]:
    """Lists the registered kinds that an entry holds, in the order in which Argo CD runs them."""
    return [key for key in GENERATORS if key in generator]


def known_leaves(nodes: list[GeneratorNode]) -> Iterator[tuple[GeneratorKind, GeneratorNode]]:
    """Yields the generators that combine no others, each with its record. Unknown kinds are skipped."""
    return ((GENERATORS[node.kind], node) for node in leaves(nodes) if node.kind in GENERATORS)


def inputs_of(appset: Object) -> list[GeneratorInputs]:
    """Says what each of an ApplicationSet's generators reads, nested ones included."""
    return [kind.inputs(node.spec) for kind, node in known_leaves(generators_of(appset))]


def asks_service(appset: Object) -> bool:
    return any(inputs.asks_service for inputs in inputs_of(appset))


def token_views_of(appset: Object) -> set[TokenView]:
    return {view for inputs in inputs_of(appset) for view in inputs.views}


def lists_clusters(generator: Generator) -> bool:
    return any(kind.lists_clusters for kind, _ in known_leaves(generator_tree([generator])))
