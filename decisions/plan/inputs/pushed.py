"""Finds the commits by which Argo CD can fetch a change. None is a fork's, since rendering one runs its code."""

from typing import NamedTuple

from decisions.base.errors import Unknown
from decisions.git.checkouts import Checkout
from decisions.git.remotes import Remotes
from decisions.git.tree import Tree
from decisions.plan.inputs.commit import Commit
from inventory.argocd.repositories import repository_key
from inventory.wording import listed

_NOT_ON_A_BRANCH = "the change is on no branch of the repository itself. Push it there; a fork's is never rendered"


class PushedCommits(NamedTuple):
    base: str
    start: str  # where the change left the base branch
    head: str


def not_pushed(url: str) -> PushedCommits:
    raise Unknown("it renders only commits, and this compares folders")


def _checked(commit: Commit, start: Tree, head: Tree) -> PushedCommits:
    """No commit has the merge, so the branch stands for it. That is right if the merge takes its files as they are."""
    if others := commit.after.differences_from(head) & (commit.changed | head.differences_from(start)):
        cause = f"the pushed commit differs from the plan in {listed(sorted(others))}"
        raise Unknown(f"{cause}. Commit all changes, merge the base branch into this one, and push")
    return PushedCommits(commit.before.commit, start.commit, head.commit)


def pushed_from(checkout: Checkout, commit: Commit, url: str) -> PushedCommits:
    """Goes by the branches that were fetched from `url`. Raises Unknown."""
    remotes = [name for name, each in checkout.remotes.items() if repository_key(each) == repository_key(url)]
    base = commit.before.commit
    if not checkout.is_on_a_branch_of(remotes, base):
        raise Unknown("the base is on no branch that was fetched from the repository")
    # A pull request's job may have the forge's own merge, which is on no branch. Its second parent is.
    heads = filter(None, map(checkout.commit_of, ("HEAD", "HEAD^2")))
    head = next((each for each in heads if checkout.is_on_a_branch_of(remotes, each)), "")
    if not head or not (start := checkout.merge_base(base, head)):
        raise Unknown(_NOT_ON_A_BRANCH)
    return _checked(commit, checkout.tree_at(start), checkout.tree_at(head))


def pushed_to(remotes: Remotes, commit: Commit, start: str, head: Tree, url: str) -> PushedCommits:
    """For the server, which was given any revision: a forge also serves its forks' commits. Raises Unknown."""
    own = commit.urls[0]
    if head.commit not in remotes.branches(own).values():
        raise Unknown(_NOT_ON_A_BRANCH)
    return _checked(commit, remotes.tree(own, start).own, head)
