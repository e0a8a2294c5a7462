"""The matrix generator, which pairs each parameter set of one child with each of another."""

from collections.abc import Iterator
from typing import Any

from decisions.appset.generators.context import Context
from decisions.appset.generators.inputs import GeneratorInputs
from decisions.appset.generators.interpolation import Interpolation
from decisions.appset.generators.registry import Generator, GeneratorKind, lists_clusters
from decisions.appset.generators.run import check_row_count, child_params, explain_generator
from decisions.appset.generators.schema import read_child
from decisions.appset.generators.target import TargetCluster
from decisions.appset.types.structs import struct
from decisions.base.errors import ArgoError, within
from decisions.languages.templates.go.merging import merge_into
from decisions.languages.templates.go.printing import text_of
from decisions.languages.templates.go.values import weigh
from decisions.languages.templates.renderer import Params
from inventory.kube.objects import Object

_PAIRINGS_EXPLAINED = 50


def _params(spec: dict[str, Any], context: Context) -> list[Params]:
    if len(spec["generators"]) != 2:
        raise ArgoError(f"a matrix takes exactly two generators, but has {len(spec['generators'])}")
    with within("generators", 0):
        firsts = child_params(read_child(spec["generators"][0]), context)
    if not firsts:
        return []
    with within("generators", 1):
        second = Interpolation(read_child(spec["generators"][1]), context.renderer)
    rows: list[Params] = []
    for first in firsts:
        with within("generators", 1):
            seconds = child_params(second.apply(first), context)
        check_row_count(len(rows) + len(seconds))
        context.renderer.budget.spend(len(seconds) * (weigh(first) // 8))
        rows += (_paired(first, each, context.go_template) for each in seconds)
    return rows


def _paired(first: Params, second: Params, go_template: bool) -> Params:
    if go_template:
        merge_into(second, first, overwrite=True)
        return second
    row = {key: value if type(value) is str else text_of(value) for key, value in first.items()}
    for key, value in second.items():
        text = value if type(value) is str else text_of(value)
        if row.setdefault(key, text) != text:
            raise ArgoError(
                f"both generators give `{key}`, one as `{row[key][:100]}` and one as `{text[:100]}`; "
                "without `goTemplate` they must agree (for git, set `pathParamPrefix`)"
            )
    return row


def _explain_child(child: Generator, target: TargetCluster, sibling_has_clusters: bool) -> Iterator[str]:
    """Explains a child, unless it has nothing to do with clusters, such as a list of add-ons."""
    rows = child_params(child, target.context)
    if not sibling_has_clusters or lists_clusters(child) or not rows or any(map(target.is_named_in, rows)):
        yield from explain_generator(child, target)


def _explain(spec: Object, target: TargetCluster, naming_it: list[Params]) -> Iterator[str]:
    first = read_child(spec["generators"][0])
    firsts = child_params(first, target.context)
    own = [row for row in firsts if target.is_named_in(row)]
    second = read_child(spec["generators"][1]) if firsts else {}
    yield from _explain_child(first, target, lists_clusters(second))
    if not firsts:
        yield "the first generator of the matrix gives nothing, so the matrix gives nothing"
    if lists_clusters(first) and not own:
        return
    interpolation, paired = Interpolation(second, target.context.renderer), False
    for row in (own or firsts)[:_PAIRINGS_EXPLAINED]:
        child = interpolation.apply(row)
        paired = paired or bool(child_params(child, target.context))
        if not own or lists_clusters(child):
            yield from explain_generator(child, target)
    if own and not paired:
        yield "it is dropped by the matrix: its second generator gives nothing to pair it with"


MATRIX = GeneratorKind(
    "matrix", schema=struct(), params=_params, explain=_explain, inputs=lambda spec: GeneratorInputs(), combines=True
)
