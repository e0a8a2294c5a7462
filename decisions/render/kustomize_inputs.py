"""Gathers the files that a kustomization reads, and points its remote references at local copies."""

import copy
import posixpath
import re
from typing import Any

import orjson

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.git.tree import Tree
from decisions.languages.templates.go.encoding import read_first_document
from decisions.render.builds import Supplies
from decisions.render.jobs import RenderJob
from decisions.render.kustomizations import (
    HelmChart,
    Reference,
    helm_charts,
    keys_for,
    plugin_configurations,
    references,
    remote_base,
)
from decisions.render.layout import Blob, Layout, is_outside, joined, located
from decisions.render.raw_files import file_in_change
from decisions.render.sources import KUSTOMIZATION_NAMES, kustomization_in
from decisions.render.traits import Traits, traits_of
from inventory.kube.objects import Object, list_at, text_at

_MAX_KUSTOMIZATIONS = 2_000


class KustomizeInputs:
    """Lays each repository out in a numbered folder. The source's own is `0`."""

    def __init__(self, supplies: Supplies, job: RenderJob, *, helm_enabled: bool) -> None:
        self._supplies, self._job, self._helm_enabled = supplies, job, helm_enabled
        self.layout, self.traits = Layout(), Traits.NONE
        self.has_charts = False
        self.values: list[Blob] = []  # the charts' value files and inline values
        self.plugins: list[str] = []  # the kinds of those that are not built in
        self._roots: dict[Tree, str] = {}
        self._seen: set[object] = set()

    def add_directory(self, tree: Tree, path: str, additions: Object | None = None, owner: Any = None) -> None:
        """Adds a kustomization. `owner` is the tree and directory that uses its resources as plugins, if one does."""
        root = self._root(tree)
        directory = self.layout.add_path(root, tree, path)
        file = kustomization_in(tree, directory)
        mark = (root, directory, owner and (self._root(owner[0]), owner[1]))
        if file is None or mark in self._seen:
            return
        self._seen.add(mark)
        if len(self._seen) > _MAX_KUSTOMIZATIONS:
            raise LimitExceeded(f"it includes more than the limit of {_MAX_KUSTOMIZATIONS:,} kustomizations")
        for name in KUSTOMIZATION_NAMES:  # kustomize refuses a directory with two
            self.layout.add_path(root, tree, joined(directory, name))
        real = located(tree, file)
        known_as = ("kustomization", tree.blob_id(real))
        written = self._supplies.memo.get(known_as, lambda: read_first_document(tree.read(file)))
        document = copy.deepcopy(written) if isinstance(written, dict) else {}
        for key, entries in (additions or {}).items():
            had = list_at(document, key)
            document[key] = [*had, *(copy.deepcopy(each) for each in entries if key == "patches" or each not in had)]
        if owner and len(keys_for(document, "apiVersion", "kind", "metadata", "resources", "bases")) < len(document):
            raise Unknown(f"{file} alters the configuration of plugins, so what they would read cannot be checked")
        self._add_document(tree, directory, document, owner)
        if document and document != written:
            self.layout.files[f"{root}/{real}"] = Blob.of(orjson.dumps(document))

    def _root(self, tree: Tree) -> str:
        return self._roots.setdefault(tree, str(len(self._roots)))

    def _add_document(self, tree: Tree, directory: str, document: Object, owner: Any = None) -> None:
        charts = helm_charts(document)
        for reference in list(references(document)):
            used_by = (tree, directory) if reference.role == "plugin" else owner
            if reference.is_inline and not reference.is_remote:
                if used_by and (changed := self._add_plugins(used_by, reference.text.encode())):
                    reference.replace(changed.decode())
                if "\n" not in reference.text:
                    self._add_local(tree, directory, reference, None)
            elif reference.is_remote:
                self._add_remote(tree, directory, reference, used_by)
            else:
                self._add_local(tree, directory, reference, used_by)
        for chart in charts:
            self._add_chart(tree, directory, chart)
        if charts:
            self.traits |= traits_of(orjson.dumps(document))
            settings = [document[key] for key in keys_for(document, "helmGlobals")]
            for holder in (document, *settings, *(each.entry for each in charts)):
                for key in keys_for(holder, "configHome", "helmHome"):
                    del holder[key]  # it could hold Helm plugins
            for reference in references(document):
                if blob := self.layout.files.get(f"{self._root(tree)}/{joined(directory, reference.text)}"):
                    self.traits |= self._supplies.charts.traits("values", blob)
                    self.values.append(blob)
            inline = (each.entry[key] for each in charts for key in keys_for(each.entry, "valuesInline"))
            self.values += (Blob.of(orjson.dumps(each)) for each in inline)

    def _add_local(self, tree: Tree, directory: str, reference: Reference, used_by: Any) -> None:
        root, path = self._root(tree), _inside(directory, reference.text)
        real = self.layout.add_path(root, tree, path)
        if real not in tree.files:
            if reference.role != "file":
                self.add_directory(tree, real, owner=used_by)
        elif used_by and (changed := self._add_plugins(used_by, tree.read(real))):
            self.layout.files[f"{root}/{real}"] = Blob.of(changed)

    def _add_remote(self, tree: Tree, directory: str, reference: Reference, used_by: Any) -> None:
        here, url = f"{self._root(tree)}/{directory}".rstrip("/"), reference.text
        content = file_in_change(url, self._job.repositories)
        base = remote_base(url) if reference.role != "file" and content is None else None
        failure = None
        if base:
            try:
                other = self._supplies.tree(self._job.repositories, base.url, base.revision)
            except Unknown as problem:
                if not base.may_be_file:
                    raise
                failure = problem
            else:
                # A clone of its own, as kustomize makes: a base may then contain the overlay that names it.
                other = self._supplies.memo.get(("clone", other), lambda: copy.copy(other))
                path = _inside("", base.path)
                self.add_directory(other, path, owner=used_by)
                reference.replace(posixpath.relpath(f"/{self._root(other)}/{path}", f"/{here}"))
                return
        try:
            content = self._supplies.downloads.file(url, self._job.concealer) if content is None else content
        except Unknown as problem:
            raise failure or problem from None
        if failure and not re.search(rb"(?m)^[\s{]{0,20}\"?apiVersion\"?:", content):
            raise failure
        blob = Blob.of((used_by and self._add_plugins(used_by, content)) or content)
        name = f".fetched-{blob.id[:16]}/{posixpath.basename(url) or 'file'}"  # a generator takes the name as its key
        self.layout.files[f"{here}/{name}"] = blob
        reference.replace(name)

    def _add_plugins(self, used_by: tuple[Tree, str], content: bytes) -> bytes | None:
        """Adds what these plugins read. Gives their new configuration, if it has to change."""
        written = plugin_configurations(content)
        configurations = copy.deepcopy(written)
        for each in configurations:
            if text_at(each, "apiVersion") == "builtin":
                self._add_document(*used_by, each)
            else:
                self.plugins.append(text_at(each, "kind"))
        return None if configurations == written else b"\n---\n".join(map(orjson.dumps, configurations))

    def _add_chart(self, tree: Tree, directory: str, chart: HelmChart) -> None:
        self.has_charts = True
        if not self._helm_enabled:
            return
        passed_on = keys_for(chart.entry, "name", "chartName", "releaseName")
        if any(str(chart.entry[key]).startswith("-") for key in passed_on) or keys_for(chart.entry, "extraArgs"):
            raise Unknown(f"the chart `{chart.name[:100]}` would pass flags of its own to Helm")
        if not chart.name:
            raise ArgoError("an entry of `helmCharts` has no name")
        root = self._root(tree)
        real = self.layout.add_path(root, tree, _inside(directory, chart.folder))
        if not real or real in tree.directories:
            found = self._supplies.charts.chart(tree, real, with_dependencies=False)
        elif chart.repository:
            pulled = self._supplies.chart_repositories.chart(chart.repository, chart.name, chart.version)
            found = self._supplies.charts.chart(pulled, "", with_dependencies=False)
        else:
            raise ArgoError(f"the chart {chart.name} is not in `{real}`, and has no `repo`")
        self.traits |= found.traits
        self.layout.add_all(f"{root}/{real}", self._supplies.charts.without_outside_schemas(found.layout))


def _inside(directory: str, reference: str) -> str:
    path = joined(directory, reference)
    if reference.startswith("/") or is_outside(path):
        raise Unknown(f"it refers to `{reference[:200]}`, which is outside the repository")
    return path
