"""One Application's next sync, as each rule is handed it, and the order in which the rules run."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from functools import cached_property

from decisions.base.snapshot import Snapshot
from decisions.plan.judge.effects import AppEffects, Effect
from decisions.plan.judge.ignore_rules import IgnoreRules
from decisions.plan.judge.live import LiveObjects
from decisions.plan.judge.objects import Desired, ObjectKey, Objects
from decisions.plan.model import Reason
from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.projects import ProjectRules
from inventory.argocd.settings import ArgoSettings
from inventory.argocd.sync_policy import sync_option
from inventory.kube.objects import Object


class RuleStage(Enum):
    PREPARE = auto()  # changes the objects that the sync is given
    COMPARE = auto()  # lists what the change applies and prunes
    START = auto()  # finds whether that, or the commit alone, starts a sync
    WIDEN = auto()  # adds what else the sync does, since it applies the whole app
    AMEND = auto()  # changes how those objects are applied
    REFUSE = auto()  # blocks the whole sync
    DELAY = auto()  # makes a sync that is not refused wait
    ADMIT = auto()  # the API server's answer to each object


@dataclass
class Sync:
    result: AppEffects  # the rules add to its effects, and change them
    application: Object  # as it will be
    old_application: Object | None
    before: Objects | None  # None if the old source cannot be rendered
    after: Objects
    snapshot: Snapshot  # after the change
    old_argo: ArgoSettings
    project: ProjectRules | None  # None if it is not known
    cluster: RegisteredCluster | None
    invalid: list[str]  # why Argo CD would neither compare nor sync it
    now: datetime
    changed_files: Collection[str] | None = None  # None if it gets no new revision; empty if they are not known
    # What the rules find, for those that follow.
    leftovers: dict[ObjectKey, Desired | None] = field(default_factory=dict)  # live, and no longer in the source
    ignored: set[ObjectKey] = field(default_factory=set)  # they change only in fields that Argo CD ignores
    no_start: Reason | None = None  # why no sync starts by itself, even where that is automatic
    is_started: bool = False  # it starts by itself, although the change may give it nothing to apply
    fails_midway: bool = False  # it passes the trial run, and then the API server refuses an object

    @property
    def argo(self) -> ArgoSettings:
        return self.snapshot.argo

    @property
    def live(self) -> LiveObjects:
        return self.result.live

    @cached_property
    def ignore_rules(self) -> IgnoreRules:
        return IgnoreRules(self.application, self.argo)

    @cached_property
    def old_ignore_rules(self) -> IgnoreRules:
        return IgnoreRules(self.old_application or {}, self.old_argo)

    def old(self, key: ObjectKey) -> Desired | None:
        return (self.before or {}).get(key)

    def current(self, key: ObjectKey) -> Desired | None:
        """The object as it is now, as far as that is known."""
        return self.live.object(key, self.old(key))

    @property
    def applies_unchanged(self) -> bool:
        return sync_option(self.application, "ApplyOutOfSyncOnly") != "true"

    @property
    def orphans(self) -> bool:
        """Whether what it prunes, and the hooks that it deletes, leave what they own."""
        return sync_option(self.application, "PrunePropagationPolicy") == "orphan"

    def is_forced(self, key: ObjectKey) -> bool:
        """`Force=true` counts in the new manifest, and on the object as it is now."""
        return any(each and each.option("Force") == "true" for each in (self.after[key], self.current(key)))

    def swap(self, key: ObjectKey, *effects: Effect) -> None:
        """Puts these in the place of whatever was in store for an object."""
        self.result.effects[:] = [*(each for each in self.result.effects if each.key != key), *effects]

    def judge(self) -> None:
        effects = self.result.effects
        for stage in RuleStage:
            if stage is RuleStage.WIDEN and not self.is_started and all(each.action == "keep" for each in effects):
                return
            if stage is not RuleStage.DELAY or not any(each.is_refused for each in effects):
                for each in _RULES[stage]:
                    each(self)


Rule = Callable[[Sync], None]
_RULES: dict[RuleStage, list[Rule]] = defaultdict(list)


def rule(stage: RuleStage) -> Callable[[Rule], Rule]:
    """Adds a rule. Those of one stage run in the order of their modules' names."""

    def register(function: Rule) -> Rule:
        _RULES[stage] = sorted([*_RULES[stage], function], key=lambda each: each.__module__)
        return function

    return register
