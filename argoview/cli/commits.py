"""Finds the files before and after a change, from the options of a command and the working copy."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from argoview.cli.ci_job import JobRequest, current_job
from argoview.cli.console import fail
from argoview.cli.default_branch import known_default_branch, likely_default_branch
from decisions.base.errors import Unknown
from decisions.base.memo import memoized
from decisions.git.checkouts import Checkout
from decisions.git.folders import read_folder
from decisions.git.merges import MergeConflict
from decisions.git.submodules import with_submodules
from decisions.git.tree import Repositories, Tree
from decisions.plan.inputs.commit import HEAD, Commit
from inventory.argocd.repositories import repository_key

_FETCH_MORE = "fetch its history (`fetch-depth: 0` in GitHub Actions, `GIT_DEPTH: 0` in GitLab CI), or give --base"


def _own_checkout(folder: Path) -> Checkout | None:
    return Checkout(folder.resolve()) if (folder / ".git").exists() else None


def checkout_of(folder: Path, before: Path | None) -> Checkout | None:
    """With --before, DIR is the repository's root, even if it lies inside some other working copy."""
    return _own_checkout(folder) if before else Checkout.containing(folder)


def own_request(checkout: Checkout | None, urls: Sequence[str] = ()) -> JobRequest | None:
    """The request that the CI's job runs for, if that is one of this repository."""
    job = current_job()
    if job and job.request and job.belongs_to([*urls, *(checkout.remotes.values() if checkout else ())]):
        return job.request
    return None


def holds(checkout: Checkout, request: JobRequest) -> bool:
    """Whether the request's commit is checked out, by itself or in a merge."""
    head = checkout.commit_of("HEAD")
    # In a shallow clone, the forge's merge has no parents.
    return head in (request.head, request.merge) or checkout.merge_base(head, request.head) == request.head


def _files_of(folder: Path, checkout: Checkout | None) -> Tree:
    return checkout.working_tree if checkout else read_folder(folder)


def _at_revision(checkout: Checkout | None, default_branch: str, revision: str) -> Tree | None:
    if checkout is None:
        return None
    name = default_branch if revision in HEAD else revision.removeprefix("refs/heads/")
    candidates = [f"refs/tags/{name.removeprefix('refs/tags/')}", checkout.branch_ref(name)]
    if re.fullmatch("[0-9a-f]{7,64}", name):
        candidates.append(name)
    commit = next(filter(None, map(checkout.commit_of, filter(None, candidates))), "")
    return checkout.tree_at(commit) if commit else None


def _merge(checkout: Checkout, branch: str) -> tuple[Tree, Tree]:
    """Gives the branch's files now, and once the working tree is merged into it."""
    ref = checkout.branch_ref(branch) or fail(
        f"there is no branch `{branch}` here; name another with --branch, {_FETCH_MORE}"
    )
    tip = checkout.commit_of(ref)
    try:
        merged = checkout.merged_into(tip)
    except MergeConflict as conflict:
        fail(f"this cannot be merged into `{branch}`: {conflict}. Merge `{branch}` into it, and resolve that")
    return checkout.tree_at(tip), merged or fail(f"HEAD and `{branch}` have no commit in common here; {_FETCH_MORE}")


def commit_in(
    folder: Path, base: str, before: Path | None, urls: Sequence[str], branch: str, default_branch: str, may_fetch: bool
) -> Commit:
    """Raises Unknown if git fails."""
    for option, each in (("DIR", folder), ("--before", before)):
        if each and not each.is_dir():
            fail(f"{option}: {each} is not a folder")
    if base and before:
        fail("give --base or --before, not both")
    checkout = checkout_of(folder, before)
    if request := own_request(checkout, urls):
        branch = branch or request.target_branch
        # The base would be compared with itself, and pass every gate.
        if request.starts_on_base and checkout and not holds(checkout, request):
            fail(
                f"a `pull_request_target` job checks out the base, and not the request's commit {request.head[:12]}; "
                "give the checkout `ref: ${{ github.event.pull_request.head.sha }}`"
            )
    known = default_branch.removeprefix("refs/heads/") or known_default_branch(checkout, may_fetch)
    default_branch = known or likely_default_branch(checkout)
    # With no --branch, the change lands on the default one by definition. Its name then matters only to find the base.
    is_guessed = not known and bool(branch or (checkout and checkout.remotes and not base and not before))
    branch = branch.removeprefix("refs/heads/") or default_branch
    if before:
        old, new = _files_of(before, _own_checkout(before)), _files_of(folder, checkout)
    elif not checkout:
        fail(f"{folder} is not in a git working copy; name the files as they were with --before")
    elif base:
        old = checkout.tree_at(checkout.commit_of(base) or fail(f"--base: there is no commit `{base}` here"))
        new = checkout.working_tree
    else:
        old, new = _merge(checkout, branch)
    return Commit(
        tuple(urls or (checkout.remotes.values() if checkout else ())),
        branch,
        branch == default_branch,
        old,
        new,
        is_guessed,
        cache(partial(_at_revision, checkout, default_branch)),
    )


class BeforeFolders:
    """The repositories as Argo CD reads them now, where `--repo` gives a folder for how one is going to be.

    The folder's own history serves, or else a clone that is at hand. Failing both, the folder stands for both sides.
    """

    def __init__(self, folders: Mapping[str, Path], at_hand: Repositories, after: Repositories) -> None:
        self._checkouts = {repository_key(url): _own_checkout(folder) for url, folder in folders.items()}
        self._at_hand, self._after = at_hand, after

    @memoized
    def tree(self, url: str, revision: str) -> Tree:
        if (key := repository_key(url)) in self._checkouts:
            checkout = self._checkouts[key]
            with suppress(Unknown):
                default = known_default_branch(checkout, may_fetch=False) or likely_default_branch(checkout)
                found = _at_revision(checkout, default, revision) or self._at_hand.tree(url, revision).own
                return with_submodules(found, url, self._after)
        return self._after.tree(url, revision)
