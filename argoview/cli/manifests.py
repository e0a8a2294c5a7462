"""The files that `preview` and `whatif` are given, and what of them a server is sent."""

import sys
from contextlib import suppress
from pathlib import Path

import orjson

from decisions.plan.inputs.manifest import Manifest
from inventory.argocd.trim import trim_cluster_secret
from inventory.formats.documents import InputError
from inventory.kube.objects import SECRET, SECRET_TYPE_LABEL, MalformedObject, Object, group_kind, labels_of, map_at
from inventory.sources.files import read_folder, require_rendered, source_name
from inventory.sources.recognition import Located, Skipped
from inventory.sources.unrendered import describe

MAX_FILE_BYTES = 16 * 1024 * 1024


def read_manifest(paths: list[str], folders_may_be_empty: bool = False) -> Manifest:
    """Reads files and folders. One side of a comparison may have a folder whose last object was deleted."""
    parts = [
        _read_folder(path, folders_may_be_empty) if path != "-" and Path(path).is_dir() else _read_file(path)
        for path in paths
    ]
    texts = {source: text for part in parts for source, text in part.texts.items()}
    unrendered = [each for part in parts for each in part.unrendered]
    return Manifest([each for part in parts for each in part.objects], texts, unrendered)


def _read_file(path: str) -> Manifest:
    source = "standard input" if path == "-" else source_name(path)
    require_rendered(Path(path))
    try:
        if path == "-":
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with Path(path).open("rb") as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}", source=source) from None
    manifest = Manifest.read(data, source, MAX_FILE_BYTES)
    if not manifest.objects:  # such as the output of a tool that failed earlier in the pipe
        raise InputError("holds no Kubernetes object", source=source)
    return manifest


def _read_folder(path: str, may_be_empty: bool) -> Manifest:
    """Reads a folder's objects. It skips other files, such as Helm values."""
    skipped = Skipped()
    objects = list(read_folder(Path(path), skipped))
    if skipped.incomplete:
        raise InputError(skipped.incomplete[0])
    if not objects and not may_be_empty:
        raise InputError("; ".join(["holds no Kubernetes object", *describe(skipped.unrendered)]), source=path)
    texts: dict[str, str] = {}
    for source in {each.source for each in objects if each.obj["kind"] == "ApplicationSet"}:
        with suppress(InputError):
            texts |= _read_file(source).texts
    return Manifest(objects, texts, skipped.unrendered)


def as_request_text(manifest: Manifest) -> str:
    """Gives the text to send. A single file goes as it is, to keep its lines, unless it holds a Secret."""
    sources = {each.source for each in manifest.objects}
    has_secret = any(group_kind(each.obj) == SECRET for each in manifest.objects)
    if len(sources) == 1 and sources == manifest.texts.keys() and not has_secret:
        return manifest.texts[sources.pop()]
    try:
        return orjson.dumps(list(map(_without_credentials, manifest.objects))).decode() if sources else ""
    except orjson.JSONEncodeError as error:
        raise InputError(f"the manifest cannot be written as JSON: {error}") from None


def _without_credentials(located: Located) -> Object:
    obj = located.obj
    if group_kind(obj) != SECRET:
        return obj
    is_cluster = labels_of(obj).get(SECRET_TYPE_LABEL) == "cluster"
    try:
        return trim_cluster_secret(obj if is_cluster else {**obj, "data": {}, "stringData": {}})
    except MalformedObject as problem:
        name = map_at(obj, "metadata").get("name", "")
        raise InputError(f"Secret {name}: {problem}", located.line, located.source) from None
