"""The deep merge of the Go library mergo, which Sprig's `merge` and the matrix and merge generators use."""

from typing import Any

from decisions.base.errors import ArgoError
from decisions.languages.templates.go.values import NIL_TYPES, StringMap, type_name


def merge_into(target: dict[str, Any], source: dict[str, Any], overwrite: bool) -> None:
    """Changes `target` and the maps inside it in place, and shares what it takes from `source`, as mergo does."""
    for key, incoming in list(source.items()):
        if key not in target:
            if incoming is not None or overwrite:
                _put(target, source, key, incoming)
            continue
        present = target[key]
        if isinstance(incoming, dict) and isinstance(present, dict) and not isinstance(present, NIL_TYPES):
            merge_into(present, incoming, overwrite)
            if present:
                continue
        if overwrite or (incoming is not None and not present):
            _put(target, source, key, incoming)


def _put(target: dict[str, Any], source: dict[str, Any], key: str, value: Any) -> None:
    if isinstance(target, StringMap) and not isinstance(source, StringMap):
        raise ArgoError(
            f"the key `{key}` of a {type_name(source)} cannot be merged into a map[string]string, "
            "such as a generator's `values`; Argo CD crashes on it and tries again"
        )
    target[key] = value
