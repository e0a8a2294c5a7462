"""Runs one entry of `generators`: its kind, its children if it is a matrix or a merge, and its post-selector."""

import copy
from collections.abc import Callable
from typing import Any

from decisions.appset.generators.clusters import cluster_params, decision_params
from decisions.appset.generators.context import Context
from decisions.appset.generators.flatten import flatten
from decisions.appset.generators.git import git_params
from decisions.appset.generators.interpolation import Interpolation
from decisions.appset.generators.lists import list_params
from decisions.appset.generators.tree import COMBINING, Generator, kinds_of, read_child
from decisions.base.errors import ArgoError, LimitExceeded, Unknown, within
from decisions.base.limits import MAX_APPLICATIONS
from decisions.languages.templates.go.encoding import to_json
from decisions.languages.templates.go.merging import merge_into
from decisions.languages.templates.go.printing import text_of
from decisions.languages.templates.go.values import NilMap, weigh
from decisions.languages.templates.renderer import Params
from inventory.kube.selectors import Selector, SelectorError, from_label_selector


def post_selector(generator: Generator) -> Selector:
    try:
        return from_label_selector(generator.get("selector", {}), check_values=False)
    except SelectorError as error:
        raise ArgoError(str(error), ("selector",)) from None


def unselected_params(kind: str, spec: dict[str, Any], context: Context) -> list[Params]:
    with within(kind):
        if kind not in _GENERATORS:
            raise Unknown(f"the {kind} generator asks a service outside the cluster, which argoview does not call")
        rows = _GENERATORS[kind](spec, context)
        _check_row_count(len(rows))
        context.renderer.budget.spend(1 + len(rows) + sum(map(len, rows)) // 8)
        return rows


def selected_params(generator: Generator, kind: str, context: Context) -> list[Params]:
    if "selector" not in generator:
        return unselected_params(kind, generator[kind], context)
    selector = post_selector(generator)
    rows = unselected_params(kind, generator[kind], context)
    context.renderer.budget.spend(sum(map(weigh, rows)) // 4 + len(rows) * len(selector.requirements) // 4)
    return [row for row in rows if selector.matches(flatten(row))]


def _check_row_count(count: int) -> None:
    if count > MAX_APPLICATIONS:
        raise LimitExceeded(f"there are more than the limit of {MAX_APPLICATIONS:,} parameter sets")


def child_params(child: Generator, context: Context) -> list[Params]:
    kinds = kinds_of(child)
    if len(kinds) != 1:
        found = " and ".join(kinds) or "none; a matrix or merge can be nested only once"
        raise ArgoError(f"a child must hold exactly one generator, but this holds {found}")
    return selected_params(child, kinds[0], context)


def _matrix(spec: dict[str, Any], context: Context) -> list[Params]:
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
        _check_row_count(len(rows) + len(seconds))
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


def merge_key(row: Params, keys: list[str]) -> str:
    return to_json({key: row.get(key) for key in keys}, escape_html=False)


def _by_merge_key(rows: list[Params], keys: list[str]) -> dict[str, Params]:
    keyed: dict[str, Params] = {}
    for row in rows:
        key = merge_key(row, keys)
        if key in keyed:
            hint = "; a merge key is a top-level key, never a path" if any("." in each for each in keys) else ""
            raise ArgoError(f"two parameter sets have the same merge keys, {key[:200]}{hint * ('null' in key)}")
        keyed[key] = row
    return keyed


def _merge(spec: dict[str, Any], context: Context) -> list[Params]:
    if len(spec["generators"]) < 2:
        raise ArgoError(f"a merge takes two generators or more, but has {len(spec['generators'])}")
    if not spec["mergeKeys"]:
        raise ArgoError("a merge needs at least one key", ("mergeKeys",))
    layers = []
    for index, child in enumerate(spec["generators"]):
        with within("generators", index):
            rows = child_params(read_child(child), context)
            context.renderer.budget.spend(len(rows) * len(spec["mergeKeys"]))
            layers.append(_by_merge_key(rows, spec["mergeKeys"]))
    if not context.go_template:
        return [_overridden(row, [layer.get(key, {}) for layer in layers[1:]]) for key, row in layers[0].items()]
    # Rows of a matrix share their inner maps, so that merging into one row can change another.
    shares_maps = any(kind in child for child in spec["generators"] for kind in COMBINING)
    other_order = _merged_deeply(copy.deepcopy(layers), backwards=True) if shares_maps else None
    rows = _merged_deeply(layers, backwards=False)
    if other_order not in (None, rows):
        raise Unknown("the merge overrides a map that several rows of a matrix share; Argo CD's result is random")
    return rows


def _overridden(row: Params, overrides: list[Params]) -> Params:
    if not any(overrides):
        return row
    if isinstance(row, NilMap):
        raise ArgoError("an empty element of the first generator is overridden; Argo CD crashes on it and tries again")
    return {key: value for each in (row, *overrides) for key, value in each.items()}


def _merged_deeply(layers: list[dict[str, Params]], backwards: bool) -> list[Params]:
    base, *overrides = layers
    for layer in overrides:
        for key in reversed(base) if backwards else base:
            merge_into(base[key], layer.get(key, {}), overwrite=True)
    return list(base.values())


_GENERATORS: dict[str, Callable[[dict[str, Any], Context], list[Params]]] = {
    "list": list_params,
    "clusters": cluster_params,
    "git": git_params,
    "clusterDecisionResource": decision_params,
    "matrix": _matrix,
    "merge": _merge,
}
