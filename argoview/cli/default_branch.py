"""Finds a working copy's default branch, which Applications on `HEAD` follow. A CI's checkout does not record it."""

from argoview.cli.ci_job import current_job
from decisions.git.checkouts import Checkout


def known_default_branch(checkout: Checkout | None, may_fetch: bool) -> str:
    """Empty if nothing says which it is."""
    if checkout is None:
        return ""
    if checkout.default_branch:
        return checkout.default_branch
    if (job := current_job()) and job.default_branch and job.belongs_to(checkout.remotes.values()):
        return job.default_branch
    return checkout.ask_for_default_branch() if may_fetch else ""


def likely_default_branch(checkout: Checkout | None) -> str:
    return next((name for name in ("main", "master") if checkout and checkout.branch_ref(name)), "main")
