"""A commit that has landed, as a change to each branch that has it."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from decisions.git.history import COMMIT_ID, CommitRecord, History
from decisions.git.tree import Tree
from decisions.plan.inputs.commit import HEAD, Commit
from decisions.plan.model import Present
from decisions.plan.reach import git_generators
from inventory.argocd.application import sources_by_path
from inventory.argocd.repositories import repository_key
from inventory.formats.documents import InputError
from inventory.kube.objects import APPLICATION_SET, text_at


class Landing(NamedTuple):
    history: History
    commit: CommitRecord
    since: str  # the commit before it; empty for a repository's first

    @classmethod
    def of(cls, history: History, revision: str, since: str = "") -> "Landing | None":
        """Gives None if the repository has no such commit. `since` is by default its first parent."""
        if not (commit := history.find(revision)):
            return None
        if (start := since or commit.parent) and not (before := history.find(start)):
            raise InputError(f"the commit before it, `{start[:64]}`, is not in the repository; fetch its history")
        return cls(history, commit, before.id if start and before else "")

    def is_in(self, revision: str) -> bool | None:
        """Whether a revision that Argo CD reports is this commit or a later one. None if git cannot say."""
        if revision == self.commit.id:
            return True
        return self.history.has(revision, self.commit.id) if COMMIT_ID.fullmatch(revision) else False

    def on(self, branch: str, until: str = "") -> Commit:
        """`until` is a later commit, to take in place of this one."""
        history = self.history
        before = history.tree_at(self.since) if self.since else Tree({}, lambda path: b"")
        after, is_default = history.tree_at(until or self.commit.id), branch == history.default_branch
        return Commit(history.urls, branch, is_default, before, after, other_revision=partial(_tree_at, history))

    def branches(self, presents: Iterable[Present]) -> list[str]:
        """Those that have the commit, among the default branch and the branches that apps and generators follow."""
        keys, followed = set(map(repository_key, self.history.urls)), {self.history.default_branch}
        for present in presents:
            apps, appsets = present.live.get(present.live.summaries), present.snapshot.of(APPLICATION_SET)
            sources = (each for app in apps.values() for each in sources_by_path(app["spec"]).values())
            named = {(text_at(each, "repoURL"), text_at(each, "targetRevision")) for each in sources}
            generators = (each for appset in appsets.values() for each in git_generators(appset))
            named |= {(text_at(each, "repoURL"), text_at(each, "revision")) for each in generators}
            followed |= {name for url, name in named if name not in HEAD and repository_key(url) in keys}
        names = sorted({each.removeprefix("refs/heads/") for each in followed})
        return [each for each in names if self.is_in(self.history.tip(each))]


def _tree_at(history: History, revision: str) -> Tree | None:
    name = history.default_branch if revision in HEAD else revision.removeprefix("refs/heads/")
    found = history.find(history.tip(name) or revision)
    return history.tree_at(found.id) if found else None
