"""Applies a merge patch: JSON's plain one (RFC 7386), or one with rules of its own, such as a strategic one."""

from collections.abc import Callable
from typing import Any

from decisions.base.errors import FieldPath

KEY_BY_KEY = object()

# Given a field's present value, the patch's value and the path: the new value, None to remove it, or KEY_BY_KEY.
MergeRule = Callable[[Any, Any, FieldPath], Any]


def _plain_rule(present: Any, incoming: Any, path: FieldPath) -> Any:
    return KEY_BY_KEY if isinstance(incoming, dict) else incoming


def merge_patch(original: Any, patch: Any, rule: MergeRule = _plain_rule, path: FieldPath = ()) -> Any:
    """Gives the patched value. It changes neither argument, and shares parts with both."""
    decided = rule(original, patch, path)
    if decided is not KEY_BY_KEY:
        return decided
    result = dict(original) if isinstance(original, dict) else {}
    for key, incoming in patch.items():
        result[key] = merge_patch(result.get(key), incoming, rule, (*path, key))
        if result[key] is None:
            del result[key]
    return result
