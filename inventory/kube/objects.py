"""Kubernetes objects as plain dictionaries, and tolerant ways to look into them."""

from typing import Any, NamedTuple

Object = dict[str, Any]


class GroupKind(NamedTuple):
    group: str
    kind: str

    def __str__(self) -> str:
        return f"{self.kind}.{self.group}" if self.group else self.kind


class ObjectName(NamedTuple):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class ApiResource(NamedTuple):
    """What API discovery says of one resource."""

    kind: str
    namespaced: bool


class MalformedObject(ValueError):
    """An object that the API server would refuse. The message names the field."""


def dig(value: Any, *path: str) -> Any:
    """Follow keys through nested maps; None where the path ends early."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def text_at(value: Any, *path: str) -> str:
    for key in path:  # as `dig` does, since a call to it would take a tenth of a what-if's time
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def map_at(value: Any, *path: str) -> Object:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def list_at(value: Any, *path: str) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def group_kind(obj: Object) -> GroupKind:
    return GroupKind(text_at(obj, "apiVersion").rpartition("/")[0], text_at(obj, "kind"))


def parse_kind(text: str) -> GroupKind:
    kind, _, group = text.partition(".")
    return GroupKind(group, kind)


def object_name(obj: Object) -> ObjectName:
    return ObjectName(text_at(obj, "metadata", "namespace"), text_at(obj, "metadata", "name"))


def labels_of(obj: Object) -> dict[str, str]:
    return map_at(obj, "metadata", "labels")


def annotations_of(obj: Object) -> dict[str, str]:
    return map_at(obj, "metadata", "annotations")


def guess_plural(kind: str) -> str:
    """Guesses a kind's plural resource name, for when neither discovery nor a CRD gives it."""
    word = kind.lower()
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return word + "es"
    if word.endswith("y") and word[-2:-1] not in tuple("aeiou"):
        return word[:-1] + "ies"
    return word + "s"


CONFIG_MAP = GroupKind("", "ConfigMap")
SECRET = GroupKind("", "Secret")
SECRET_TYPE_LABEL = "argocd.argoproj.io/secret-type"
APPLICATION = GroupKind("argoproj.io", "Application")
APPLICATION_SET = GroupKind("argoproj.io", "ApplicationSet")
APP_PROJECT = GroupKind("argoproj.io", "AppProject")
NAMESPACE = GroupKind("", "Namespace")
CRD = GroupKind("apiextensions.k8s.io", "CustomResourceDefinition")
