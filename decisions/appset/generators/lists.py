"""The list generator."""

from collections.abc import Iterator
from typing import Any

from decisions.appset.generators.context import Context
from decisions.appset.generators.inputs import GeneratorInputs
from decisions.appset.generators.registry import GeneratorKind
from decisions.appset.generators.target import TargetCluster
from decisions.appset.types.schema import TEMPLATE
from decisions.appset.types.structs import JSON, STRING, ListOf, describe, struct
from decisions.base.errors import ArgoError, FieldPath, path_text, within
from decisions.languages.templates.go.encoding import from_yaml
from decisions.languages.templates.go.values import NilMap, from_json_value, weigh
from decisions.languages.templates.renderer import Params
from inventory.kube.objects import Object


def _params(spec: dict[str, Any], context: Context) -> list[Params]:
    rows = []
    for index, element in enumerate(spec.get("elements", ())):
        if not isinstance(element, dict | None):
            raise ArgoError(f"an element must be a map, but is {describe(element)}", ("elements", index))
        if context.go_template:
            context.renderer.budget.spend(weigh(element) // 4)
            rows.append(from_json_value(element or {}))
            continue
        for path, value in refused_values(element or {}):
            reason = f"without `goTemplate` an element takes only strings, but {refusal(element or {}, path, value)}"
            raise ArgoError(reason, ("elements", index, *path))
        row = {key: value for key, value in (element or {}).items() if key != "values"}
        context.add_values(row, (element or {}).get("values", {}))
        rows.append(row if element else NilMap())
    if "elementsYaml" in spec:
        with within("elementsYaml"):
            document = from_yaml(spec["elementsYaml"])
            context.renderer.budget.spend(len(spec["elementsYaml"]) // 4 + weigh(document))
            rows += as_list_of_maps(document, dict if context.go_template else NilMap)
    return rows


def refused_values(element: dict[str, Any]) -> Iterator[tuple[FieldPath, Any]]:
    """Yields the values that are refused without `goTemplate`: all but strings and a `values` map of strings."""
    for key, value in element.items():
        if key == "values" and isinstance(value, dict):
            yield from (((key, name), item) for name, item in value.items() if not isinstance(item, str))
        elif key == "values" or not isinstance(value, str):
            yield (key,), value


def refusal(element: dict[str, Any], path: FieldPath, value: Any) -> str:
    """Describes a refused value by its full key, and its element by the first string in it."""
    leaf, inner = path, value
    while isinstance(inner, dict) and inner:
        key, inner = next(iter(inner.items()))
        leaf = (*leaf, key)
    what = f"is nested in the map `{path_text(path)}`" if leaf != path else f"is {describe(value)}"
    names = (f" of the element `{key}: {text[:60]}`" for key, text in element.items() if isinstance(text, str))
    expected = ", not a map of them" if path == ("values",) else ""
    return f"`{path_text(leaf)}`{next(names, '')} {what}{expected}"


def as_list_of_maps(document: Any, null: type[Params] = dict) -> list[Params]:
    items = [] if document is None else document
    if not isinstance(items, list):
        raise ArgoError(f"expected a list of maps, but found {describe(items)}")
    for index, item in enumerate(items):
        if not isinstance(item, dict | None):
            raise ArgoError(f"expected a list of maps, but item {index + 1} is {describe(item)}")
    return [null() if item is None else item for item in items]


def _explain(spec: Object, target: TargetCluster, naming_it: list[Params]) -> Iterator[str]:
    yield f"{'an' if naming_it else 'no'} element of the list names it"


LIST = GeneratorKind(
    "list",
    schema=struct(elements=ListOf(JSON), template=TEMPLATE, elementsYaml=STRING),
    params=_params,
    explain=_explain,
    inputs=lambda spec: GeneratorInputs(),
)
