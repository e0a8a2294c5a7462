"""Finds the places in a repository that declare Applications or ApplicationSets, and may be applied by hand."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from decisions.base.errors import EvaluationStopped
from decisions.git.tree import Tree
from decisions.plan.inputs.commit import Commit
from decisions.render.layout import joined
from inventory.formats.documents import InputError
from inventory.formats.yaml_reader import load_yaml_documents
from inventory.kube.objects import APPLICATION, APPLICATION_SET, Object, dig, group_kind

THIS_REPOSITORY = "argoview://repository"  # how a root's made-up Application names it
APPS_CHART = "argocd-apps"  # Argo CD's own chart for declaring Applications in values

_DECLARES_APPS = re.compile(rb"""\bkind["']?\s*:\s*["']?Application(Set)?\b""")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_RELEASE = {"releaseName": "root"}


class Root(NamedTuple):
    folder: str
    options: Object  # of the source that applies it
    files: frozenset[str]  # those that declare Applications

    def application(self, branch: str, namespace: str) -> Object:
        """Makes up the Application that applies it, and that prunes what leaves it."""
        return {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": APPLICATION.kind,
            "metadata": {"name": f"{self.folder}/" if self.folder else "./", "namespace": namespace},
            "spec": {
                "project": "",
                "source": {
                    "repoURL": THIS_REPOSITORY,
                    "targetRevision": branch,
                    "path": self.folder or ".",
                    **self.options,
                },
                "destination": {"name": "in-cluster", "namespace": namespace},
                "syncPolicy": {"automated": {"prune": True, "allowEmpty": True}},
            },
        }


def _declares_apps(tree: Tree, path: str) -> bool:
    if not path.endswith((".yaml", ".yml", ".json", ".tpl")) or path.startswith("."):
        return False
    with suppress(EvaluationStopped):
        content = tree.read(path)
        if posixpath.basename(path) == "Chart.yaml":
            return APPS_CHART.encode() in content
        return b"argoproj.io/" in content and _DECLARES_APPS.search(content) is not None
    return False


def files_declaring_apps(commit: Commit) -> frozenset[str]:
    in_old = (path for path in commit.changed & commit.before.files.keys() if _declares_apps(commit.before, path))
    return frozenset({*in_old, *(path for path in commit.after.files if _declares_apps(commit.after, path))})


def _is_whole_manifest(tree: Tree, path: str) -> bool:
    """A patch or a template also names the kind, but cannot be applied."""
    try:
        objects = [each for each in load_yaml_documents(tree.read(path)) if isinstance(each, dict)]
    except (InputError, EvaluationStopped):
        return False
    needs = {APPLICATION: "destination", APPLICATION_SET: "template"}
    return any(group_kind(each) in needs and dig(each, "spec", needs[group_kind(each)]) for each in objects)


def ancestors(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path


def find_roots(
    commit: Commit, declaring: frozenset[str], reads: Callable[[Root, frozenset[str]], list[str]]
) -> list[Root]:
    """Lists each chart, outermost kustomization and plain folder that declares apps.

    `reads` picks the paths that a root reads, out of some.
    """
    paths = commit.before.files.keys() | commit.after.files.keys()
    kustomizations = frozenset(path for path in paths if posixpath.basename(path) in _KUSTOMIZATIONS)
    overlays = {}
    for file in sorted(kustomizations):
        root = Root(posixpath.dirname(file), {}, frozenset())
        if files := reads(root, declaring):
            overlays[file] = root._replace(files=frozenset(files))
    bases = {base for file, root in overlays.items() for base in reads(root, kustomizations) if base != file}
    roots = [root for file, root in overlays.items() if file not in bases]
    charts, plain = defaultdict(set), defaultdict(set)
    for path in sorted(declaring - {file for root in overlays.values() for file in root.files}):
        chart = next(
            (each for each in reversed(list(ancestors(path))) if posixpath.join(each, "Chart.yaml") in paths), None
        )
        if chart is not None:
            charts[chart].add(path)
        elif _is_whole_manifest(commit.after if path in commit.after.files else commit.before, path):
            plain[posixpath.dirname(path)].add(path)
    roots += (Root(folder, {"helm": _RELEASE}, frozenset(files)) for folder, files in charts.items())
    roots += (_of_files(folder, held) for folder, held in plain.items())
    return sorted(roots, key=lambda root: (root.folder.count("/"), root.folder))


def _of_files(folder: str, files: set[str]) -> Root:
    names = ",".join(re.sub(r"[*?\[\]{},\\]", r"\\\g<0>", posixpath.basename(each)) for each in sorted(files))
    return Root(folder, {"directory": {"include": f"{{{names}}}" if len(files) > 1 else names}}, frozenset(files))


def named_roots(commit: Commit, paths: Sequence[str], value_files: Sequence[str]) -> list[Root]:
    """Reads `--root` and `--root-values`. A values file goes to the chart that holds it, or else to each."""
    if not paths and not value_files:
        return []
    old, new = commit.before, commit.after
    files, folders = old.files.keys() | new.files.keys(), {"", *old.directories, *new.directories}
    places, values = (list(dict.fromkeys(joined("", each) for each in given)) for given in (paths, value_files))
    for option, given, known in (("--root", places, files | folders), ("--root-values", values, files)):
        if missing := [each for each in given if each not in known]:
            raise InputError(f"the repository has no `{missing[0]}`; give the path from its root", source=option)
    charts = [each for each in places if posixpath.join(each, "Chart.yaml") in files]
    if values and not charts:
        raise InputError("it needs a --root that is a chart's folder", source="--root-values")
    roots, plain = [], defaultdict(set)
    for place in places:
        if place in charts:
            own = [each for each in values if place in ancestors(each) or set(charts).isdisjoint(ancestors(each))]
            helm: Object = {**_RELEASE, "valueFiles": [f"/{each}" for each in own]}
            if any(each not in old.files for each in own):  # the commit brings it
                helm["ignoreMissingValueFiles"] = True
            roots.append(Root(place, {"helm": helm}, frozenset()))
        elif place in folders:
            roots.append(Root(place, {}, frozenset()))
        else:
            plain[posixpath.dirname(place)].add(place)
    return [*roots, *(_of_files(folder, held) for folder, held in plain.items())]
