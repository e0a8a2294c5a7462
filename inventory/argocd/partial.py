"""Recognises objects that are only part of the real one: patches, and Secrets whose values are redacted."""

from inventory.kube.objects import (
    APPLICATION,
    APPLICATION_SET,
    SECRET,
    MalformedObject,
    Object,
    dig,
    group_kind,
    map_at,
    text_at,
)

REDACTED = (
    "its values are redacted or encrypted, so its cluster is not known; "
    "import the real cluster secrets, or the output of `argocd cluster list -o json`"
)
_SOURCES = ("source", "sources", "sourceHydrator")


def require_whole(obj: Object, trimmed: Object) -> None:
    """Raises MalformedObject for a patch, which lacks what the real object cannot work without."""
    if "sops" in obj and group_kind(obj) != SECRET and "ENC[" in str(trimmed):
        raise MalformedObject("it is encrypted with SOPS; decrypt it first")
    if text_at(obj, "metadata", "uid") or obj.get("status"):
        return
    if sign := "has `$patch`" if "$patch" in obj else _lack(trimmed):
        raise MalformedObject(f"it {sign}, so it is at most a patch; give the whole object, as `kustomize build` does")


def _lack(obj: Object) -> str:
    kind, spec = group_kind(obj), map_at(obj, "spec")
    if kind == APPLICATION and not any(key in spec for key in _SOURCES):
        return "has no `spec.source`"
    required = {
        APPLICATION: ["spec.destination"],
        APPLICATION_SET: ["spec.generators", "spec.template"],
        SECRET: ["stringData.server"],
    }
    paths = (path for path in required.get(kind, []) if dig(obj, *path.split(".")) is None)
    return next((f"has no `{path.removeprefix('stringData.')}`" for path in paths), "")
