"""Recognises the Kubernetes objects in one text, in the forms that tools write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from inventory.argocd.clusters import listed_cluster_as_secret
from inventory.formats.documents import Document, InputError
from inventory.formats.json_reader import stream_json
from inventory.formats.text import CleanText
from inventory.formats.yaml_reader import stream_yaml
from inventory.kube.objects import SECRET_TYPE_LABEL, GroupKind, Object, group_kind, labels_of, map_at, text_at
from inventory.sources.unrendered import Unrendered

_JSON_START = re.compile(r'\s*(\[\s*)*(\{\s*("|\}|$)|\]|$)')
_NOT_DATA = {
    re.compile(r"\s*(?=//|/\*)"): "neither YAML nor JSON has such comments; remove this one",
    re.compile(r"\s*(?=(NAME|NAMESPACE|SERVER)\s\s+[A-Z]+\s)"): "this is a table; run the command again with `-o json`",
}
_NAMESPACE_FOLDER = re.compile(r"\bnamespaces/([^/]+)/")
# The argocd CLI prints its objects without a kind; a field of the spec tells them apart.
_KIND_BY_SPEC_FIELD = {
    "generators": "ApplicationSet",
    "destination": "Application",
    "source": "Application",
    "sources": "Application",
    "project": "Application",
    "sourceRepos": "AppProject",
    "destinations": "AppProject",
}
_OTHER_PROJECT_FIELDS = {
    *(f"{scope}Resource{colour}list" for scope in ("cluster", "namespace") for colour in ("White", "Black")),
    *("description", "roles", "syncWindows", "orphanedResources", "signatureKeys", "sourceNamespaces"),
    *("permitOnlyProjectScopedClusters", "destinationServiceAccounts", "sourceIntegrity"),
}


class Located(NamedTuple):
    """An object with the file and line that it was read from."""

    obj: Object
    source: str
    line: int

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}"


@dataclass
class Skipped:
    """What a read met besides objects, for the caller to report."""

    files: int = 0  # in a folder, and no YAML or JSON by their name or content
    documents: int = 0  # readable, but no Kubernetes objects
    # Documents that have part of what an object needs, and so were probably meant as one.
    incomplete: list[str] = field(default_factory=list)
    unrendered: list[Unrendered] = field(default_factory=list)
    # Typed lists, such as a SecretList: the items' kind, and their namespace where it shows.
    lists: list[tuple[GroupKind, str]] = field(default_factory=list)


def objects_in_text(text: CleanText, source: str, skipped: Skipped) -> Iterator[Located]:
    for sign, cause in _NOT_DATA.items():
        if found := sign.match(text.head):
            raise InputError(cause, found[0].count("\n") + 1)
    is_json = _JSON_START.match(text.head) and "\n---" not in text.head
    last: Document | None = None
    namespaces: set[str] = set()
    for entry in stream_json(text) if is_json else stream_yaml(text):
        yield from _objects_of(entry, source, skipped)
        if last and _is_a_page(last) and text_at(entry.value, "kind") != text_at(last.value, "kind"):
            break
        # A list's `kind` may follow its items, so it is known only once they have ended.
        if last and last.enclosing is not entry.enclosing:
            _note_list(last.enclosing, namespaces, skipped)
            namespaces = set()
        namespaces.add(text_at(entry.value, "metadata", "namespace"))
        last = entry
    if last and _is_a_page(last):
        raise InputError(
            "the list is cut off: it has `metadata.continue`, but its next page does not follow", last.line
        )
    _note_list(last and last.enclosing, namespaces, skipped)


def _note_list(enclosing: Object | None, namespaces: set[str], skipped: Skipped) -> None:
    group, kind = group_kind(enclosing or {})
    if kind.endswith("List") and kind != "List":
        skipped.lists += [(GroupKind(group, kind.removesuffix("List")), namespace) for namespace in namespaces]


def _is_a_page(entry: Document) -> bool:
    return bool(text_at(entry.enclosing or entry.value, "metadata", "continue"))


def _objects_of(entry: Document, source: str, skipped: Skipped) -> Iterator[Located]:
    value = entry.value
    if value is None:
        return
    if text_at(value, "kind").endswith("List") and value.get("items", True) in (None, []):
        # A dump of a whole cluster has an empty list for each namespace, and only its folder says for which.
        _note_list(value, set(_NAMESPACE_FOLDER.findall(source)[-1:] or [""]), skipped)
    elif isinstance(value, dict) and isinstance(value.get("items"), list):
        for item in value["items"]:
            yield from _objects_of(Document(item, entry.line, value), source, skipped)
    elif obj := _with_kind(value, entry):
        yield Located(obj, source, entry.line)
    elif isinstance(value, dict) and "metadata" in value and value.keys() & {"apiVersion", "kind", "spec"}:
        missing = "`apiVersion`" if text_at(value, "kind") else "`kind`"
        cause = "is encrypted with SOPS; decrypt it first" if "sops" in value else f"has no {missing}"
        skipped.incomplete.append(f"{source}, line {entry.line}: the object {cause}")
    else:
        skipped.documents += 1


def _with_kind(value: Any, entry: Document) -> Object | None:
    if not isinstance(value, dict):
        return None
    kind, api_version = text_at(value, "kind"), text_at(value, "apiVersion")
    if kind.startswith("ENC["):
        return _encrypted_secret(value)
    if kind and api_version:
        return value
    if "metadata" not in value:
        return listed_cluster_as_secret(value) if text_at(value, "server") and "config" in value else None
    if item_kind := text_at(entry.enclosing, "kind").removesuffix("List"):
        return {**value, "apiVersion": text_at(entry.enclosing, "apiVersion"), "kind": item_kind}
    guessed = _kind_by_spec(value)
    if guessed and kind in ("", guessed) and api_version in ("", "argoproj.io/v1alpha1"):
        return {**value, "apiVersion": "argoproj.io/v1alpha1", "kind": guessed}
    return None


def _kind_by_spec(value: Object) -> str:
    spec = map_at(value, "spec")
    if known := next((kind for key, kind in _KIND_BY_SPEC_FIELD.items() if key in spec), ""):
        return known
    # Of the CLI's objects only a project can have an empty spec, and the CLI always prints a status.
    is_project = spec.keys() <= _OTHER_PROJECT_FIELDS and (spec or ("spec" in value and "status" in value))
    return "AppProject" if is_project else ""


def _encrypted_secret(value: Object) -> Object | None:
    """Recognises a Secret by its keys, which are all that SOPS leaves readable by default."""
    keys = {*map_at(value, "data"), *map_at(value, "stringData")}
    if not keys:
        return None
    labels = {SECRET_TYPE_LABEL: "cluster"} if "server" in keys and SECRET_TYPE_LABEL in labels_of(value) else {}
    return {**value, "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "(encrypted)", "labels": labels}}
