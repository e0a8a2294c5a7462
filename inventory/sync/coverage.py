"""Tells which kinds an import has read in full, even where it holds no object of them."""

from collections.abc import Iterable

from inventory.argocd.settings import SETTINGS_CONFIG_MAP
from inventory.kube import objects
from inventory.kube.objects import GroupKind, group_kind, object_name, text_at
from inventory.sources.recognition import Located

_EXPORTED = (objects.APPLICATION, objects.APPLICATION_SET, objects.APP_PROJECT)


def _is_from_a_cluster(secret: objects.Object) -> bool:
    """Rules out the empty `argocd-secret` of Argo CD's install manifest, and an encrypted one from a repository."""
    is_filled = secret.get("data") or secret.get("stringData") or text_at(secret, "metadata", "uid")
    return bool(is_filled) and "sops" not in secret


class Coverage:
    """Looks for `argocd-secret`, which every Argo CD has: an input with it is a dump of all Argo CD's Secrets."""

    def __init__(self) -> None:
        self._namespaces: set[str] = set()
        # `argocd admin export` writes these two into one file, without their namespace.
        self._with_bare_secret: set[str] = set()
        self._with_bare_settings: set[str] = set()

    def note(self, located: Located) -> None:
        obj = located.obj
        key, (namespace, name) = group_kind(obj), object_name(obj)
        if (key, namespace, name) == (objects.CONFIG_MAP, "", SETTINGS_CONFIG_MAP):
            self._with_bare_settings.add(located.source)
        elif (key, name) == (objects.SECRET, "argocd-secret") and _is_from_a_cluster(obj):
            self._namespaces.add(namespace)
            if not namespace:
                self._with_bare_secret.add(located.source)

    def kinds(self, namespace: str, lists: Iterable[tuple[GroupKind, str]]) -> set[GroupKind]:
        """Lists the kinds that are covered in Argo CD's namespace, given the input's typed lists."""
        dumped = [*lists, *((objects.SECRET, each) for each in self._namespaces)]
        is_export = bool(self._with_bare_secret & self._with_bare_settings)
        return {kind for kind, where in dumped if where in ("", namespace)} | set(_EXPORTED if is_export else ())
