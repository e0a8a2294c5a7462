"""Reads a plain directory of manifests and Jsonnet files."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from decisions.base.errors import ArgoError, Unknown
from decisions.git.tree import Tree
from decisions.render.builds import Build, LocatedSource, Supplies
from decisions.render.cache import digest
from decisions.render.jobs import Rendered
from decisions.render.jsonnet import JsonnetFiles
from decisions.render.layout import Blob, Layout, as_text, located
from decisions.render.objects import flattened
from decisions.render.sources import ends_in_link, is_enabled
from inventory.argocd.glob import glob_matches
from inventory.formats.yaml_reader import InputError, load_yaml_documents
from inventory.kube.objects import Object, text_at

SUFFIXES = (".yaml", ".yml", ".json", ".jsonnet")
_SKIP_MARKER = "+argocd:skip-file-rendering"
_MAX_COMBINED_BYTES = 10_000_000  # the repo server's default


def directory_build(source: LocatedSource, supplies: Supplies) -> Build:
    options, memo = source.spec.get("directory") or {}, supplies.memo
    key = ("directory", source.tree, source.directory, digest({**options, "jsonnet": None}))
    is_link = ends_in_link(source.tree, source.path)
    layout = Layout() if is_link else memo.get(key, lambda: _manifests(source.tree, source.directory, options))
    scripts = [path for path in layout.files if path.endswith(".jsonnet")]
    jsonnet = JsonnetFiles(source, scripts, memo) if scripts and is_enabled("jsonnet", source.job.argo) else None

    def prepare(folder: Path) -> Callable[[], Rendered]:
        texts = {path: as_text(blob.read()) for path, blob in layout.files.items()}
        texts = {path: text for path, text in texts.items() if _SKIP_MARKER not in text}
        if jsonnet:
            jsonnet.layout.write(folder)
        return lambda: render(texts, folder)

    def render(texts: dict[str, str], folder: Path) -> Rendered:
        has_own_limit = "reposerver.max.combined.directory.manifests.size" in source.job.argo.params
        size = sum(layout.files[path].size for path in texts if path not in scripts)
        if size > _MAX_COMBINED_BYTES and not has_own_limit:
            raise ArgoError(f"its manifests exceed the repo server's limit of {_MAX_COMBINED_BYTES:,} bytes")
        objects: list[Object] = []
        for path, text in texts.items():
            if path not in scripts:
                objects += _objects(path, text)
            elif jsonnet:
                objects += jsonnet.evaluate(path, folder)
        return Rendered(objects)

    return Build(digest("directory", layout.id, jsonnet and jsonnet.key), prepare)


def _manifests(tree: Tree, directory: str, options: Object) -> Layout:
    layout, start = Layout(), f"{directory}/" if directory else ""
    include, exclude = options.get("include"), options.get("exclude")
    if options.get("recurse"):
        tree.enter_below(directory)
    for path in sorted(tree.below(directory), key=lambda path: path.split("/")):
        name = path[len(start) :]
        if "/" in name and not options.get("recurse"):
            continue
        if not name.endswith(SUFFIXES) and not options.get("disableExtensionFilter"):
            continue
        if path in tree.links:
            with suppress(Unknown):
                located(tree, path)  # one that leads in a circle is an error even if it is excluded
        if (exclude and glob_matches(exclude, name)) or (include and not glob_matches(include, name)):
            continue
        if (real := located(tree, path)) in tree.files:
            layout.files[path] = Blob.at(tree, real)
    return layout


def _objects(path: str, text: str) -> list[Object]:
    """Reads one file. YAML that neither starts nor looks like a manifest is passed over."""
    documents = []
    try:
        documents = (
            [json.loads(text)] if path.endswith(".json") else load_yaml_documents(text, allow_duplicate_keys=True)
        )
        return flattened(documents, path)
    except (InputError, ValueError, ArgoError) as error:
        looks_like_one = all(sign in text for sign in ("apiVersion:", "kind:", "metadata:"))
        if path.endswith(".json") or looks_like_one or text_at(next(filter(None, documents), None), "kind"):
            raise (error if isinstance(error, ArgoError) else ArgoError(f"{path} cannot be read: {error}")) from None
        return []
