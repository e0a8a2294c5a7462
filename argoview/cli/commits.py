"""Finds the change that `argoview plan` is asked about, from its options and the working copy."""

import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from argoview.cli.console import fail
from decisions.git.checkouts import Checkout
from decisions.git.folders import read_folder
from decisions.git.tree import Tree
from decisions.impact.plan.commit import Commit

_FETCH_MORE = "fetch its history (`fetch-depth: 0` in GitHub Actions, `GIT_DEPTH: 0` in GitLab CI), or give --base"


def _own_checkout(folder: Path) -> Checkout | None:
    return Checkout(folder.resolve()) if (folder / ".git").exists() else None


def _files_of(folder: Path, checkout: Checkout | None) -> Tree:
    return checkout.working_tree if checkout else read_folder(folder)


def _at_revision(checkout: Checkout | None, default_branch: str, revision: str) -> Tree | None:
    if checkout is None:
        return None
    name = default_branch if revision in ("", "HEAD") else revision.removeprefix("refs/heads/")
    candidates = [f"refs/tags/{name.removeprefix('refs/tags/')}", checkout.branch_ref(name)]
    if re.fullmatch("[0-9a-f]{7,64}", name):
        candidates.append(name)
    commit = next(filter(None, map(checkout.commit_of, filter(None, candidates))), "")
    return checkout.tree_at(commit) if commit else None


def _base(checkout: Checkout, base: str, branch: str) -> tuple[Tree, bool]:
    """Gives the files before the change, and whether the branch has moved on from there."""
    if base:
        return checkout.tree_at(checkout.commit_of(base) or fail(f"--base: there is no commit `{base}` here")), False
    ref = checkout.branch_ref(branch) or fail(
        f"there is no branch `{branch}` here; name another with --branch, {_FETCH_MORE}"
    )
    tip = checkout.commit_of(ref)
    common = checkout.merge_base(tip) or fail(f"HEAD and `{branch}` have no commit in common here; {_FETCH_MORE}")
    return checkout.tree_at(common), common != tip


def commit_in(folder: Path, base: str, before: Path | None, urls: Sequence[str], branch: str) -> Commit:
    """Raises Unknown if git fails."""
    for option, each in (("DIR", folder), ("--before", before)):
        if each and not each.is_dir():
            fail(f"{option}: {each} is not a folder")
    if base and before:
        fail("give --base or --before, not both")
    # With --before, DIR is the repository's root, even if it lies inside some other working copy.
    checkout = _own_checkout(folder) if before else Checkout.containing(folder)
    default_branch = (checkout.default_branch if checkout else "") or "main"
    branch = branch.removeprefix("refs/heads/") or default_branch
    if before:
        old, is_behind = _files_of(before, _own_checkout(before)), False
    elif checkout:
        old, is_behind = _base(checkout, base, branch)
    else:
        fail(f"{folder} is not in a git working copy; name the files as they were with --before")
    return Commit(
        tuple(urls or (checkout.remotes.values() if checkout else ())),
        branch,
        branch == default_branch,
        old,
        _files_of(folder, checkout),
        is_behind,
        cache(partial(_at_revision, checkout, default_branch)),
    )
