"""`--repo URL=DIR`: a folder that stands for a repository, as it is, whatever the revision."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from decisions.base.errors import EvaluationStopped, LimitExceeded, Unknown
from decisions.base.memo import memoized
from decisions.git.checkouts import Checkout
from decisions.git.processes import run_git
from decisions.git.submodules import declared_submodules, with_submodules
from decisions.git.tree import MAX_FILES, NoRepositories, Repositories, Tree
from inventory.argocd.repositories import repository_key

_GIT_SECONDS = 60


class Folders:
    def __init__(self, folders: Mapping[str, Path], fallback: Repositories | None = None) -> None:
        self._folders = {repository_key(url): folder for url, folder in folders.items()}
        self._fallback = fallback or NoRepositories()

    def tree(self, url: str, revision: str) -> Tree:
        folder = self._folders.get(repository_key(url))
        return self._fallback.tree(url, revision) if folder is None else self._with_submodules(folder, url)

    @memoized
    def _with_submodules(self, folder: Path, url: str) -> Tree:
        return with_submodules(self._read(folder), url, self)

    @memoized
    def _read(self, folder: Path) -> Tree:
        return read_folder(folder)


def read_folder(root: Path) -> Tree:
    def load(path: str) -> bytes:
        try:
            return os.fsencode((root / path).readlink()) if path in tree.links else (root / path).read_bytes()
        except OSError as error:
            raise Unknown(f"it cannot be read: {error.strerror}") from None

    tree = Tree({}, load)
    pending = [""]
    while pending:
        directory = pending.pop()
        try:
            with os.scandir(root / directory) as listing:
                entries = [entry for entry in listing if entry.name != ".git"]
            if directory and not entries:
                tree.empty_directories.add(directory.rstrip("/"))
            for entry in entries:
                path = directory + entry.name
                if entry.is_dir(follow_symlinks=False):
                    pending.append(path + "/")
                elif entry.is_symlink() or entry.is_file():
                    tree.files[path] = entry.stat(follow_symlinks=False).st_size
                    if entry.is_symlink():
                        tree.links.add(path)
        except OSError as error:
            raise Unknown(f"the folder {root / directory} cannot be read: {error.strerror}") from None
        if len(tree.files) > MAX_FILES:
            raise LimitExceeded(f"the folder {root} has more than the limit of {MAX_FILES:,} files")
    for link in _ignored_links(root, tree):
        tree.links.remove(link)
        del tree.files[link]
    _mark_submodules(root, tree)
    return tree


def _mark_submodules(root: Path, tree: Tree) -> None:
    """One that is not initialised is an empty folder, which must not read as having no files."""
    with suppress(EvaluationStopped):
        tree.submodules = tree.empty_directories & declared_submodules(tree).keys()
        if tree.submodules and (root / ".git").exists():
            commits = Checkout(root).working_tree.blob_ids
            tree.blob_ids |= {path: commits[path] for path in tree.submodules & commits.keys()}


def _ignored_links(root: Path, tree: Tree) -> list[str]:
    """Argo CD never sees these, and the absolute ones of a virtual environment would fail every source."""
    if not tree.links or not (root / ".git").exists():
        return []
    options, given = ["-C", str(root), "-c", "core.fsmonitor=false"], b"\0".join(map(os.fsencode, tree.links))
    try:
        done = run_git(options, ["check-ignore", "-z", "--stdin"], os.environ, _GIT_SECONDS, given)
    except Unknown:
        return []
    return [path for path in os.fsdecode(done.output).split("\0") if path in tree.links]
