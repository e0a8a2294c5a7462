"""A change to one repository: its files before and after, and the names by which Applications follow it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from decisions.base.errors import EvaluationStopped
from decisions.base.memo import memoized
from decisions.git.submodules import redeclared_submodules, with_submodules
from decisions.git.tree import Repositories, Tree
from decisions.plan.accept_file import Acceptance, added_lines
from decisions.plan.inputs.repository_settings import RepositorySettings
from decisions.render.layout import joined
from inventory.argocd.application import hydrated_source_of, sources_of
from inventory.argocd.repositories import repository_key
from inventory.caching import bounded_cache
from inventory.kube.objects import Object, text_at

HEAD = ("", "HEAD")  # the revisions that follow the default branch
_key_of = bounded_cache(4096)(repository_key)  # thousands of Applications spell a few URLs


@dataclass(frozen=True, eq=False)
class Commit:
    urls: tuple[str, ...]
    branch: str  # where the change lands
    is_default_branch: bool
    before: Tree
    after: Tree
    is_default_guessed: bool = False  # nothing says which branch is the default, so `is_default_branch` may be wrong
    # Gives the repository at another revision, such as a tag; None if it is not at hand.
    other_revision: Callable[[str], Tree | None] = field(default=lambda revision: None)

    @cached_property
    def settings(self) -> RepositorySettings:
        """Those of the base, so that a change cannot excuse itself. Raises InputError if they are malformed."""
        return RepositorySettings.read(self.before, "of the base")

    @cached_property
    def accepted(self) -> list[Acceptance]:
        return added_lines(self.before, self.after)

    def check_settings(self) -> None:
        """Also refuses a change that breaks them, since every later plan would fail."""
        _ = self.accepted, self.settings, RepositorySettings.read(self.after, "after the change")

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(map(repository_key, self.urls))

    def is_repository(self, url: str) -> bool:
        return _key_of(url) in self.keys

    def is_branch(self, revision: str) -> bool:
        if revision in HEAD:
            return self.is_default_branch
        return revision.removeprefix("refs/heads/") == self.branch

    def is_followed_by(self, url: str, revision: str) -> bool:
        return self.is_branch(revision) and self.is_repository(url)

    def as_rendered(self, application: Object) -> Object:
        """A hydrator's app is rendered from its dry source, unless the commit is to the branch that it syncs."""
        spec = application["spec"]
        synced = hydrated_source_of(application) if spec.get("sourceHydrator") else None
        if not synced or not self.is_followed_by(synced["repoURL"], synced["targetRevision"]):
            return application
        dry, folder = sources_of(application)[0], f"{joined('', synced['path'])}/".lstrip("/")
        is_on_both = self.is_followed_by(text_at(dry, "repoURL"), text_at(dry, "targetRevision"))
        if is_on_both and not any(path.startswith(folder) for path in self.changed):
            return application
        return {**application, "spec": {**spec, "sourceHydrator": None, "source": synced}}

    @cached_property
    def changed(self) -> frozenset[str]:
        """The paths that are added, removed or edited, and the links that lead to one. A submodule is one path."""
        new = self.after
        found = new.differences_from(self.before) | redeclared_submodules(self.before, new)
        for link in new.links - found:
            passed: list[str] = []
            with suppress(EvaluationStopped):
                passed.append(new.resolve(link, passed))
            if not found.isdisjoint(passed):
                found.add(link)
        return frozenset(found)

    @cached_property
    def changed_submodules(self) -> frozenset[str]:
        return self.changed & (self.before.submodules | self.after.submodules)


@dataclass(frozen=True, eq=False)
class RepositoriesAt:
    """All repositories, with one side of a commit in place of its branch."""

    commit: Commit
    side: Tree
    others: Repositories
    of_submodules: Repositories  # where the changed repository's own are fetched, also if `others` fetch nothing

    def tree(self, url: str, revision: str) -> Tree:
        if self.commit.is_followed_by(url, revision):
            return self.whole_side(url)
        found = self.commit.other_revision(revision) if self.commit.is_repository(url) else None
        return self._with_submodules(found, _key_of(url)) if found else self.others.tree(url, revision)

    def whole_side(self, url: str) -> Tree:
        return self._with_submodules(self.side, _key_of(url))

    def changed_tree(self, url: str, revision: str) -> Tree | None:
        return self.side if self.commit.is_followed_by(url, revision) else None

    @memoized
    def _with_submodules(self, tree: Tree, key: str) -> Tree:
        # Relative URLs start from our own spelling: Argo CD may use SSH where this machine has only a token.
        url = next(each for each in self.commit.urls if _key_of(each) == key)
        return with_submodules(
            tree, url, self.of_submodules, self.commit.changed_submodules if tree is self.side else ()
        )
