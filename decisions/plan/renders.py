"""Renders each step's source before and after the change, under each assumption that may hold, and none twice."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import orjson

from decisions.base.snapshot import Snapshot
from decisions.plan.assumptions import alternatives
from decisions.plan.cluster_types import ApisInUse, Scopes
from decisions.plan.judge.data import can_lose_data
from decisions.plan.judge.objects import Objects, desired_objects
from decisions.plan.model import Change, Present, Tools
from decisions.plan.plugins import as_discovered
from decisions.plan.steps import Step
from decisions.render.guesses import Assumptions, Guesses, Untried
from decisions.render.jobs import Outcome, Rendered, RenderJob
from decisions.render.links import OutsideLink
from inventory.argocd.application import sources_of
from inventory.kube.objects import (
    Object,
    group_kind,
    object_name,
    text_at,
)

_Jobs = tuple[tuple[bytes, RenderJob] | None, ...]  # of the old side and the new, each with its key


class RenderedStep(NamedTuple):
    """A step under one set of assumptions. None is for a side that it does not have, or that is not rendered."""

    assumed: Assumptions = Assumptions()
    old: Outcome | None = None
    new: Outcome | None = None
    guesses: tuple[Guesses, ...] = (Guesses(), Guesses())


class Rendering(NamedTuple):
    first: RenderedStep = RenderedStep()  # the one that is judged
    others: tuple[RenderedStep, ...] = ()
    untried: frozenset[Untried] = frozenset()


class Renders:
    def __init__(self, present: Present, change: Change, tools: Tools) -> None:
        self._present, self._change, self._tools, self._scopes = present, change, tools, Scopes(present.live)
        self._outcomes: dict[tuple[bytes, Assumptions], tuple[Outcome, Guesses]] = {}

    def _job(self, application: Object | None, side: int, snapshot: Snapshot) -> tuple[bytes, RenderJob] | None:
        # A preview also serves to try a template that has no source yet.
        if not application or (self._change.kind == "preview" and not sources_of(application)):
            return None
        if self._change.commit:
            application = self._change.commit.as_rendered(application)
        application = as_discovered(application, self._present.live.summaries.get(object_name(application)))
        argo, cluster = snapshot.argo, snapshot.clusters.cluster_of(application)
        version, server = (cluster.kube_version, cluster.server) if cluster else ("", "")
        inputs = [side, *object_name(application), application["spec"], version, server, dict(argo.settings)]
        served, sources = argo.api.apis.get(server), self._change.sources[side]
        apis = served or ApisInUse(self._present.live, server)
        job = RenderJob(application, sources, argo, version, apis, server, snapshot.concealer, bool(served))
        return orjson.dumps(inputs), job

    def of(self, steps: list[Step], after: Snapshot) -> list[Rendering]:
        if self._tools.renderer is None:
            return [Rendering()] * len(steps)
        jobs = [(self._job(step.old, 0, self._present.snapshot), self._job(step.new, 1, after)) for step in steps]
        firsts = self._attempts([(pair, Assumptions()) for pair in jobs])
        firsts = self._attempts(
            [
                (pair, Assumptions(allows_outside_links=self._are_links_allowed(step, first)))
                for step, pair, first in zip(steps, jobs, firsts, strict=True)
            ]
        )
        wanted = [self._alternatives(first) for first in firsts]
        tried = iter(self._attempts([(pair, each) for pair, some in zip(jobs, wanted, strict=True) for each in some]))
        return [
            self._rendering([first, *(next(tried) for _ in some)]) for first, some in zip(firsts, wanted, strict=True)
        ]

    def _attempts(self, wanted: list[tuple[_Jobs, Assumptions]]) -> list[RenderedStep]:
        assert self._tools.renderer
        present, missing = self._present, {}
        for pair, assumed in wanted:
            for key, job in (each for each in pair if each and (each[0], assumed) not in self._outcomes):
                if object_name(job.application) == present.root and not _has_its_folder(job):
                    self._outcomes[key, assumed] = Rendered([]), Guesses()  # the commit adds or removes the root itself
                else:
                    missing[key, assumed] = replace(job, assumed=assumed)
        if missing:
            progress = partial(self._tools.progress, f"{present.instance}: rendering".removeprefix(": "))
            rendered = self._tools.renderer.render_all(list(missing.values()), progress)
            self._outcomes.update(zip(missing, rendered, strict=True))
        attempts = []
        for pair, assumed in wanted:
            old, new = (self._outcomes[job[0], assumed] if job else (None, Guesses()) for job in pair)
            attempts.append(RenderedStep(assumed, old[0], new[0], (old[1], new[1])))
        return attempts

    def _are_links_allowed(self, step: Step, first: RenderedStep) -> bool:
        """The setting can be out of sight. A link that was there before the change shows it, or may."""
        commit, may_be_set = self._change.commit, not self._present.snapshot.argo.params_known
        if step.old is None:
            return isinstance(first.new, OutsideLink) and may_be_set and bool(commit and commit.before.outside_links)
        summary = self._present.live.summaries.get(object_name(step.old))
        return isinstance(first.old, OutsideLink) and (may_be_set or bool(summary and summary.compared))

    def _is_unchanged(self, attempt: RenderedStep) -> bool:
        """Equal inputs share one outcome, and change nothing under any assumption."""
        return attempt.old is attempt.new and isinstance(attempt.new, Rendered) and not self._change.unsynced

    def _alternatives(self, first: RenderedStep) -> list[Assumptions]:
        guesses = first.guesses[0] | first.guesses[1]
        if not any(guesses) or self._is_unchanged(first):
            return []
        has_data = first.old is not None
        if isinstance(first.old, Rendered):
            has_data = any(can_lose_data(self._present.data_kinds, group_kind(each)) for each in first.old.objects)
        return alternatives(first.assumed, guesses, is_thorough=has_data)

    def _rendering(self, attempts: list[RenderedStep]) -> Rendering:
        """A failure that a guess may have caused is not the answer, so the first attempt without one is judged."""
        first = max(attempts, key=lambda each: (isinstance(each.old, Rendered), isinstance(each.new, Rendered)))
        if self._is_unchanged(first):
            return Rendering(first)
        old, new = (each.untried for each in first.guesses)
        untried = frozenset(each for each in old | new if not (each.state and each in old & new))
        return Rendering(first, tuple(each for each in attempts if each is not first), untried)

    def objects(self, outcome: Outcome | None, application: Object | None, server: str) -> Objects | None:
        if not isinstance(outcome, Rendered):
            return None
        namespace = text_at(application, "spec", "destination", "namespace")
        return desired_objects(outcome, namespace, partial(self._scopes.is_namespaced, server))


def _has_its_folder(job: RenderJob) -> bool:
    source = job.application["spec"]["source"]
    return source["path"] in {".", *job.repositories.tree(source["repoURL"], source["targetRevision"]).directories}
