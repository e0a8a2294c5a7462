"""Kubernetes objects from files, folders, standard input or bytes, in the forms that tools write them."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from inventory.argocd.clusters import SECRET_TYPE_LABEL
from inventory.formats.documents import Document, InputError
from inventory.formats.json_reader import stream_json
from inventory.formats.text import MAX_INPUT_BYTES, CleanText
from inventory.formats.yaml_reader import stream_yaml
from inventory.kube.objects import Object, map_at, text_at

_DATA_FILE = re.compile(r"\.(ya?ml|json|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_JSON_START = re.compile(r'\s*(\[\s*)*(\{\s*("|\}|$)|\]|$)')
_KUBERNETES_WORD = re.compile(r"apiVersion|\bkind\b|\bmetadata\b")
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
    """Counts what a read skipped, for the caller to report."""

    files: int = 0  # in a folder, and no YAML or JSON by their name or content
    documents: int = 0  # readable, but no Kubernetes objects
    # Documents that have part of what an object needs, and so were probably meant as one.
    incomplete: list[str] = field(default_factory=list)


def read_objects(paths: Iterable[str | Path], skipped: Skipped | None = None) -> Iterator[Located]:
    """The objects of each file, folder or `-`. A path that holds no object at all is an error."""
    skipped = skipped or Skipped()
    for path in paths:
        if str(path) == "-":
            yield from _at_least_one(_read(sys.stdin.buffer, "standard input", skipped), "standard input", skipped)
        elif Path(path).is_dir():
            yield from _at_least_one(_read_folder(Path(path), skipped), str(path), skipped)
        else:
            yield from _at_least_one(_read_file(Path(path), skipped), str(path), skipped)


def objects_in_bytes(
    data: bytes, source: str, skipped: Skipped | None = None, max_bytes: int = MAX_INPUT_BYTES
) -> list[Located]:
    """The objects in a request's body or other bytes at hand; there may be none."""
    return list(_read(io.BytesIO(data), source, skipped or Skipped(), max_bytes))


def _at_least_one(objects: Iterator[Located], source: str, skipped: Skipped) -> Iterator[Located]:
    known = len(skipped.incomplete)
    first = next(objects, None)
    if first is None:
        if len(skipped.incomplete) > known:
            raise InputError(skipped.incomplete[known])
        raise InputError("holds no Kubernetes object", source=source)
    yield first
    yield from objects


def _read_folder(folder: Path, skipped: Skipped) -> Iterator[Located]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", source=str(error.filename))

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names)):
            if path.name.startswith(".") or not _DATA_FILE.search(path.name) or not path.is_file():
                skipped.files += 1
                continue
            try:
                yield from _read_file(path, skipped)
            except InputError:
                if _may_hold_objects(path):
                    raise
                skipped.files += 1


def _may_hold_objects(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return _KUBERNETES_WORD.search(CleanText(stream).head) is not None
    except (InputError, OSError):
        return True


def _read_file(path: Path, skipped: Skipped) -> Iterator[Located]:
    try:
        with path.open("rb") as stream:
            yield from _read(stream, str(path), skipped)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}", source=str(path)) from None


def _read(stream: IO[bytes], source: str, skipped: Skipped, max_bytes: int = MAX_INPUT_BYTES) -> Iterator[Located]:
    try:
        text = CleanText(stream, max_bytes)
        is_json = _JSON_START.match(text.head) and "\n---" not in text.head
        last: Document | None = None
        for entry in stream_json(text) if is_json else stream_yaml(text):
            yield from _objects_of(entry, source, skipped)
            if last and _is_a_page(last) and text_at(entry.value, "kind") != text_at(last.value, "kind"):
                break
            last = entry
        if last and _is_a_page(last):
            raise InputError(
                "the list is cut off: it has `metadata.continue`, but its next page does not follow", last.line
            )
    except InputError as error:
        raise InputError(error.cause, error.line, source) from None


def _is_a_page(entry: Document) -> bool:
    return bool(text_at(entry.enclosing, "metadata", "continue"))


def _objects_of(entry: Document, source: str, skipped: Skipped) -> Iterator[Located]:
    value = entry.value
    if value is None:
        return
    if isinstance(value, dict) and isinstance(value.get("items"), list):
        for item in value["items"]:
            yield from _objects_of(Document(item, entry.line, value), source, skipped)
    elif obj := _with_kind(value, entry.enclosing):
        yield Located(obj, source, entry.line)
    elif isinstance(value, dict) and "metadata" in value and value.keys() & {"apiVersion", "kind", "spec"}:
        missing = "`apiVersion`" if text_at(value, "kind") else "`kind`"
        skipped.incomplete.append(f"{source}, line {entry.line}: the object has no {missing}")
    else:
        skipped.documents += 1


def _with_kind(value: Any, enclosing: Object | None) -> Object | None:
    if not isinstance(value, dict):
        return None
    kind, api_version = text_at(value, "kind"), text_at(value, "apiVersion")
    if kind and api_version:
        return value
    if "metadata" not in value:
        return _cluster_as_secret(value) if text_at(value, "server") and "config" in value else None
    if item_kind := text_at(enclosing, "kind").removesuffix("List"):
        return {**value, "apiVersion": text_at(enclosing, "apiVersion"), "kind": item_kind}
    spec = map_at(value, "spec")
    guessed = next((each for key, each in _KIND_BY_SPEC_FIELD.items() if key in spec), None)
    if guessed and kind in ("", guessed) and api_version in ("", "argoproj.io/v1alpha1"):
        return {**value, "apiVersion": "argoproj.io/v1alpha1", "kind": guessed}
    return None


def _cluster_as_secret(cluster: Object) -> Object:
    """Converts an item of `argocd cluster list -o json` to a cluster secret."""
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {
            "name": f"cluster-{text_at(cluster, 'name') or cluster['server']}",
            "labels": {**map_at(cluster, "labels"), SECRET_TYPE_LABEL: "cluster"},
            "annotations": map_at(cluster, "annotations"),
        },
        "stringData": {key: text_at(cluster, key) for key in ("name", "server", "project")},
    }
