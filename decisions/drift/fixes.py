"""Says what ends each kind of drift."""

from collections.abc import Collection

from decisions.drift.fields import LEFT_OVER, MISSING, Cause
from inventory.caching import bounded_cache
from inventory.formats.yaml_writer import as_yaml
from inventory.kube.objects import GroupKind

_MAX_PATHS = 20


def fix_for(kind: GroupKind, field: str, cause: Cause, jq_paths: Collection[str]) -> str:
    if cause == "unknown":
        return "`argoview diff APP` shows what a sync would change."
    if cause == "pending":
        return "Sync the app, with pruning." if field == LEFT_OVER else "Sync the app."
    if cause == "manual":
        kept = (
            "If the object is meant to be gone, delete it in git"
            if field == MISSING
            else "To keep the edit, put it in git"
        )
        return f"{kept}. Otherwise sync the app; `selfHeal: true` does that by itself."
    return _ignoring(kind, tuple(sorted(jq_paths)[:_MAX_PATHS]))


@bounded_cache(4096)
def _ignoring(kind: GroupKind, jq_paths: tuple[str, ...]) -> str:
    entry = {"group": kind.group, "kind": kind.kind, "jqPathExpressions": list(jq_paths)}
    spec = {"ignoreDifferences": [entry], "syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]}}
    return f"# Take the field out of git, or add this to the Application's spec:\n{as_yaml(spec).rstrip()}"
