"""Finds the files that a Helm source names: in its own repository, in another source's, or at a URL."""

import re

from decisions.base.errors import ArgoError
from decisions.git.patterns import matching_files
from decisions.git.tree import Tree
from decisions.render.builds import LocatedSource, Supplies
from decisions.render.layout import Blob, is_outside, joined, located
from decisions.render.links import refuse_outside_links
from decisions.render.raw_files import file_in_change
from decisions.render.sources import lender
from inventory.kube.objects import text_at

GLOB_SIGN = re.compile(r"[*?\[]")
_SCHEME = re.compile(r"([a-zA-Z][\w+.-]*):")


class ValueFiles:
    def __init__(self, source: LocatedSource, supplies: Supplies) -> None:
        self._source, self._supplies = source, supplies

    def file(self, written: str) -> Blob:
        return self._read(*self._find(written))

    def value_files(self, references: list[str], ignore_missing: bool) -> list[Blob]:
        """Reads them in order, each once. A file that is named takes that place, not the one in a glob's matches."""
        places = [self._find(each) for each in references]
        named = set(places)
        found: dict[tuple[Tree | None, str], Blob] = {}
        for tree, path in places:
            paths = [path] if tree is None or located(tree, path) in tree.files else []
            if tree and GLOB_SIGN.search(path):
                matches = self._matches(tree, path)
                paths = [each for each in matches if (tree, each) not in named]
            else:
                matches = paths
            if not matches and not ignore_missing:
                raise ArgoError(f"the value file `{path}` does not exist")
            for each in paths:
                found.setdefault((tree, each), self._read(tree, each))
        return list(found.values())

    def _matches(self, tree: Tree, pattern: str) -> list[str]:
        def match() -> list[str]:
            paths = matching_files(tree, [{"path": pattern}], new_globbing=True)
            if "**" not in pattern:
                return sorted(paths, key=lambda path: path.split("/"))
            return sorted(paths, key=lambda path: (path.split("/")[:-1], path))  # a folder's files before its folders

        return self._supplies.memo.get(("glob", tree, pattern), match)

    def _find(self, written: str) -> tuple[Tree | None, str]:
        """Gives the tree and the path in it, or no tree and a URL."""
        source, tree = self._source, self._source.tree
        if lent := lender(written, source.job.application):
            other, written = lent
            if other.get("chart"):
                raise ArgoError("a source with `chart` cannot have `ref`")
            url, revision = text_at(other, "repoURL"), text_at(other, "targetRevision")
            tree = self._supplies.tree(source.job.repositories, url, revision)
            refuse_outside_links(tree, source.job)
        elif written.startswith("$") and not re.match(r"\$\{?ARGOCD_", written):
            raise ArgoError(f"no source has the `ref` that `{written[:200]}` names")
        reference = source.environment.expand(written)
        if scheme := _SCHEME.match(reference):
            allowed = source.job.argo.settings.get("helm.valuesFileSchemes", "https,http")
            if scheme[1] not in map(str.strip, allowed.split(",")):
                raise ArgoError(f"a value file cannot have the scheme `{scheme[1]}`")
            return None, reference
        path = joined("" if reference.startswith("/") else source.path, reference)
        if is_outside(path):
            raise ArgoError(f"`{reference[:200]}` is outside the repository")
        return tree, path

    def _read(self, tree: Tree | None, path: str) -> Blob:
        if tree is None:
            job = self._source.job
            content = file_in_change(path, job.repositories)
            return Blob.of(self._supplies.downloads.file(path, job.concealer) if content is None else content)
        if (real := located(tree, path)) not in tree.files:
            raise ArgoError(f"the file `{path}` does not exist")
        return Blob.at(tree, real)
