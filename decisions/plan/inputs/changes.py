"""Makes a `Change` from a commit, and gives the change of a manifest its repositories."""

from collections.abc import Iterable
from dataclasses import replace

from decisions.git.tree import Repositories
from decisions.plan.inputs.commit import Commit, RepositoriesAt
from decisions.plan.model import Change, Sides
from inventory.argocd.repositories import repository_key


def change_of_commit(commit: Commit, others: Repositories, at_hand: Repositories) -> Change:
    """`others` are all repositories but the changed one, and `at_hand` those of them that need no fetching."""
    sides, searched = (
        Sides(*(RepositoriesAt(commit, tree, each, others) for tree in (commit.before, commit.after)))
        for each in (others, at_hand)
    )
    return Change("plan", commit=commit, repositories=sides, sources=sides, searched=searched)


def with_urls(change: Change, urls: Iterable[str]) -> Change:
    """Gives a commit's repository further names."""
    sources, searched = change.sources.after, change.searched.after
    assert change.commit and isinstance(sources, RepositoriesAt) and isinstance(searched, RepositoriesAt)
    return change_of_commit(replace(change.commit, urls=(*change.commit.urls, *urls)), sources.others, searched.others)


def with_repositories(change: Change, repositories: Repositories, folders: Iterable[str] = ()) -> Change:
    """Gives a manifest's change the repositories to read. `folders` are the URLs for which a folder is read."""
    sides = Sides(repositories, repositories)
    return replace(change, repositories=sides, sources=sides, unsynced=frozenset(map(repository_key, folders)))
