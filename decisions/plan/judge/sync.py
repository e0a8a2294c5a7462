"""One Application's next sync, as each rule is handed it, and the order in which the rules run."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from decisions.base.snapshot import Snapshot
from decisions.plan.judge.effects import AppEffects
from decisions.plan.judge.objects import Desired, ObjectKey
from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.projects import ProjectRules
from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import Object

Objects = Mapping[ObjectKey, Desired]


class RuleStage(Enum):
    COMPARE = auto()  # lists what the sync applies and prunes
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
    live: Mapping[ObjectKey, Object]  # its entries of `status.resources`, if they can be trusted
    snapshot: Snapshot  # after the change
    project: ProjectRules | None  # None if it is not known
    cluster: RegisteredCluster | None
    invalid: list[str]  # why Argo CD would neither compare nor sync it
    now: datetime

    @property
    def argo(self) -> ArgoSettings:
        return self.snapshot.argo

    def old(self, key: ObjectKey) -> Desired | None:
        return (self.before or {}).get(key)

    def judge(self) -> None:
        effects = self.result.effects
        for stage in RuleStage:
            if stage is not RuleStage.COMPARE and all(each.action == "keep" for each in effects):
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
