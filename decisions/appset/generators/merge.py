"""The merge generator, which overrides the parameter sets of its first child with matching ones of the others."""

import copy
from collections.abc import Iterator
from typing import Any

from decisions.appset.generators.context import Context
from decisions.appset.generators.inputs import GeneratorInputs
from decisions.appset.generators.registry import GeneratorKind
from decisions.appset.generators.run import child_params, explain_generator
from decisions.appset.generators.schema import holds_combining, read_child
from decisions.appset.generators.target import TargetCluster
from decisions.appset.types.structs import STRINGS, always, struct
from decisions.base.errors import ArgoError, Unknown, within
from decisions.languages.templates.go.encoding import to_json
from decisions.languages.templates.go.merging import merge_into
from decisions.languages.templates.go.values import NilMap
from decisions.languages.templates.renderer import Params
from inventory.kube.objects import Object
from inventory.wording import listed


def _merge_key(row: Params, keys: list[str]) -> str:
    return to_json({key: row.get(key) for key in keys}, escape_html=False)


def _by_merge_key(rows: list[Params], keys: list[str]) -> dict[str, Params]:
    keyed: dict[str, Params] = {}
    for row in rows:
        key = _merge_key(row, keys)
        if key in keyed:
            looks_like_path = "null" in key and any("." in each for each in keys)
            hint = "; a merge key is a top-level key, never a path" if looks_like_path else ""
            raise ArgoError(f"two parameter sets have the same merge keys, {key[:200]}{hint}")
        keyed[key] = row
    return keyed


def _params(spec: dict[str, Any], context: Context) -> list[Params]:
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
    shares_maps = any(map(holds_combining, spec["generators"]))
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


def _explain(spec: Object, target: TargetCluster, naming_it: list[Params]) -> Iterator[str]:
    base, *overrides = map(read_child, spec["generators"])
    keys = spec["mergeKeys"]
    yield from explain_generator(base, target)
    rows = child_params(base, target.context)
    present = {_merge_key(row, keys) for row in rows}
    own = {_merge_key(row, keys) for row in rows if target.is_named_in(row)}
    for number, override in enumerate(overrides, 2):
        for row in child_params(override, target.context):
            if _merge_key(row, keys) in own:
                yield f"generator {number} of the merge overrides some of its parameters"
            elif target.is_named_in(row) and _merge_key(row, keys) not in present:
                yield f"it is dropped by the merge: no row with this {listed(keys)} is in its first generator"


MERGE = GeneratorKind(
    "merge",
    schema=struct(mergeKeys=always(STRINGS)),
    params=_params,
    explain=_explain,
    inputs=lambda spec: GeneratorInputs(),
    combines=True,
)
