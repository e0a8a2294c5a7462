"""Finds the places in a repository that declare Applications or ApplicationSets, and may be applied by hand."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from decisions.base.errors import EvaluationStopped
from decisions.git.tree import Tree
from decisions.plan.inputs.commit import Commit
from inventory.formats.documents import InputError
from inventory.formats.yaml_reader import load_yaml_documents
from inventory.kube.objects import APPLICATION, APPLICATION_SET, Object, dig, group_kind

THIS_REPOSITORY = "argoview://repository"  # how a root's made-up Application names it
APPS_CHART = "argocd-apps"  # Argo CD's own chart for declaring Applications in values

_DECLARES_APPS = re.compile(rb"""\bkind["']?\s*:\s*["']?Application(Set)?\b""")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")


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


def _ancestors(path: str) -> Iterator[str]:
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
            (each for each in reversed(list(_ancestors(path))) if posixpath.join(each, "Chart.yaml") in paths), None
        )
        if chart is not None:
            charts[chart].add(path)
        elif _is_whole_manifest(commit.after if path in commit.after.files else commit.before, path):
            plain[posixpath.dirname(path)].add(path)
    roots += (Root(folder, {"helm": {"releaseName": "root"}}, frozenset(files)) for folder, files in charts.items())
    for folder, held in plain.items():
        names = ",".join(re.sub(r"[*?\[\]{},\\]", r"\\\g<0>", posixpath.basename(each)) for each in sorted(held))
        roots.append(
            Root(folder, {"directory": {"include": f"{{{names}}}" if len(held) > 1 else names}}, frozenset(held))
        )
    return sorted(roots, key=lambda root: (root.folder.count("/"), root.folder))
