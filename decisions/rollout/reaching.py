"""Finds the Applications that a commit reaches once it has landed: by their files, their parents or their generators.

A plan cannot serve for this, since it compares with the live Applications, and those may have the change already.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from decisions.appset.compare import Comparer
from decisions.appset.evaluate import evaluate
from decisions.appset.generators.context import Environment
from decisions.appset.model import AppSet
from decisions.base.errors import EvaluationStopped
from decisions.base.snapshot import Snapshot
from decisions.plan.generate.affected import AffectedAppSets
from decisions.plan.inputs.overlay import is_judged
from decisions.plan.instance_plan import MAX_DEPTH
from decisions.plan.judge.objects import ObjectKey
from decisions.plan.model import Change, Present, Tools
from decisions.plan.reach import reached_by
from decisions.plan.renders import Renders
from decisions.plan.steps import Step
from decisions.render.jobs import Outcome
from inventory.argocd.clusters import IN_CLUSTER_SERVER
from inventory.kube.objects import APPLICATION, APPLICATION_SET, MalformedObject, Object, ObjectName, object_name
from inventory.sync.kinds import KINDS

_Sides = tuple[Object | None, Object | None]  # before the commit and after it


class SpecChange(NamedTuple):
    """What the commit does to an Application itself. None is for one that it creates or deletes."""

    old: Object | None
    new: Object | None
    parent: ObjectName | None  # the app that applies it, or applies its ApplicationSet
    appset: str = ""


@dataclass
class RolloutTargets:
    """What a commit on one branch reaches in one instance."""

    readers: set[ObjectName] = field(default_factory=set)  # of the changed files
    changes: dict[ObjectName, SpecChange] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)  # why there may be more; they name only what the viewer may get


def targets_of(change: Change, present: Present, tools: Tools, why_not_rendered: str = "") -> RolloutTargets:
    """With `why_not_rendered`, no program is started, and what parents do is a gap."""
    reached = reached_by(change, present, tools)
    search = _TargetSearch(change, present, tools, why_not_rendered, RolloutTargets(set(reached.files)))
    steps = [Step(reached.live[name], reached.live[name]) for name in sorted(reached.files)]
    appsets = set(reached.appsets)
    for _ in range(MAX_DEPTH):
        known = dict(search.found.changes)
        search.follow_parents(steps)
        search.generate(appsets)
        new = [each for name, each in search.found.changes.items() if name not in known]
        if not (steps := [Step(each.old, each.new) for each in new]):
            break
    return search.found


@dataclass
class _TargetSearch:
    change: Change
    present: Present
    tools: Tools
    why_not_rendered: str
    found: RolloutTargets
    _hub: dict[ObjectKey, _Sides] = field(default_factory=dict)  # all but Applications
    _appliers: dict[ObjectKey, ObjectName] = field(default_factory=dict)

    def _gap(self, is_shown: bool, subject: str, cause: object) -> None:
        text = f"what {subject} makes is not known: {cause}" if is_shown else "what a hidden object makes is not known"
        self.found.gaps += [] if text in self.found.gaps else [text]

    def _parents(self, steps: list[Step]) -> Iterator[Step]:
        lists = self.present.live.resources(object_name(each.application) for each in steps)
        for step in steps:
            cluster = self.present.snapshot.clusters.cluster_of(step.application)
            keys = map(ObjectKey.of_entry, lists.get(object_name(step.application), ()))
            if cluster and cluster.server == IN_CLUSTER_SERVER and any(map(self._is_of_hub, keys)):
                yield step

    def _is_of_hub(self, key: ObjectKey) -> bool:
        is_stored = self.present.snapshot.get(key.group_kind, *key.object_name) is not None
        return is_stored or key.group_kind in (APPLICATION, APPLICATION_SET)

    def _declared(self, renders: Renders, outcome: Outcome | None, parent: Object | None) -> dict[ObjectKey, Object]:
        """Raises ArgoError or Unknown."""
        if isinstance(outcome, Exception):
            raise outcome
        objects, concealers = (
            renders.objects(outcome, parent, IN_CLUSTER_SERVER) or {},
            self.present.snapshot.concealers,
        )
        return {
            key: KINDS[key.group_kind].as_stored(each.obj, concealers)
            for key, each in objects.items()
            if key.group_kind in KINDS and is_judged(each.obj)
        }

    def follow_parents(self, steps: list[Step]) -> None:
        parents, renders = list(self._parents(steps)), Renders(self.present, self.change, self.tools)
        for step in parents if self.why_not_rendered else ():
            name = object_name(step.application)
            self._gap(self.present.access.application(step.application), f"`{name.name}`", self.why_not_rendered)
        parents = [] if self.why_not_rendered else parents
        for step, rendering in zip(parents, renders.of(parents, self.present.snapshot), strict=True):
            name = object_name(step.application)
            try:
                old = self._declared(renders, rendering.first.old, step.old)
                new = self._declared(renders, rendering.first.new, step.new)
            except (EvaluationStopped, MalformedObject) as problem:
                self._gap(self.present.access.application(step.application), f"`{name.name}`", problem)
                continue
            for key in (key for key in old.keys() | new.keys() if old.get(key) != new.get(key)):
                if key.group_kind == APPLICATION:
                    self._add(key.object_name, SpecChange(old.get(key), new.get(key), name))
                else:
                    self._hub[key], self._appliers[key] = (old.get(key), new.get(key)), name

    def _add(self, name: ObjectName, change: SpecChange) -> None:
        """An app that moves from one parent or set to another is not deleted."""
        other = self.found.changes.get(name)
        if other and (other.old is None) != (change.old is None) and (other.new is None) != (change.new is None):
            change = (change if change.new else other)._replace(old=change.old or other.old)
        self.found.changes[name] = change

    def _environment(self, side: int) -> Environment:
        present, objects = self.present, {key: sides[side] for key, sides in self._hub.items()}
        gone = [(key.group_kind, key.object_name) for key, each in objects.items() if each is None]
        snapshot: Snapshot = present.snapshot.changed(filter(None, objects.values()), gone)
        return Environment(snapshot, self.change.repositories[side], present.access, services=self.tools.services)

    def generate(self, fed: set[ObjectName]) -> None:
        before, after = self._environment(0), self._environment(1)
        affected = AffectedAppSets(before, after, self.present.live).appsets() if self._hub else set()
        changed = {key.object_name for key in self._hub if key.group_kind == APPLICATION_SET}
        for name in sorted(fed | affected | changed):
            sides = [each.snapshot.get(APPLICATION_SET, *name) for each in (before, after)]
            try:
                old, new = map(_generated, sides, (before, after))
            except EvaluationStopped as problem:
                is_shown = all(map(self.present.access.appset, filter(None, sides)))
                self._gap(is_shown, f"the ApplicationSet `{name.name}`", problem)
                continue
            parent = self._appliers.get(ObjectKey(*APPLICATION_SET, *name))
            for app in (app for app in old.keys() | new.keys() if old.get(app) != new.get(app)):
                self._add(app, SpecChange(old.get(app), new.get(app), parent, name.name))


def _generated(appset: Object | None, environment: Environment) -> dict[ObjectName, Object]:
    """Raises ArgoError or Unknown."""
    if appset is None:
        return {}
    evaluation = evaluate(AppSet.read(appset), environment)
    if evaluation.halted:
        raise [*evaluation.generation.errors, *evaluation.generation.unknown][0]
    comparer = Comparer(evaluation.appset, environment.snapshot.argo)
    apps = (comparer.target(generated, None) for generated, _ in evaluation.valid.values())
    return {object_name(each): each for each in apps}
