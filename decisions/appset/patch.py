"""`templatePatch`: a strategic merge patch on the rendered Application."""

import re
from collections.abc import Iterator
from typing import Any

from decisions.appset.types.schema import APPLICATION
from decisions.appset.types.structs import JSON, Decoder, Struct, Type, describe
from decisions.base.errors import ArgoError, FieldPath, Unknown, path_text
from decisions.base.limits import Budget
from decisions.base.merge_patch import KEY_BY_KEY, merge_patch
from decisions.languages.templates.go.encoding import from_json, read_first_document
from decisions.languages.templates.go.values import weigh
from inventory.kube.objects import Object

_DIRECTIVE = "$patch"
_BARE_KEY = re.compile(r"^ *([A-Za-z]+):[ \t]*(?:#.*)?\r?$", re.MULTILINE)
_OTHER_DIRECTIVES = ("$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList")


def apply_template_patch(application: Object, text: str, budget: Budget) -> tuple[Object, list[str]]:
    """Gives the patched Application, and the template's fields that a key with nothing under it removes."""
    # Text that starts with a brace is taken for JSON, even if it is good YAML.
    patch = from_json(text, keep_integers=True) if text.lstrip().startswith("{") else read_first_document(text)
    if patch is None:
        return application, []
    if not isinstance(patch, dict):
        raise ArgoError(f"the rendered patch must be a map, but is {describe(patch)}")
    budget.spend(weigh(patch))
    try:
        Decoder(any_case=True).decode(patch, APPLICATION)
        patched: Object = Decoder(any_case=True).decode(merge_patch(application, patch, _strategic_rule), APPLICATION)
    except ArgoError as error:
        raise ArgoError(f"in the rendered patch, `{path_text(error.path)}` {error.reason}") from None
    patched["spec"]["project"] = application["spec"]["project"]
    if isinstance(patched.get("operation"), dict):
        patched["operation"] = {"initiatedBy": {}, "retry": {}, **patched["operation"]}
    # A `null` that is written out is meant.
    erased = [path_text(path) for path in _nulled(application, patch, ()) if path[-1] in _BARE_KEY.findall(text)]
    return patched, erased


def _nulled(present: Object, patch: Object, path: FieldPath) -> Iterator[FieldPath]:
    for key, value in patch.items():
        if value is None and present.get(key):
            yield (*path, key)
        elif isinstance(value, dict) and isinstance(present.get(key), dict):
            yield from _nulled(present[key], value, (*path, key))


def _strategic_rule(present: Any, incoming: Any, path: FieldPath) -> Any:
    """Decides one field as Kubernetes' strategic merge does."""
    if path and str(path[-1]).startswith(_OTHER_DIRECTIVES):
        raise Unknown(f"argoview does not reproduce the patch directive `{path[-1]}`")
    if not isinstance(incoming, dict | list) or type(present) is not type(incoming):
        return None if _has_directive(incoming) else _cleaned(incoming)
    if not _is_struct(path[:-1]):
        raise ArgoError(
            "is a map or list that the template sets too, and Argo CD cannot merge inside `valuesObject`", path
        )
    if isinstance(incoming, list):
        return _united(list(present), incoming) if path == ("metadata", "finalizers") else incoming
    if _DIRECTIVE not in incoming:
        return KEY_BY_KEY
    if incoming[_DIRECTIVE] not in ("replace", "delete"):
        raise ArgoError("must be `replace` or `delete`", (*path, _DIRECTIVE))
    return {key: item for key, item in incoming.items() if key != _DIRECTIVE and incoming[_DIRECTIVE] == "replace"}


def _is_struct(path: FieldPath) -> bool:
    """Tells whether this field of an Application is a Go struct, as opposed to a map or free-form JSON."""
    type_: Type = APPLICATION
    for key in map(str, path):
        type_ = type_.fields[key].type if isinstance(type_, Struct) and key in type_.fields else JSON
    return isinstance(type_, Struct)


def _has_directive(value: Any) -> bool:
    return isinstance(value, dict) and _DIRECTIVE in value


def _cleaned(value: Any) -> Any:
    """Removes nulls, and maps that hold a directive, from a value that is new to the Application."""
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items() if item is not None and not _has_directive(item)}
    return [_cleaned(item) for item in value if not _has_directive(item)] if isinstance(value, list) else value


def _united(present: list[str], incoming: list[str]) -> list[str]:
    """Merges two lists of finalizers in the patch's order. Other items keep their relative position."""
    others = [item for item in dict.fromkeys(present) if item not in incoming]
    united = []
    for item in dict.fromkeys(incoming):
        while others and item in present and present.index(others[0]) < present.index(item):
            united.append(others.pop(0))
        united.append(item)
    return united + others
