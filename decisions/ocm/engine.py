"""Decide one Placement as OCM's controller does, with the reason for each cluster."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from decisions import ocm
from decisions.base.errors import Unknown
from decisions.ocm.filters import (
    Misconfigured,
    Obstacle,
    Predicate,
    check_tolerations,
    judge_taints,
    predicate_obstacles,
)
from decisions.ocm.groups import decision_groups, read_groups
from decisions.ocm.hub import Hub
from decisions.ocm.prioritizers import Prioritizer, read_prioritizers
from inventory.kube.objects import Object, annotations_of, dig, list_at, map_at, object_name
from inventory.kube.selectors import SelectorError


class Screening(NamedTuple):
    """What predicates and taints say about a cluster, before ranking."""

    obstacles: list[Obstacle]
    tolerated_until: datetime | None = None

    @property
    def passes(self) -> bool | None:
        if not self.obstacles:
            return True
        return False if any(each.is_certain for each in self.obstacles) else None

    @property
    def unknown(self) -> Unknown | None:
        return self.obstacles[0].unknown if self.passes is None else None

    @property
    def causes(self) -> set[str]:
        return {each.cause for each in self.obstacles if each.is_certain}


@dataclass(frozen=True)
class Verdict:
    selected: bool | None  # None: unknown
    reasons: list[str]


def _ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _listed(names: tuple[str, ...] | list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


class Scheduling:
    """One Placement on one hub. Everything is worked out on demand, so asking about one cluster is cheap."""

    def __init__(self, hub: Hub, placement: Object) -> None:
        self.hub = hub
        self.placement = placement
        self.name = object_name(placement)
        self.wanted: int | None = dig(placement, "spec", "numberOfClusters")
        self.tolerations: list[Object] = list_at(placement, "spec", "tolerations")
        self.predicates: list[Predicate] = []
        self.prioritizers: list[Prioritizer] = []
        self.screenings: dict[str, Screening] = {}
        # Such a Placement selects nothing.
        self.misconfigured: Misconfigured | None = None
        try:
            for index, predicate in enumerate(list_at(placement, "spec", "predicates")):
                path = f"spec.predicates[{index}].requiredClusterSelector"
                self.predicates.append(Predicate.read(map_at(predicate, "requiredClusterSelector"), path))
            check_tolerations(self.tolerations)
            self.prioritizers = read_prioritizers(map_at(placement, "spec", "prioritizerPolicy"))
        except Misconfigured as problem:
            self.misconfigured = problem
        self.invalid_group = read_groups(placement)[1]

    @cached_property
    def real(self) -> frozenset[str]:
        return frozenset(self.hub.real.clusters(self.name))

    @cached_property
    def paused(self) -> str:
        """Why the controller has been told to leave the decisions alone."""
        if dig(self.placement, "metadata", "deletionTimestamp"):
            return "the Placement is being deleted"
        if annotations_of(self.placement).get(ocm.SCHEDULING_DISABLED_ANNOTATION) == "true":
            return "an annotation disables scheduling"
        return ""

    @cached_property
    def stuck(self) -> str:
        """Why the controller fails before it gets to the decisions."""
        try:
            self.hub.candidates(self.placement)
        except SelectorError as problem:
            return str(problem)
        return "`spec.numberOfClusters` is negative" if (self.wanted or 0) < 0 and not self.misconfigured else ""

    @property
    def frozen(self) -> str:
        return self.paused or self.stuck

    @cached_property
    def candidates(self) -> frozenset[str]:
        return frozenset() if self.stuck else self.hub.candidates(self.placement)

    @cached_property
    def missing_input(self) -> Unknown | None:
        uses_scores = self.wanted is not None and any(each.add_on for each in self.prioritizers)
        needs = [ocm.ADD_ON_SCORE] if uses_scores else []
        return None if self.misconfigured else self.hub.missing_input(self.name, needs)

    @property
    def is_per_cluster(self) -> bool:
        """Whether each cluster's fate is independent of the others."""
        return self.wanted is None and not self.invalid_group

    def screen(self, name: str) -> Screening:
        if name not in self.screenings:
            self.screenings[name] = self._screen(name)
        return self.screenings[name]

    def _screen(self, name: str) -> Screening:
        if self.misconfigured:
            return Screening([Obstacle("misconfigured", f"the Placement selects nothing: {self.misconfigured}")])
        if self.missing_input:
            return Screening([Obstacle("missing input", self.missing_input)])
        cluster = self.hub.clusters.get(name)
        if cluster is None:
            return Screening([Obstacle("absent", "the hub has no ManagedCluster of that name")])
        if name not in self.candidates:
            return Screening([Obstacle("set", self._why_no_candidate(name))])
        obstacles = [Obstacle("absent", "the ManagedCluster is being deleted")] if cluster.is_deleting else []
        obstacles += predicate_obstacles(self.predicates, cluster, self.hub)
        if not cluster.taints:
            return Screening(obstacles)
        untolerated, deadline = judge_taints(cluster, self.tolerations, name in self.real, self.hub.now)
        return Screening(obstacles + untolerated, deadline)

    def _may_hold(self, set_name: str, cluster: str) -> bool:
        try:
            return cluster in self.hub.members(set_name)
        except SelectorError:
            return True

    def _why_no_candidate(self, cluster: str) -> str:
        """Names a missing binding only where it would help."""
        unbound, namespace = self.hub.unbound_sets(self.placement), self.name.namespace
        helpful = [each for each in unbound if self._may_hold(each, cluster)]
        others = [*self.hub.eligible_sets(self.placement), *(each for each in unbound if each not in helpful)]
        texts = [f"it is in none of the Placement's cluster sets ({_listed(others)})"] if others else []
        if helpful:
            texts.append(f"cluster set {_listed(helpful)} is not bound to `{namespace}`")
        return "; ".join(texts) or f"no cluster set is bound to `{namespace}`"

    @cached_property
    def unknown(self) -> Unknown | None:
        """Why the decision as a whole cannot be worked out."""
        if self.frozen:
            return None
        undecided = (self.screen(name) for name in sorted(self.candidates))
        balances = self.wanted is not None and any(each.built_in == "Balance" for each in self.prioritizers)
        if balances and ocm.PLACEMENT_DECISION in self.hub.snapshot.own_namespace_only:
            return Unknown("Balance counts the decisions of all namespaces, and only Argo CD's can be read")
        return self.missing_input or next((each.unknown for each in undecided if each.unknown), None)

    @cached_property
    def _feasible(self) -> list[str]:
        return [name for name in sorted(self.candidates) if self.screen(name).passes]

    @cached_property
    def _scores(self) -> list[tuple[Prioritizer, dict[str, int]]]:
        clusters = [self.hub.clusters[name] for name in self._feasible]
        return [(each, each.scores(clusters, self.name, self.hub)) for each in self.prioritizers]

    @cached_property
    def _totals(self) -> dict[str, int]:
        totals = dict.fromkeys(self._feasible, 0)
        for prioritizer, scores in self._scores:
            for name in totals:
                totals[name] += prioritizer.weight * scores.get(name, 0)
        return totals

    @cached_property
    def _ranks(self) -> dict[str, int]:
        ranked = sorted(self._feasible, key=lambda name: -self._totals[name])  # stable, so ties go by name
        return {name: rank for rank, name in enumerate(ranked, 1)}

    @cached_property
    def chosen(self) -> frozenset[str]:
        """The clusters that the controller would write; incomplete where `unknown` is set."""
        if self.frozen:
            return self.real
        names = self._feasible if self.wanted is None else list(self._ranks)[: self.wanted]
        if self.invalid_group:
            names = [name for _, members in decision_groups(self.placement, names, self.hub) for name in members]
        return frozenset(names)

    def selects(self, name: str) -> bool | None:
        """The verdict without its reasons; None if it is unknown."""
        if self.frozen:
            return name in self.real
        passes = self.screen(name).passes
        if not passes or self.is_per_cluster:
            return passes
        return None if self.unknown else name in self.chosen

    def disagreements(self) -> list[str]:
        """Lists the clusters on which this engine and the controller's real decision disagree."""
        if self.name not in self.hub.real.objects:
            return []
        names = sorted(self.candidates | self.real)
        return [name for name in names if self.selects(name) not in (None, name in self.real)]

    def verdict(self, name: str) -> Verdict:
        if self.frozen:
            is_in = name in self.real
            return Verdict(is_in, [f"{'in' if is_in else 'out'}: the decisions stay as they are, since {self.frozen}"])
        screening = self.screen(name)
        if screening.passes is None:
            return Verdict(None, [each.unknown.as_reason() for each in screening.obstacles if each.unknown])
        if not screening.passes:
            return Verdict(False, [f"out: {each.text}" for each in screening.obstacles if each.is_certain])
        if not self.is_per_cluster and self.unknown:
            return Verdict(None, [Unknown(f"the ranking cannot be worked out: {self.unknown}").as_reason()])
        if self.wanted is not None and self._ranks[name] > self.wanted:
            return Verdict(False, [f"out: {self._rank_text(name)}"])
        if self.invalid_group and name not in self.chosen:
            return Verdict(False, [f"out: {self.invalid_group}"])
        sets = [each for each in self.hub.eligible_sets(self.placement) if name in self.hub.members(each)]
        matching = " and matches the predicates" if self.predicates else ""
        reasons = [f"in: it is in cluster set {_listed(sets)}{matching}"]
        if self.wanted is not None:
            reasons.append(f"in: {self._rank_text(name)}")
        if screening.tolerated_until:
            reasons.append(f"in: but its taint is tolerated only until {screening.tolerated_until.isoformat()}")
        return Verdict(True, reasons)

    def main_obstacle(self, name: str) -> str:
        """Why a candidate is not in the real decision, in words that clusters with the same reason share."""
        if self.frozen or self.name not in self.hub.real.objects:
            return self.frozen or "the controller has not decided this Placement yet"
        if obstacles := self.screen(name).obstacles:
            return next((each.text for each in obstacles if each.is_certain), "argoview cannot tell why")
        if self.selects(name) is False:
            return str(self.invalid_group or f"ranked below the {self.wanted} wanted")
        return "it passes the Placement's filters"

    def _rank_text(self, name: str) -> str:
        parts = ", ".join(f"{each} {scores.get(name, 0)} × {each.weight}" for each, scores in self._scores)
        score = f"score {self._totals[name]}: {parts}; ties go by name" if parts else "by name"
        return f"ranked {_ordinal(self._ranks[name])} of {self.wanted} wanted ({score})"

    def explain(self, name: str) -> Verdict:
        """Gives the controller's real decision with this engine's reasons, and says where the two differ."""
        ours = self.verdict(name)
        if self.name not in self.hub.real.objects:
            return Verdict(False, [*ours.reasons, "the controller has not decided this Placement yet"])
        really = name in self.real
        if ours.selected == really:
            return ours
        fact = f"{'in' if really else 'out'}: the controller's decision {'has' if really else 'does not have'} it"
        if ours.selected is None:
            return Verdict(really, [fact, *ours.reasons])
        return Verdict(
            really, [f"{fact}, which differs from argoview's engine", *(f"engine: {r}" for r in ours.reasons)]
        )
