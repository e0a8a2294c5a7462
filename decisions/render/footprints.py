"""Works out which files an Application reads, without rendering it. It may name too many, never too few."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from decisions.base.errors import EvaluationStopped
from decisions.base.memo import memoized
from decisions.git.tree import Repositories, Tree
from decisions.languages.templates.go.encoding import read_first_document
from decisions.render.charts import dependencies_of, local_path
from decisions.render.directory import SUFFIXES
from decisions.render.jsonnet import imported_paths, search_path
from decisions.render.kustomizations import helm_charts, plugin_configurations, references, remote_base
from decisions.render.layout import inside, joined
from decisions.render.raw_files import raw_file
from decisions.render.reads import FilesRead
from decisions.render.sources import (
    KUSTOMIZATION_NAMES,
    BuildEnvironment,
    instance_name,
    kustomization_in,
    lender,
    only_lends_files,
    override_files,
    tool_of,
    with_overrides,
)
from decisions.render.value_files import GLOB_SIGN
from inventory.argocd.application import sources_of
from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import Object, list_at, map_at, text_at

# The files whose coming or going decides which tool renders a directory.
_TOOL_MARKERS = ("Chart.yaml", *KUSTOMIZATION_NAMES)
GENERATE_PATHS = "argocd.argoproj.io/manifest-generate-paths"

_Revision = tuple[str, str]  # a repository's URL, and a revision of it
_Paths = dict[_Revision, set[str]]


@dataclass
class _Step:
    """What one kustomization names by itself."""

    paths: set[str] = field(default_factory=set)
    bases: list[tuple[_Revision | None, str]] = field(default_factory=list)  # None: in the same tree
    urls: list[str] = field(default_factory=list)  # each may be a raw file of a repository


def _before_wildcard(path: str) -> str:
    found = GLOB_SIGN.search(path)
    return posixpath.dirname(path[: found.start()].partition("{")[0]) if found else path


class _TreeFootprints:
    """The answers for one tree, each worked out once."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def follow(self, path: str, paths: set[str]) -> str:
        """Adds the links and submodules on the way to a path, and gives where it leads."""
        if not self.tree.links and not self.tree.submodules:
            return path
        passed: list[str] = []
        with suppress(EvaluationStopped):
            path = self.tree.resolve(path, passed)
        paths.update(passed)
        return path

    def whole(self, path: str) -> set[str]:
        """Gives a file or directory, and all that the links in it lead to."""
        return self._with_linked(path) if self.tree.links or self.tree.submodules else {path}

    @memoized
    def _with_linked(self, path: str) -> set[str]:
        paths: set[str] = set()
        pending, seen = [path], set()
        while pending:
            if (real := self.follow(pending.pop(), paths)) not in seen:
                seen.add(real)
                with suppress(EvaluationStopped):
                    self.tree.enter_below(real)
                pending += self.tree.links.intersection(self.tree.below(real))
        return paths | seen

    @memoized
    def chart(self, directory: str) -> set[str]:
        paths = set(self.whole(directory))
        with suppress(EvaluationStopped):
            for dependency in dependencies_of(self.tree, directory):
                if (path := local_path(dependency, directory)) is not None:
                    paths |= self.whole(path)
        return paths

    @memoized
    def plain(self, directory: str, is_deep: bool, libraries: tuple[str, ...]) -> set[str]:
        if is_deep:
            paths = set(self.whole(directory))
            files = self.tree.below(directory)
        else:
            files = [path for path in self.tree.below(directory) if path.rpartition("/")[0] == directory]
            paths = {inside(directory, f"*{suffix}") for suffix in SUFFIXES}
        scripts = [path for path in files if path.endswith(".jsonnet")]
        linked = [path for path in files if path in self.tree.links and path.endswith(SUFFIXES)]
        for path in (*linked, *imported_paths(self.tree, scripts, libraries)):
            paths |= self.whole(path)
        return paths

    @memoized
    def kustomization(self, path: str) -> _Step:
        step = _Step()
        directory = self.follow(path, step.paths)
        step.paths.update(joined(directory, name) for name in KUSTOMIZATION_NAMES)
        try:
            if file := kustomization_in(self.tree, directory):
                step.paths |= self.whole(file)
                self.add_document(step, directory, read_first_document(self.tree.read(file)))
            elif directory:
                step.paths.add(directory)
        except (EvaluationStopped, RecursionError):
            step.paths.add(directory)
        return step

    def add_document(self, step: _Step, directory: str, document: Any) -> None:
        for reference in references(document):
            if reference.is_remote:
                step.urls.append(reference.text)
                if reference.role != "file" and (base := remote_base(reference.text)):
                    step.bases.append(((base.url, base.revision), joined("", base.path)))
            elif reference.is_inline:
                if reference.role == "plugin":
                    self._add_plugins(step, directory, reference.text)
            else:
                real = self.follow(joined(directory, reference.text), step.paths)
                if real in self.tree.files or reference.role == "file":
                    step.paths.add(real)
                else:
                    step.bases.append((None, real))
                if reference.role == "plugin":
                    for file in self._plugin_files(real, set()):
                        self._add_plugins(step, directory, self.tree.read(file))
        for chart in helm_charts(document):
            step.paths |= self.whole(joined(directory, chart.folder))

    def _plugin_files(self, path: str, seen: set[str]) -> Iterable[str]:
        if path in self.tree.files:
            yield path
        elif path not in seen and (file := kustomization_in(self.tree, path)):
            seen.add(path)
            for each in references(read_first_document(self.tree.read(file))):
                if each.role == "resource":
                    yield from self._plugin_files(self.follow(joined(path, each.text), set()), seen)

    def _add_plugins(self, step: _Step, directory: str, content: str | bytes) -> None:
        for configuration in plugin_configurations(content):
            self.add_document(step, directory, configuration)
            if configuration.get("apiVersion") != "builtin":
                step.paths.add(directory)


class Footprints:
    def reads(self, application: Object, repositories: Repositories, argo: ArgoSettings) -> list[FilesRead]:
        found: _Paths = defaultdict(set)
        values: _Paths = defaultdict(set)
        for source in sources_of(application):
            if not only_lends_files(source):
                self._add_source(found, values, application, source, repositories, argo)
        return [FilesRead(*at, frozenset(paths), frozenset(values.get(at, ()))) for at, paths in found.items()]

    @memoized
    def _of(self, repositories: Repositories, at: _Revision) -> _TreeFootprints | None:
        try:
            return self._of_tree(repositories.tree(*at))
        except EvaluationStopped:
            return None

    @memoized
    def _of_tree(self, tree: Tree) -> _TreeFootprints:
        return _TreeFootprints(tree)

    def _add_source(
        self,
        found: _Paths,
        values: _Paths,
        application: Object,
        source: Object,
        repositories: Repositories,
        argo: ArgoSettings,
    ) -> None:
        at, directory = _revision_of(source), (named := joined("", text_at(source, "path")))
        is_git = not source.get("chart") and not at[0].startswith("oci://")
        paths = found[at] if is_git else set()
        known = self._of(repositories, at) if is_git else None
        tool: str | None = None
        if known:
            directory, name = known.follow(directory, paths), instance_name(application, argo)
            paths.update(inside(directory, marker) for marker in _TOOL_MARKERS)
            for file in override_files(directory, name):
                paths |= known.whole(file) if file in known.tree.links else {file}
            with suppress(EvaluationStopped):
                source = with_overrides(source, known.tree, directory, name)
                tool = tool_of(source, known.tree, named, argo)
        if tool in (None, "plugin"):
            paths |= known.whole(directory) if known else {directory}
            paths.update(search_path(directory, map_at(source, "directory", "jsonnet")))
            for each in text_at(application, "metadata", "annotations", GENERATE_PATHS).split(";"):
                if each := each.strip():
                    paths.add(_before_wildcard(joined("" if each.startswith("/") else directory, each)))
        if known and tool == "plugin":
            tool = tool_of({}, known.tree, named, argo)  # most plugins wrap the tool that the folder is for
        if known and tool == "helm":
            paths |= known.chart(directory)
        elif known and tool == "directory":
            options = map_at(source, "directory")
            is_deep = bool(options.get("recurse") or options.get("disableExtensionFilter"))
            paths |= known.plain(directory, is_deep, search_path(directory, map_at(options, "jsonnet")))
        elif known and tool == "kustomize":
            self._add_bases(found, repositories, at, directory)
        if options := map_at(source, "kustomize"):
            self._add_options(found, repositories, at, directory, options)
        if options := map_at(source, "helm"):
            environment = BuildEnvironment(application, source, argo, "*")
            parameters = (text_at(each, "path") for each in list_at(options, "fileParameters"))
            for written in map(str, (*list_at(options, "valueFiles"), *parameters)):
                lent = lender(written, application)
                where, reference = (_revision_of(lent[0]), lent[1]) if lent else (at, written)
                if "://" in reference:
                    # A URL with the app's own commit in it moves with its branch.
                    url = BuildEnvironment(application, source, argo, at[1] or "HEAD").expand(reference)
                    _add_raw_files(found, repositories, [url])
                    _add_raw_files(values, repositories, [url])
                elif lent or is_git:
                    reference = environment.expand(reference)
                    pattern = joined("" if reference.startswith("/") else named, reference)
                    values[where].add(pattern)
                    path = _before_wildcard(pattern)
                    holder = self._of(repositories, where) if lent else known
                    found[where].update(holder.whole(path) if holder else (path,))

    def _add_options(
        self, found: _Paths, repositories: Repositories, at: _Revision, directory: str, options: Object
    ) -> None:
        if options.get("components") or options.get("patches"):
            step = _Step()
            known = self._of(repositories, at) or _TreeFootprints(Tree({}, lambda path: b""))
            known.add_document(step, directory, {key: options.get(key) for key in ("components", "patches")})
            found[at] |= step.paths
            _add_raw_files(found, repositories, step.urls)
            for where, path in step.bases:
                self._add_bases(found, repositories, where or at, path)

    def _add_bases(self, found: _Paths, repositories: Repositories, at: _Revision, directory: str) -> None:
        for where, paths in self._with_bases(repositories, at, directory).items():
            found[where] |= paths

    @memoized
    def _with_bases(self, repositories: Repositories, at: _Revision, directory: str) -> _Paths:
        """Gives what a kustomization reads, itself or through its bases at any depth."""
        found: _Paths = defaultdict(set)
        pending, seen = [(at, directory)], {(at, directory)}
        while pending:
            where, path = pending.pop()
            known = self._of(repositories, where)
            step = known.kustomization(path) if known else _Step({path})
            found[where] |= step.paths
            _add_raw_files(found, repositories, step.urls)
            new = {(other or where, base) for other, base in step.bases} - seen
            seen |= new
            pending += new
        return found


def _add_raw_files(found: _Paths, repositories: Repositories, urls: Iterable[str]) -> None:
    for url in urls:
        if file := raw_file(url, repositories):
            found[file.repository, file.revision].add(file.path)


def _revision_of(source: Object) -> _Revision:
    return text_at(source, "repoURL"), text_at(source, "targetRevision")
