"""Makes the plans that wait, one at a time, in a Celery task or a thread.

The queue is the database. The lock is free the moment its holder dies, so a plan that is cut off is seen to be.
"""

import gc
import logging
import time
from dataclasses import replace
from functools import partial

import orjson
from django.utils import timezone

from decisions.base.errors import Unknown
from decisions.git.merges import MergeConflict
from decisions.git.remotes import MERGE_BASE_DEPTHS, NoSuchRevision, Remotes
from decisions.git.tree import Tree
from decisions.models import PlanRun
from decisions.plan import engine
from decisions.plan.accepting import accept
from decisions.plan.inputs.changes import change_of_commit
from decisions.plan.inputs.commit import Commit
from decisions.plan.inputs.pushed import pushed_to
from decisions.plan.known_diffs import diffs_of
from decisions.plan.model import Change, Plan, Tools
from decisions.plan.without_instance import plan_without_instance
from decisions.service.plan_runs import branch_meant
from decisions.service.presents import no_instance, stored_presents
from decisions.service.rendering import NotConfined, ServerSources, why_not_rendering
from decisions.service.rights import EVERY_REPOSITORY, listed_services
from inventory.argocd.repositories import without_credentials
from inventory.formats.documents import InputError
from inventory.query.fleet import FleetOnDemand
from inventory.query.resemblance import by_word_start, closest
from inventory.secrets.free_text import redacted
from inventory.sources.config import current_config
from inventory.sync.lock import instance_lock
from inventory.wording import listed

log = logging.getLogger(__name__)

MAX_MINUTES = 15
MAX_RECORD_MIB = 64
PLANS_LOCK = ":plans"  # no instance can have this name
_SECONDS_BETWEEN_PROGRESS = 0.5


class _PlanFailed(Exception):
    """Ends a plan. The engines would take an Unknown as the answer for one app, and go on."""


def has_unfinished_plans() -> bool:
    return PlanRun.objects.filter(state__in=PlanRun.UNFINISHED).exists()


def run_waiting_plans() -> None:
    with instance_lock(PLANS_LOCK, wait=False) as taken:
        if not taken:
            return
        PlanRun.objects.filter(state=PlanRun.RUNNING).update(
            state=PlanRun.FAILED, problem="the process that was making it stopped"
        )
        while run := PlanRun.objects.filter(state=PlanRun.QUEUED).order_by("created_at").first():
            _run(run)
            gc.collect()  # the plan's trees refer to themselves, and keep their clones in use until they are collected


def _update(run: PlanRun, **fields: object) -> None:
    PlanRun.objects.filter(pk=run.pk).update(**fields)


def _run(run: PlanRun) -> None:
    _update(run, state=PlanRun.RUNNING, step="fetching the repository")
    try:
        record = orjson.dumps(_plan(run))
        if len(record) > MAX_RECORD_MIB * 1024 * 1024:
            raise _PlanFailed(f"it is larger than the limit of {MAX_RECORD_MIB} MiB; run `argoview plan` instead")
        diffs = orjson.dumps(diffs_of(orjson.loads(record)))  # of the plan as a page will read it
        _update(run, state=PlanRun.DONE, record=record.decode(), diffs=diffs.decode())
    except (_PlanFailed, NotConfined, Unknown, InputError) as problem:
        _update(run, state=PlanRun.FAILED, problem=redacted(without_credentials(str(problem))).replace("\0", ""))
    except Exception:
        log.exception("the plan %s failed", run.pk)
        _update(run, state=PlanRun.FAILED, problem="argoview met an error of its own, which is in its log")


class _StoredProgress:
    def __init__(self, run: PlanRun) -> None:
        self._run, self._started, self._stored_at = run, time.monotonic(), 0.0

    def __call__(self, step: str, done: int, total: int) -> None:
        now = time.monotonic()
        if now - self._started > MAX_MINUTES * 60:
            raise _PlanFailed(f"it took more than the limit of {MAX_MINUTES} minutes; a new try starts from its cache")
        if not total or now - self._stored_at > _SECONDS_BETWEEN_PROGRESS:
            self._stored_at = now
            _update(self._run, step=step, percent=100 * done // total if total else None)


def _asked_tree(remotes: Remotes, url: str, revision: str) -> Tree:
    try:
        return remotes.tree(url, revision)
    except NoSuchRevision as problem:
        branches = remotes.branches(url)
        if name := branch_meant(revision, branches):
            return remotes.tree(url, f"refs/heads/{name}")
        close = closest(revision.removeprefix("origin/"), branches, by_word_start)
        raise _PlanFailed(f"{problem}; did you mean {listed(close)}?" if close else str(problem)) from None


def _change(run: PlanRun, url: str, sources: ServerSources) -> Change:
    remotes, others = sources.remotes_of(url), sources.repositories
    after, tip = _asked_tree(remotes, url, run.revision).own, remotes.tree(url, "HEAD").own
    branch = remotes.default_branch(url)
    if not branch:
        raise _PlanFailed("the repository does not say which branch is its default")
    base = remotes.merge_base(url, tip.commit, after.commit)
    if not base:
        raise _PlanFailed(f"it has no commit in common with `{branch}` among their last {MERGE_BASE_DEPTHS[-1]:,}")
    if base == after.commit:
        raise _PlanFailed(f"`{branch}` has that commit already, so there is nothing to merge")
    _update(run, branch=branch, base=tip.commit, commit=after.commit)
    try:
        commit = Commit((url,), branch, True, tip, after if base == tip.commit else remotes.merged(url, tip, after))
    except MergeConflict as conflict:
        raise _PlanFailed(f"it cannot be merged into `{branch}`: {conflict}") from None
    return replace(change_of_commit(commit, others, others), pushed=partial(pushed_to, remotes, commit, base, after))


def _plan(run: PlanRun) -> Plan:
    config = current_config()
    url = next((each for each in config.rendered_repositories if without_credentials(each) == run.url), None)
    if url is None:
        raise _PlanFailed("the repository does not have `render: true` in the instances file that the worker reads")
    if refusal := why_not_rendering():
        raise _PlanFailed(refusal)
    sources = ServerSources(run.readable_urls)
    change = _change(run, url, sources)
    with sources.renderer() as renderer:
        services = listed_services(EVERY_REPOSITORY in run.readable_urls)
        tools = Tools(timezone.now(), renderer, _StoredProgress(run), services=services)
        if presents := stored_presents(FleetOnDemand()):
            plan = engine.plan(change, presents, tools)
        else:
            plan = plan_without_instance(change, False, no_instance(), tools)
    accept(plan, change.commit.accepted if change.commit else ())
    return plan
