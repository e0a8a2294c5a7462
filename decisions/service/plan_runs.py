"""Asks the server for a plan, and gives each viewer their part of a stored one."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import cast
from uuid import UUID

import orjson
from django.core.exceptions import PermissionDenied
from django.db import Error as DatabaseError
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone

from decisions.base.errors import Unknown
from decisions.models import PlanRun
from decisions.plan.diff_text import KnownDiffs
from decisions.plan.known_diffs import diffs_of
from decisions.plan.reply import PlanReply, reply_of
from decisions.service.rendering import ServerSources
from decisions.service.rights import EVERY_REPOSITORY, may_ask_services, readable_urls, visible_to
from inventory.argocd.repositories import without_credentials
from inventory.query.errors import BadQuery
from inventory.query.fleet import Fleet
from inventory.sources.config import current_config
from inventory.warnings import WarningCode

VALUES_REMOVED = WarningCode("values-removed")  # a migration gave it to the plans that it cleaned

MAX_WAITING = 20
MAX_KEPT = 200
NO_SUCH_PLAN = (
    "There is no such plan, or you may not see it. A plan needs `repositories, get` on its repository, "
    f"and only the latest {MAX_KEPT} are kept."
)


def plannable_urls(fleet: Fleet) -> list[str]:
    """The repositories with `render: true` that the viewer may get, without their credentials."""
    rendered = current_config().rendered_repositories
    return [without_credentials(url) for url in readable_urls(fleet) if url in rendered]


def branches_of(fleet: Fleet, url: str) -> dict[str, str]:
    """Asks one of the `plannable_urls` for its branches and their commits. Raises Unknown."""
    for listed in readable_urls(fleet):
        if without_credentials(listed) == url and url in plannable_urls(fleet):
            return ServerSources([listed]).remotes_of(listed).branches(listed)
    return {}


def branch_meant(revision: str, branches: Collection[str]) -> str:
    """Reads `origin/NAME` as a checkout would. Empty if it is no branch."""
    names = (revision, revision.removeprefix("refs/heads/"), revision.removeprefix("origin/"))
    return next((each for each in names if each in branches), "")


def movement_since(fleet: Fleet, run: PlanRun) -> str:
    """Says why a plan may no longer be that of merging its branch. Empty if neither branch has moved."""
    try:
        branches = branches_of(fleet, run.url)
    except Unknown:
        return "The repository cannot be read now, so its branches may have moved since this plan."
    if (name := branch_meant(run.revision, branches)) and branches[name] != run.commit:
        return f"`{name}` has moved on to `{branches[name][:7]}`, so this is no longer its plan."
    if branches.get(run.branch) != run.base:
        return f"`{run.branch}` has moved since this plan, so merging now may do something else."
    return ""


def request_plan(fleet: Fleet, url: str, revision: str) -> PlanRun:
    if url not in plannable_urls(fleet):
        raise PermissionDenied("A plan needs a repository that has `render: true`, and `repositories, get` on it.")
    if not re.fullmatch(r"[^\s-]\S{0,254}", revision) or not revision.isprintable():
        raise BadQuery("give a branch, a tag or a commit, in at most 255 characters and with no space")
    readable = list(map(without_credentials, readable_urls(fleet)))
    readable += [EVERY_REPOSITORY] if may_ask_services(fleet) else []
    request = {"url": url, "revision": revision, "readable_urls": readable}
    queued = PlanRun.objects.filter(state=PlanRun.QUEUED)
    run = queued.filter(**request).first()
    if run is None:
        if queued.count() >= MAX_WAITING:
            raise BadQuery(f"{MAX_WAITING} plans are waiting, which is the limit; try again later")
        run = PlanRun.objects.create(**request, created_at=timezone.now())
        oldest = PlanRun.objects.order_by("-created_at").values_list("pk", flat=True)[MAX_KEPT:]
        PlanRun.objects.filter(pk__in=list(oldest)).only("pk").delete()
    return run


def visible_runs(fleet: Fleet) -> QuerySet[PlanRun]:
    return PlanRun.objects.filter(url__in=plannable_urls(fleet)).defer("record", "diffs").order_by("-created_at")


def visible_run(fleet: Fleet, run_id: UUID) -> PlanRun:
    """A plan that the viewer may not see looks like one that does not exist."""
    run = visible_runs(fleet).filter(pk=run_id).first()
    if run is None:
        raise Http404(NO_SUCH_PLAN)
    return run


def reply_for(fleet: Fleet, run: PlanRun) -> PlanReply | None:
    """None until the plan is done."""
    return reply_of(visible_to(fleet, orjson.loads(run.record))) if run.state == PlanRun.DONE else None


def stored_diffs(run: PlanRun) -> KnownDiffs:
    """Of a plan that is done. One of an earlier release gets them at its first view."""
    if not run.diffs:
        run.diffs = orjson.dumps(diffs_of(orjson.loads(run.record))).decode()
        with suppress(DatabaseError):  # reads go on while the disk is full
            PlanRun.objects.filter(pk=run.pk).update(diffs=run.diffs)
    return cast(KnownDiffs, orjson.loads(run.diffs))
