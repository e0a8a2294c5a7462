"""Which commits a branch has, asked of a working copy or of a listed repository."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from decisions.base.errors import Unknown
from decisions.base.memo import memoized
from decisions.git.checkouts import Checkout
from decisions.git.remotes import Remotes
from decisions.git.tree import Tree

COMMIT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


class CommitRecord(NamedTuple):
    id: str
    parent: str  # the first; empty if it has none
    at: datetime

    @classmethod
    def read(cls, commit_id: str, raw: bytes) -> "CommitRecord":
        """Reads what `git cat-file commit` gives, which names the parent even in a shallow clone."""
        head = raw.partition(b"\n\n")[0].decode(errors="replace")
        parent, time = (
            re.search(each, head, re.MULTILINE) for each in (r"^parent (\w+)", r"^committer .* (\d{1,11}) \S+$")
        )
        return cls(commit_id, parent[1] if parent else "", datetime.fromtimestamp(int(time[1]) if time else 0, UTC))


class History(Protocol):
    @property
    def urls(self) -> tuple[str, ...]: ...

    @property
    def default_branch(self) -> str: ...

    def find(self, revision: str) -> CommitRecord | None: ...

    def tree_at(self, commit: str) -> Tree: ...

    def tip(self, branch: str) -> str:
        """Empty if there is no such branch."""

    def has(self, revision: str, commit: str) -> bool | None:
        """Whether one commit is the other, or comes after it. None if it cannot be fetched."""


class CheckoutHistory:
    def __init__(self, checkout: Checkout, urls: tuple[str, ...], default_branch: str, may_fetch: bool) -> None:
        self._checkout, self.urls, self.default_branch, self._may_fetch = checkout, urls, default_branch, may_fetch

    def find(self, revision: str) -> CommitRecord | None:
        if self._may_fetch and COMMIT_ID.fullmatch(revision):
            self._checkout.fetch_if_missing(revision)
        found = self._checkout.commit_of(revision)
        return CommitRecord.read(found, self._checkout.commit_object(found)) if found else None

    def tree_at(self, commit: str) -> Tree:
        return self._checkout.tree_at(commit)

    def tip(self, branch: str) -> str:
        ref = self._checkout.branch_ref(branch)
        return ref and self._checkout.commit_of(ref)

    @memoized
    def has(self, revision: str, commit: str) -> bool | None:
        return self._checkout.merge_base(revision, commit) == commit if self.find(revision) else None


class RemoteHistory:
    def __init__(self, remotes: Remotes, url: str) -> None:
        self._remotes, self._url, self.urls = remotes, url, (url,)

    @property
    @memoized
    def default_branch(self) -> str:
        return self._remotes.default_branch(self._url)

    def find(self, revision: str) -> CommitRecord | None:
        """Raises Unknown if the repository cannot be read."""
        self.tip(self.default_branch)
        with suppress(Unknown):
            found = self._remotes.tree(self._url, revision).commit
            return CommitRecord.read(found, self._remotes.commit_object(self._url, found))
        return None

    def tree_at(self, commit: str) -> Tree:
        return self._remotes.tree(self._url, commit).own

    def tip(self, branch: str) -> str:
        return self._remotes.branches(self._url).get(branch, "")

    @memoized
    def has(self, revision: str, commit: str) -> bool | None:
        return self._remotes.merge_base(self._url, revision, commit) == commit if self.find(revision) else None
