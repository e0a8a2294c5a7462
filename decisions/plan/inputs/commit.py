"""A change to one repository: its files before and after, and the names by which Applications follow it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from decisions.base.errors import EvaluationStopped
from decisions.git.tree import Repositories, Tree
from inventory.argocd.repositories import repository_key
from inventory.caching import bounded_cache

_key_of = bounded_cache(4096)(repository_key)  # thousands of Applications spell a few URLs


@dataclass(frozen=True, eq=False)
class Commit:
    urls: tuple[str, ...]
    branch: str  # where the change lands
    is_default_branch: bool
    before: Tree
    after: Tree
    # The branch has moved on since `before`, so the live state may hold what neither tree has.
    is_behind: bool = False
    # Gives the repository at another revision, such as a tag; None if it is not at hand.
    other_revision: Callable[[str], Tree | None] = field(default=lambda revision: None)

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(map(repository_key, self.urls))

    def is_repository(self, url: str) -> bool:
        return _key_of(url) in self.keys

    def is_branch(self, revision: str) -> bool:
        if revision in ("", "HEAD"):
            return self.is_default_branch
        return revision.removeprefix("refs/heads/") == self.branch

    def is_followed_by(self, url: str, revision: str) -> bool:
        return self.is_branch(revision) and self.is_repository(url)

    @cached_property
    def changed(self) -> frozenset[str]:
        """The paths that are added, removed or edited, and the links that lead to one."""
        old, new = self.before, self.after
        found = {*(old.files.keys() ^ new.files.keys()), *(old.links ^ new.links), *(old.submodules ^ new.submodules)}
        found |= {path for path in old.files.keys() & new.files.keys() if old.blob_id(path) != new.blob_id(path)}
        found |= {path for path in old.submodules & new.submodules if old.blob_ids.get(path) != new.blob_ids.get(path)}
        for link in new.links - found:
            with suppress(EvaluationStopped):
                if new.resolve(link) in found:
                    found.add(link)
        return frozenset(found)


@dataclass(frozen=True, eq=False)
class RepositoriesAt:
    """All repositories, with one side of a commit in place of its branch."""

    commit: Commit
    side: Tree
    others: Repositories

    def tree(self, url: str, revision: str) -> Tree:
        if self.commit.is_followed_by(url, revision):
            return self.side
        found = self.commit.other_revision(revision) if self.commit.is_repository(url) else None
        return found or self.others.tree(url, revision)
