"""Whether an ApplicationSet gives a cluster an Application, and why. Every page, the API and the CLI show this."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from decisions.appset.evaluate import evaluate
from decisions.appset.generate import generator_context
from decisions.appset.generators.cluster_decisions import explain_placements
from decisions.appset.generators.context import Environment
from decisions.appset.generators.decision_resources import decision_generators, is_templated
from decisions.appset.generators.run import explain_generator
from decisions.appset.generators.target import TargetCluster
from decisions.appset.model import AppSet
from decisions.appset.presence import STATES, Fate, Outlook, Presence, State
from decisions.base.errors import LimitExceeded, Unknown
from decisions.base.snapshot import LiveApplications
from inventory.wording import listed

_REASONS_SHOWN = 25
_HIDDEN = "an admin can see the cause"
_WORDS: dict[State, str] = {
    "deleting": "has it, due for deletion",
    "moving": "has it, due to move away",
    "frozen": "has it, frozen",
    "kept": "has it, kept by the policy",
    "unknown": "unknown",
    "pending": "will get it",
    "deployed": "has it",
    "absent": "does not have it",
}


@dataclass(frozen=True)
class ClusterExplanation:
    cluster: str
    server: str  # empty if the cluster is not registered
    state: State
    selected: bool | None  # whether an Application is generated for it; None where that is unknown
    reasons: list[str]
    apps: list[str] = field(default_factory=list)  # the generated ones
    fates: list[Fate] = field(default_factory=list)

    @classmethod
    def of_unknown(cls, cluster: str, unknown: Unknown) -> "ClusterExplanation":
        return cls(cluster, "", "unknown", None, [unknown.as_reason()])

    @property
    def live_apps(self) -> list[str]:
        return [each.app for each in self.fates if each.exists]

    @property
    def summary(self) -> str:
        """The state in words."""
        words = "has it, future unknown" if self.state == "unknown" and self.live_apps else _WORDS[self.state]
        alike = sum(each.state == self.state for each in self.fates)
        return f"{words} ({alike} of {len(self.fates)})" if 0 < alike < len(self.fates) else words


@dataclass(frozen=True)
class Circumstances:
    """What bears on the answer but is not in the ApplicationSet's spec, worded for the viewer."""

    failure: str = ""  # why the controller fails although the generators may work
    doubt: Unknown | None = None  # why its next pass is unknown
    note: str = ""
    in_status: Collection[str] = ()  # the Applications that the status lists
    hides_apps: bool = False  # whether it may have Applications that the viewer may not get


class Explainer:
    """Explains one ApplicationSet for any cluster that the viewer may get."""

    def __init__(
        self,
        appset: AppSet,
        environment: Environment,
        live: LiveApplications,
        circumstances: Circumstances,
        now: datetime,
    ) -> None:
        access = environment.access
        self._guarded = not access.all_clusters
        self._environment = replace(environment, access=replace(access, all_clusters=True))
        self._circumstances, self._now = circumstances, now
        self._result = evaluate(appset, self._environment)
        self._presence = Presence(self._result, environment.snapshot, live, access, circumstances.in_status)

    @cached_property
    def _failures(self) -> list[str]:
        """Why the controller fails. An error can name any cluster, so only those who see all of them get it."""
        errors = [_HIDDEN if self._guarded else str(each) for each in self._result.generation.errors]
        causes = errors or filter(None, [self._circumstances.failure])
        return [f"the ApplicationSet fails, so Argo CD changes none of its Applications: {each}" for each in causes]

    @cached_property
    def _doubts(self) -> list[Unknown]:
        doubts = [Unknown(_HIDDEN) if self._guarded else each for each in self._result.generation.unknown]
        return [*doubts, *filter(None, [self._circumstances.doubt])]

    def explain(self, cluster: str) -> ClusterExplanation:
        """Takes a name or a server URL. The cluster need not be registered."""
        target = TargetCluster(cluster, self._environment.snapshot, self._now, self._guarded)
        generation, doubts = self._result.generation, list(self._doubts)
        names = sorted({app.name for app in generation.apps if target.is_destination_of(app.application)})
        try:
            causes = list(self._of_placements(target) if self._result.halted else self._of_generators(target, names))
        except LimitExceeded as limit:
            causes, doubts = [], [*doubts, limit]
        if target.is_taken_at_random and any(target.shares_name_with(app.application) for app in generation.apps):
            doubts.append(Unknown("several cluster secrets have its name, and Argo CD takes one of them at random"))
        outlook = Outlook(fails=bool(self._failures), is_unknown=bool(doubts) and not self._failures)
        fates = list(self._presence.on(target, outlook))
        gap = None if fates else self._gap(target)
        state: State = "unknown" if gap or outlook.is_unknown else "absent"
        state = min((each.state for each in fates), key=STATES.index, default=state)
        valid = [] if self._failures or doubts else [name for name in names if name in self._result.valid]
        reasons = [
            *_of_fates(fates),
            *([f"the ApplicationSet generates {listed(valid)} for it"] if valid and not fates else []),
            *(self._failures or (each.as_reason() for each in doubts)),
            *([gap.as_reason()] if gap else []),
            *filter(None, [self._circumstances.note]),
            *causes,
        ]
        selected = None if outlook.is_unknown else bool(valid)
        return ClusterExplanation(target.name, target.server, state, selected, _first_of(reasons), valid, fates)

    def _gap(self, target: TargetCluster) -> Unknown | None:
        """Says why the cluster may have an Application although none was found."""
        if self._presence.unread:
            return self._presence.unread
        if self._circumstances.hides_apps:
            return Unknown("it may have an Application that you may not get; an admin can tell")
        if self._presence.may_lack_owner(target):
            remedy = "import `kubectl get applications -A -o json`"
            return Unknown(f"its Applications were imported without their owners; {remedy}")
        return None

    def _of_placements(self, target: TargetCluster) -> Iterator[str]:
        """Gives what OCM decides, which holds even where the generators fail."""
        for generator in decision_generators({"spec": self._result.appset.spec}):
            if not is_templated(generator):
                yield from explain_placements(generator, target)

    def _of_generators(self, target: TargetCluster, names: list[str]) -> Iterator[str]:
        result, spec = self._result, self._result.appset.spec
        for name in names:
            if name not in result.valid:
                yield f"Argo CD leaves an invalid Application alone: {result.invalid[name].reason}"
        with generator_context(result.appset, self._environment) as target.context:
            for number, generator in enumerate(spec["generators"], 1):
                prefix = f"generator {number}: " if len(spec["generators"]) > 1 else ""
                yield from (prefix + reason for reason in explain_generator(generator, target))
        if names or target.is_taken_at_random:
            return
        if any(target.is_named_in(app.params) for app in result.generation.apps):
            yield "a parameter set names it, but the template's `destination` is another cluster"
        elif "{{" not in str(spec["template"]["spec"]["destination"]):
            yield "the template's `destination` is fixed, and is another cluster"


def _of_fates(fates: list[Fate]) -> Iterator[str]:
    alike: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for fate in fates:
        alike[fate.exists, fate.cause].append(fate.app)
    for (exists, cause), apps in alike.items():
        named = f"the Application{'s' * (len(apps) > 1)} {listed(apps)}"
        fact = f"it has {named}" if exists else f"the ApplicationSet generates {named} for it"
        yield f"{fact}{'; for each,' if len(apps) > 1 else ':'} {cause}" if cause else fact


def _first_of(reasons: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(each.rstrip(".") for each in reasons))
    more = [f"there are {len(distinct) - _REASONS_SHOWN} more reasons"] if len(distinct) > _REASONS_SHOWN else []
    return distinct[:_REASONS_SHOWN] + more or ["the ApplicationSet has no generator that gives anything"]
