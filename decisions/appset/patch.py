"""`templatePatch`: a strategic merge patch on the rendered Application."""

from typing import Any

from decisions.appset.types.schema import APPLICATION
from decisions.appset.types.structs import JSON, Decoder, Struct, Type, describe
from decisions.base.errors import ArgoError, FieldPath, Unknown, path_text
from decisions.base.limits import Budget
from decisions.languages.templates.go.encoding import from_json, read_first_document
from decisions.languages.templates.go.values import weigh
from inventory.kube.objects import Object

_DIRECTIVE = "$patch"
_OTHER_DIRECTIVES = ("$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList")


def apply_template_patch(application: Object, text: str, budget: Budget) -> Object:
    # Text that starts with a brace is taken for JSON, even if it is good YAML.
    patch = from_json(text, keep_integers=True) if text.lstrip().startswith("{") else read_first_document(text)
    if patch is None:
        return application
    if not isinstance(patch, dict):
        raise ArgoError(f"the rendered patch must be a map, but is {describe(patch)}")
    budget.spend(weigh(patch))
    try:
        Decoder(any_case=True).decode(patch, APPLICATION)
        patched: Object = Decoder(any_case=True).decode(_merged(application, patch, APPLICATION, ()), APPLICATION)
    except ArgoError as error:
        raise ArgoError(f"in the rendered patch, `{path_text(error.path)}` {error.reason}") from None
    patched["spec"]["project"] = application["spec"]["project"]
    if isinstance(patched.get("operation"), dict):
        patched["operation"] = {"initiatedBy": {}, "retry": {}, **patched["operation"]}
    return patched


def _merged(original: Object, patch: Object, type_: Type, path: FieldPath) -> Object:
    if _DIRECTIVE in patch:
        if patch[_DIRECTIVE] not in ("replace", "delete"):
            raise ArgoError("must be `replace` or `delete`", (*path, _DIRECTIVE))
        return {key: item for key, item in patch.items() if key != _DIRECTIVE and patch[_DIRECTIVE] == "replace"}
    result = dict(original)
    for key, incoming in patch.items():
        present: Any = result.get(key)
        if key.startswith(_OTHER_DIRECTIVES):
            raise Unknown(f"argoview does not reproduce the patch directive `{key}`")
        if incoming is None:
            result.pop(key, None)
        elif not isinstance(incoming, dict | list) or type(present) is not type(incoming):
            if isinstance(incoming, dict) and _DIRECTIVE in incoming:
                result.pop(key, None)
            else:
                result[key] = _cleaned(incoming)
        elif not isinstance(type_, Struct):
            raise ArgoError(
                "is a map or list that the template sets too, and Argo CD cannot merge inside `valuesObject`",
                (*path, key),
            )
        elif isinstance(incoming, dict):
            inner = type_.fields[key].type if key in type_.fields else JSON
            result[key] = _merged(result[key], incoming, inner, (*path, key))
        else:
            result[key] = _united(result[key], incoming) if (*path, key) == ("metadata", "finalizers") else incoming
    return result


def _cleaned(value: Any) -> Any:
    """What is new to the Application loses its nulls, and whatever holds a directive."""

    def has_directive(item: Any) -> bool:
        return isinstance(item, dict) and _DIRECTIVE in item

    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items() if item is not None and not has_directive(item)}
    return [_cleaned(item) for item in value if not has_directive(item)] if isinstance(value, list) else value


def _united(present: list[str], incoming: list[str]) -> list[str]:
    """The patch's items in its order; each of the others stays ahead of those that it was ahead of."""
    others = [item for item in dict.fromkeys(present) if item not in incoming]
    united = []
    for item in dict.fromkeys(incoming):
        while others and item in present and present.index(others[0]) < present.index(item):
            united.append(others.pop(0))
        united.append(item)
    return united + others
