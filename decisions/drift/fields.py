"""Finds the fields that make a resource OutOfSync, and who changed each. It gives paths, and no values."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import orjson

from decisions.base.differences import TreeDiffer
from decisions.base.errors import FieldPath
from decisions.plan.judge.objects import ObjectKey
from inventory.kube.objects import Object, annotations_of, list_at, map_at, text_at

# Git has changed, and awaits a sync; someone has edited the object; a controller or a webhook rewrites it.
Cause = Literal["pending", "manual", "controller", "unknown"]
MISSING, LEFT_OVER = "(missing)", "(not in git)"  # in place of a field
MAX_FIELDS = 50  # of one resource
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_NOT_COMPARED = {("status",), ("metadata", "managedFields"), ("metadata", "annotations", _LAST_APPLIED)}
_ARGO_CD = re.compile("argocd-(application-)?controller")
# The tools that people edit with. `argocd-server` is Argo CD's own web page, and `node-fetch` is Lens.
_BY_HAND = re.compile(
    r"(?i)kubectl.*|oc|k9s|lens|node-fetch|mozilla|headlamp|dashboard|rancher|helm|curl|argocd-server"
)
_PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class DriftedField(NamedTuple):
    field: str  # with `[]` for any item of a list
    cause: Cause
    manager: str = ""  # who wrote the live value, if that is not Argo CD
    jq_path: str = ""  # with the names of items


def _state(item: Object, name: str) -> Object:
    return map_at(orjson.loads(text_at(item, name) or "null"))


def _child(node: Any, step: str | int) -> Any:
    """A list's item is named by its position, or by its `name`."""
    if isinstance(node, list):
        named = (each for at, each in enumerate(node) if step in (at, text_at(each, "name")))
        return next(named, None)
    return node.get(step) if isinstance(node, dict) else None


def _nodes(root: Any, path: FieldPath) -> list[Any]:
    """Gives the root, and what each step leads to."""
    found = [root]
    for step in path:
        found.append(_child(found[-1], step))
    return found


def _names(path: FieldPath, holders: list[Any]) -> tuple[str, str]:
    field = jq_path = ""
    for step, holder in zip(path, holders, strict=False):
        quoted = orjson.dumps(step).decode()
        if isinstance(holder, list):
            field += "[]"
            jq_path += f"[{step}]" if isinstance(step, int) else f"[]? | select(.name == {quoted}) | "
        else:
            part = f".{step}" if _PLAIN_KEY.fullmatch(str(step)) else f"[{quoted}]"
            field += part
            jq_path += f".{part}" if part.startswith("[") and jq_path[-1:] in ("", " ") else part
    return field.removeprefix("."), jq_path.removesuffix(" | ")


def _depth_owned(fields: Any, path: FieldPath, nodes: list[Any]) -> int:
    """How far along a path a manager's `fieldsV1` reach. They end early at a value that is owned as a whole."""
    for depth, (step, holder, node) in enumerate(zip(path, nodes, nodes[1:], strict=False)):
        if not fields:
            return depth
        if isinstance(holder, list):  # an item is named by some of its own fields
            keys = (key for key in fields if key.startswith("k:"))
            fields = fields.get(
                next((key for key in keys if orjson.loads(key[2:]).items() <= map_at(node).items()), "")
            )
        else:
            fields = fields.get(f"f:{step}")
        if not isinstance(fields, dict):
            return 0
    return len(path)


def _managers(live: Object, path: FieldPath) -> list[str]:
    nodes = _nodes(live, path)
    entries = list_at(live, "metadata", "managedFields") if nodes[-1] is not None else []
    depths = [(_depth_owned(map_at(each, "fieldsV1"), path, nodes), text_at(each, "manager")) for each in entries]
    return [manager for depth, manager in depths if depth and depth == max(depths)[0]]


def _cause(live: Object, target: Object, path: FieldPath, has_new_source: bool) -> tuple[Cause, str]:
    managers = _managers(live, path)
    # A manager that shares the field with Argo CD agrees with what Argo CD wrote.
    if managers and not any(map(_ARGO_CD.fullmatch, managers)):
        manager = next(filter(_BY_HAND.fullmatch, managers), managers[0])
        return "manual" if _BY_HAND.fullmatch(manager) else "controller", manager[:100]
    applied: Any = None
    with suppress(orjson.JSONDecodeError):
        applied = orjson.loads(text_at(annotations_of(live), _LAST_APPLIED))
    has_changed = _nodes(applied, path)[-1] != _nodes(target, path)[-1] if applied else has_new_source
    if has_changed:
        return "pending", ""
    if _nodes(live, path)[-1] is None:
        # Nothing records who takes a field away. An empty one is dropped as the object is stored.
        return "manual" if _nodes(target, path)[-1] else "controller", ""
    # Argo CD wrote what git has, and it was stored as something else.
    return "controller" if managers else "unknown", ""


def _fields(item: Object, has_new_source: bool) -> Iterator[DriftedField]:
    live, target = _state(item, "liveState"), _state(item, "targetState")
    if not live or not target:
        if live or target:
            yield DriftedField(LEFT_OVER if live else MISSING, "pending" if live or has_new_source else "manual")
        return
    if text_at(item, "normalizedLiveState") == text_at(item, "predictedLiveState"):
        return
    now, then = _state(item, "normalizedLiveState"), _state(item, "predictedLiveState")
    for path, *_ in TreeDiffer(items_by_name=True).walk(now, then):
        if not any(path[: len(each)] == each for each in _NOT_COMPARED):
            field, jq_path = _names(path, _nodes(now, path))
            yield DriftedField(field[:300], *_cause(live, target, path, has_new_source), jq_path[:600])


def drift_of(items: list[Object], has_new_source: bool) -> dict[ObjectKey, list[DriftedField]]:
    """`items` are those of `managed-resources`. Raises ValueError if one cannot be read.

    `has_new_source` says that the app's revision or source is not the one that was last synced.
    """
    found = ((ObjectKey.of_entry({"name": "", **each}), list(_fields(each, has_new_source))) for each in items)
    return {key: fields[:MAX_FIELDS] for key, fields in found if fields}
