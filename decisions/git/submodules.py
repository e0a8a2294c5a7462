"""Reads a repository with its submodules in place, as the repo server checks it out."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from decisions.base.errors import ArgoError, EvaluationStopped, LimitExceeded, Unknown
from decisions.base.memo import Remembered
from decisions.git.processes import run_git
from decisions.git.signing_in import address_for_git
from decisions.git.tree import MAX_FILES, Repositories, Tree
from inventory.caching import bounded_cache

MAX_SUBMODULES = 200
MODULES_FILE = ".gitmodules"
_GIT_SECONDS = 60


class Submodule(NamedTuple):
    url: str  # as it is written
    is_skipped: bool  # by `update = none`


def declared_submodules(tree: Tree) -> dict[str, Submodule]:
    """Reads `.gitmodules`, by each submodule's path. Raises ArgoError if git cannot."""
    return _parsed(tree.read(MODULES_FILE)) if MODULES_FILE in tree.files else {}


@bounded_cache(64)
def _parsed(content: bytes) -> dict[str, Submodule]:
    arguments = ["config", "--no-includes", "--file", "-", "--list", "-z"]
    done = run_git([], arguments, os.environ, _GIT_SECONDS, content)
    if done.status:
        raise ArgoError(f"git cannot read {MODULES_FILE}: {done.complaint.strip()[:200]}")
    settings = dict(each.partition("\n")[::2] for each in done.output.decode(errors="replace").split("\0"))
    sections = {key.removesuffix(".path"): path for key, path in settings.items() if key.endswith(".path")}
    return {
        path: Submodule(settings.get(f"{section}.url", ""), settings.get(f"{section}.update") == "none")
        for section, path in sections.items()
        if section.startswith("submodule.")
    }


def redeclared_submodules(old: Tree, new: Tree) -> set[str]:
    """Finds those on both sides whose entry in `.gitmodules` differs, as with a new URL."""
    both = old.submodules & new.submodules
    try:
        before, after = (declared_submodules(each) if both else {} for each in (old, new))
    except EvaluationStopped:
        return both if MODULES_FILE in new.differences_from(old) else set()
    return {path for path in both if before.get(path) != after.get(path)}


def submodule_url(written: str, parent: str) -> str:
    """Resolves a URL that starts with `./` or `../` against that of the repository which holds the submodule."""
    if not written.startswith(("./", "../")):
        return written
    base, separator = address_for_git(parent).rstrip("/"), "/"
    while written.startswith(("./", "../")):
        step, _, written = written.partition("/")
        if step == "..":
            base, separator, _ = base.rpartition("/" if "/" in base else ":")
    return f"{base}{separator}{written}".rstrip("/")


def with_submodules(tree: Tree, url: str, repositories: Repositories, moved: Iterable[str] = ()) -> Tree:
    """`url` is the tree's own, and `moved` are the submodules that the planned change touches."""
    return _TreeWithSubmodules(tree, url, repositories, moved) if tree.submodules else tree


class _Holder(NamedTuple):
    """The repository that a file or submodule belongs to."""

    tree: Tree
    url: str
    prefix: str  # its place in the whole tree


class _TreeWithSubmodules(Tree):
    """Gains a submodule's files when a path first leads into it, so that no other is fetched."""

    def __init__(self, tree: Tree, url: str, repositories: Repositories, moved: Iterable[str]) -> None:
        super().__init__({}, self._load, commit=tree.commit)
        self._own, self._repositories, self._moved = tree, repositories, sorted(moved)
        self._holders: dict[str, _Holder] = {}
        self._entered = Remembered()
        self._add(_Holder(tree, url, ""))

    @property
    def own(self) -> Tree:
        return self._own

    @cached_property
    def outside_links(self) -> list[str]:
        """Those in a submodule count only if it moves. Any others were there before, and would take a fetch to find."""
        found = list(self._own.outside_links)
        for submodule in self._moved:
            with suppress(EvaluationStopped):
                self.enter_below(submodule)
            found += (link for link in self.links if link.startswith(f"{submodule}/") and self.is_outside_link(link))
        return sorted(found)

    def _load(self, path: str) -> bytes:
        holder = self._holders[path]
        return holder.tree.load(path.removeprefix(holder.prefix))

    def _add(self, holder: _Holder) -> None:
        """Changes each collection in place, since a shallow copy of this tree shares them."""
        tree, placed = holder.tree, holder.prefix.__add__
        directories, ordered = self.directories, self._sorted_files
        directories.update(map(placed, tree.directories))
        ordered[:] = sorted([*ordered, *map(placed, tree.files)])
        self.files.update((placed(path), size) for path, size in tree.files.items())
        self.blob_ids.update((placed(path), blob) for path, blob in tree.blob_ids.items())
        self.links.update(map(placed, tree.links))
        self.submodules.update(map(placed, tree.submodules))
        self._holders.update(dict.fromkeys(map(placed, (*tree.files, *tree.submodules)), holder))

    def enter(self, submodule: str) -> None:
        try:
            self._entered.get(submodule, lambda: self._fetch(submodule))
        except EvaluationStopped as problem:
            kind = ArgoError if isinstance(problem, ArgoError) else Unknown
            raise kind(f"the submodule `{submodule[:200]}` cannot be read: {problem}") from None

    def _fetch(self, submodule: str) -> None:
        parent, parent_url, prefix = self._holders[submodule]
        path = submodule.removeprefix(prefix)
        declared, commit = declared_submodules(parent).get(path), parent.blob_ids.get(path)
        if MODULES_FILE not in parent.files or (declared and declared.is_skipped):
            return  # git leaves its folder empty
        if not declared or not declared.url:
            raise ArgoError(f"{MODULES_FILE} has no URL for it")
        if not commit:
            raise Unknown("its folder is empty, and only git knows its commit; run `git submodule update --init`")
        url = submodule_url(declared.url, parent_url)
        tree = parent.local_submodule(path, declared.url, commit) or self._repositories.tree(url, commit).own
        if len(self.files) + len(tree.files) > MAX_FILES or len(self.submodules | tree.submodules) > MAX_SUBMODULES:
            raise LimitExceeded(f"there are more than {MAX_FILES:,} files or {MAX_SUBMODULES} submodules")
        self._add(_Holder(tree, url, f"{submodule}/"))
