"""Renders the Applications that a commit changes or feeds, and judges what each one's next sync or deletion does."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from typing import NamedTuple

import orjson

from decisions.appset.change import Change
from decisions.appset.generators.context import Environment
from decisions.appset.overrides import destination_of
from decisions.appset.policy import is_rolling
from decisions.appset.validity import validator_for
from decisions.base.errors import ArgoError
from decisions.base.snapshot import Snapshot
from decisions.git.tree import Repositories
from decisions.impact.changes import cluster_of
from decisions.impact.deletion import owner_of
from decisions.impact.losses import Losses
from decisions.impact.plan.cluster_types import ApiVersions, Scopes
from decisions.impact.plan.commit import Commit
from decisions.impact.plan.deleting import judge_deletion
from decisions.impact.plan.effects import AppEffects, Effect, Moment
from decisions.impact.plan.hazards import check_objects
from decisions.impact.plan.objects import ObjectKey, desired_objects
from decisions.impact.plan.syncing import Objects, Sync
from decisions.impact.plan.target import Target
from decisions.impact.plan.timing import sync_first
from decisions.impact.reply import When
from decisions.render.jobs import Outcome, Rendered, RenderJob
from decisions.render.renderer import SourceRenderer
from inventory.argocd.clusters import PULL_MODEL_ANNOTATION
from inventory.argocd.validation import Ground
from inventory.argocd.validator import Validator
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION_SET,
    Object,
    ObjectName,
    annotations_of,
    map_at,
    object_name,
    text_at,
)
from inventory.warnings import WarningCode
from inventory.wording import listed

ALREADY_BROKEN = WarningCode("already-broken")
PROJECT_NOT_CHECKED = WarningCode("project-not-checked")

# What is being done, how many are done, and how many there are in all.
Progress = Callable[[str, int, int], None]


class Step(NamedTuple):
    """One Application before and after the commit."""

    old: Object | None  # None if it is created
    new: Object | None  # None if it is deleted
    change: Change | None = None  # None if only its source's files change
    when: When = "automatic"  # of that change
    files: tuple[str, ...] = ()  # the changed files that it reads
    meanwhile: "Step | None" = None  # what can happen to it before that change lands

    @property
    def moment(self) -> Moment:
        return Moment(self.when, self.change.after_seconds if self.change else 0)

    @property
    def application(self) -> Object:
        return self.new or self.old or {}


@dataclass
class StepJudge:
    target: Target
    commit: Commit
    renderer: SourceRenderer
    repositories: tuple[Repositories, Repositories]  # before and after
    now: datetime
    progress: Progress
    _outcomes: dict[bytes, Outcome] = field(default_factory=dict)

    @cached_property
    def _scopes(self) -> Scopes:
        return Scopes(self.target.live)

    @cached_property
    def _validator_before(self) -> Validator:
        return self._validator(self.target.snapshot)

    def _validator(self, snapshot: Snapshot) -> Validator:
        removed = {name.name for name in self.target.snapshot.of(APP_PROJECT).keys() - snapshot.of(APP_PROJECT).keys()}
        validator = validator_for(Environment(snapshot, has_instance=not self.target.root), removed)
        if self.target.root:
            # A repository's own projects count, though it may hold only some of them.
            own = snapshot.in_namespace(APP_PROJECT, snapshot.namespace)
            validator.projects = {object_name(each).name: each for each in own}
        return validator

    def _job(self, application: Object, side: int, snapshot: Snapshot) -> tuple[bytes, RenderJob]:
        cluster = cluster_of(application, snapshot.clusters)
        kube_version, server = (cluster.kube_version, cluster.server) if cluster else ("", "")
        key = orjson.dumps(
            [
                side,
                tuple(object_name(application)),
                application["spec"],
                kube_version,
                server,
                dict(snapshot.argo.settings),
            ]
        )
        return key, RenderJob(
            application,
            self.repositories[side],
            snapshot.argo,
            kube_version,
            ApiVersions(self.target.live, server),
            server=server,
            concealer=snapshot.concealer,
        )

    def judge(self, steps: list[Step], after: Snapshot, racing: Collection[ObjectName]) -> list[AppEffects]:
        if not steps:
            return []
        early = self.judge([step.meanwhile for step in steps if step.meanwhile], after, racing)
        syncs = {(each.name, each.cluster): each for each in early}
        sides = (self.target.snapshot, after)
        jobs = [
            [self._job(app, side, sides[side]) if app else None for side, app in enumerate((step.old, step.new))]
            for step in steps
        ]
        missing = dict(job for pair in jobs for job in pair if job and job[0] not in self._outcomes)
        for key, job in list(missing.items()):
            if object_name(job.application) == self.target.root and not _has_its_folder(job):
                self._outcomes[key] = Rendered([])  # the commit adds or removes the root itself
                del missing[key]
        outcomes = self.renderer.render_all(
            list(missing.values()), lambda done, total: self.progress(f"{self.target.instance}: rendering", done, total)
        )
        self._outcomes.update(zip(missing, outcomes, strict=True))
        resources = self.target.live.resources(object_name(step.old) for step in steps if step.old)
        validator = self._validator(after)
        results = []
        for step, pair in zip(steps, jobs, strict=True):
            old, new = (self._outcomes[job[0]] if job else None for job in pair)
            live = self._trusted(step, resources)
            if step.new is None:
                judged = [self._deleted(step, old, live, after, racing)]
            else:
                judged = self._synced(step, old, new, live, after, validator)
            for result in judged:
                _no_sooner_than_its_change(result, step)
                if step.meanwhile and (sync := syncs.get((result.name, result.cluster))):
                    sync_first(result, sync, step.moment)
            results += judged
        return results

    def _trusted(self, step: Step, resources: Mapping[ObjectName, list[Object]]) -> dict[ObjectKey, Object] | None:
        name = object_name(step.application)
        summary = self.target.live.summaries.get(name) if step.old else None
        return (
            {ObjectKey.of_entry(each): each for each in resources.get(name, [])}
            if summary and summary.compared
            else None
        )

    def _result(self, step: Step, application: Object, snapshot: Snapshot) -> AppEffects:
        cluster = cluster_of(application, snapshot.clusters)
        pulled_by = annotations_of(application).get(PULL_MODEL_ANNOTATION)
        name = pulled_by or (cluster.name if cluster else "") or destination_of(application)
        server = (
            ""
            if pulled_by
            else cluster.server
            if cluster
            else text_at(application, "spec", "destination", "server").rstrip("/")
        )
        project = text_at(step.old or application, "spec", "project") or "default"
        return AppEffects(self.target.instance, object_name(application), project, name, server, step.change, step.when)

    def _objects(self, outcome: Outcome | None, application: Object | None, server: str) -> Objects | None:
        if not isinstance(outcome, Rendered):
            return None
        return desired_objects(
            outcome,
            text_at(application, "spec", "destination", "namespace"),
            partial(self._scopes.is_namespaced, server),
        )

    def _deleted(
        self,
        step: Step,
        old: Outcome | None,
        live: dict[ObjectKey, Object] | None,
        after: Snapshot,
        racing: Collection[ObjectName],
    ) -> AppEffects:
        application = step.application
        result = self._result(step, application, self.target.snapshot)
        if step.change and step.change.live:
            spared = Losses(
                self.target.snapshot, after, racing=racing, has_instance=not self.target.root
            ).why_resources_stay(step.change)
            judge_deletion(
                result, application, self._objects(old, application, result.server), live, spared, after.argo
            )
            if spared:
                step.change.note(spared)
        return result

    def _synced(
        self,
        step: Step,
        old: Outcome | None,
        new: Outcome | None,
        live: dict[ObjectKey, Object] | None,
        after: Snapshot,
        validator: Validator,
    ) -> list[AppEffects]:
        application = _as_the_controller_syncs_it(step.application, after)
        result = self._result(step, application, after)
        before, wanted = (
            self._objects(old, step.old, result.server) if step.old else {},
            self._objects(new, application, result.server),
        )
        if wanted is None:
            _note_failure(result, step, old, new)
            return [result]
        if before is None and live is None:
            result.unknown.append(
                f"what it has now is not known: Argo CD has not compared it, and the old source gives: {old}"
            )
            return [result]
        results = [result]
        former = self._result(step._replace(change=None), step.old, self.target.snapshot) if step.old else result
        if (former.server or former.cluster) != (result.server or result.cluster) and former.server and result.server:
            note = "Its app moves to another cluster, and leaves it running with no owner."
            keys = live if live is not None else before or {}
            former.effects = [Effect(key, "keep", notes=[note]) for key in sorted(keys)]
            results.append(former)
            before, live = {}, {}
        elif before is not None and live:
            self._compare_with_live(result, before, wanted, live)
        rules = validator.rules(text_at(application, "spec", "project") or "default")
        cluster = cluster_of(application, after.clusters)
        invalid = self._why_invalid(application, step, validator, is_compared=live is not None)
        Sync(
            application,
            before,
            wanted,
            live or {},
            after.argo,
            rules,
            cluster,
            after.clusters.clusters,
            invalid,
            self.now,
            after.concealer,
        ).judge(result)
        if rules is None and not invalid and result.effects and after.of(APP_PROJECT) and not self.target.root:
            result.warn(
                PROJECT_NOT_CHECKED, "its AppProject was not read, so its rules and sync windows are not checked."
            )
        check_objects(result, cluster.kube_version if cluster else "")
        return results

    def _why_invalid(self, application: Object, step: Step, validator: Validator, is_compared: bool) -> list[str]:
        reasons = validator.all_reasons(application)
        if reasons and step.old and is_compared:
            # Argo CD accepts the app in spite of these, so it knows more: a repository secret, say, which is not read.
            overruled = {each.cause for each in self._validator_before.all_reasons(step.old)}
            reasons = [each for each in reasons if each.cause not in overruled]
        doubts = {Ground.REPOSITORY: ", unless its repository secret is scoped to that project"}
        # An import may lack a cluster's secret, so there only a cluster that the change removes is surely gone.
        return [
            each.cause + doubts.get(each.ground, "")
            for each in reasons
            if each.ground is not Ground.CLUSTER
            or not validator.imported
            or cluster_of(application, self.target.snapshot.clusters)
        ]

    def _compare_with_live(
        self, result: AppEffects, before: Objects, wanted: Objects, live: Mapping[ObjectKey, Object]
    ) -> None:
        """A render counts only where it reproduces what Argo CD has rendered."""
        unexplained = [
            str(key)
            for key, entry in live.items()
            if key not in before and key not in wanted and not entry["hook"] and not entry["requiresPruning"]
        ]
        if unexplained and not self.commit.is_behind:
            result.unknown.append(
                f"Argo CD lists {listed(sorted(unexplained))}, which the old source does not give here, "
                "so a change to that would not be seen. "
                "Plan against the commit that Argo CD has synced, with fresh data"
            )


def _has_its_folder(job: RenderJob) -> bool:
    source = job.application["spec"]["source"]
    return source["path"] in {".", *job.repositories.tree(source["repoURL"], source["targetRevision"]).directories}


def _no_sooner_than_its_change(result: AppEffects, step: Step) -> None:
    for each in result.effects:
        each.after_seconds = step.moment.after_seconds
        if step.when != "automatic":
            each.postpone(step.when, "It follows from a change to its Application, which is not automatic.")


def _note_failure(result: AppEffects, step: Step, old: Outcome | None, new: Outcome | None) -> None:
    feeds = f"it reads {listed(step.files)}, but " if step.files else ""
    if not isinstance(new, ArgoError):
        result.unknown.append(f"{feeds}it cannot be rendered: {new}")
    elif isinstance(old, ArgoError) and str(old) == str(new):
        result.warn(ALREADY_BROKEN, f"its source fails with and without the change, so nothing is synced: {new}")
    else:
        result.errors.append(f"its source fails, so Argo CD applies and prunes nothing: {new}")


def _as_the_controller_syncs_it(application: Object, snapshot: Snapshot) -> Object:
    """A RollingSync turns its apps' automatic sync off, and starts each sync itself, with the template's `prune`."""
    appset = snapshot.get(APPLICATION_SET, object_name(application).namespace, owner_of(application))
    if not appset or not is_rolling(appset["spec"], snapshot.argo):
        return application
    automated = {
        **map_at(appset, "spec", "template", "spec", "syncPolicy", "automated"),
        "enabled": True,
        "allowEmpty": True,
    }
    policy = {**map_at(application, "spec", "syncPolicy"), "automated": automated}
    return {**application, "spec": {**application["spec"], "syncPolicy": policy}}
