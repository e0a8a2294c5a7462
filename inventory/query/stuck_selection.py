"""The Applications that have a problem which counts, each under its gravest."""

from collections import Counter
from typing import NamedTuple, get_args

import numpy as np
from django.utils import timezone

from inventory.argocd.problems import Problem, ProblemName, counts_at
from inventory.index.columns import Ints
from inventory.query.filters import Criteria, one_of
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import OwnMatch, ResourceFilters
from inventory.query.selection import Selection

PROBLEMS: tuple[ProblemName, ...] = get_args(ProblemName)


class StuckFilters(ResourceFilters):
    problem = OwnMatch(f"What the app waits for or suffers from: {', '.join(PROBLEMS)}.", one_of(*PROBLEMS))
    cause = OwnMatch("The `cause` of a row, which the apps that are stuck for one reason share.")


class Causes(NamedTuple):
    """Positions in `StuckSelection.slots`, grouped by cause. The oldest comes first, among and within the groups."""

    members: Ints
    starts: Ints
    sizes: Ints

    def members_of(self, group: int) -> Ints:
        return self.members[self.starts[group] : self.starts[group] + self.sizes[group]]


class StuckSelection:
    """Beside the filters on apps it applies `problem`, and then `cause`."""

    def __init__(self, fleet: Fleet, criteria: Criteria) -> None:
        self.selection, self.counts = Selection(fleet, criteria), counts_at(timezone.now())
        frame, counts = fleet.frame, self.counts
        slots, column = frame.order[self.selection.apps.take(frame.order)], frame["problems"]
        # Many apps have the same problems, and most have none, so each distinct value is judged once.
        codes, of_slots, self._apps = np.unique(column.codes(slots), return_inverse=True, return_counts=True)
        self._values: list[tuple[Problem, ...]] = list(map(column.vocabulary.words.__getitem__, codes.tolist()))
        wanted = {name for name in PROBLEMS if criteria.keeps({"problem": name})}
        self._gravest: dict[int, Problem] = {}
        for value, problems in enumerate(self._values):
            for each in problems:
                if each.name in wanted and counts(each):
                    self._gravest[value] = each
                    break
        if "cause" in criteria.names():
            kept = {
                cause for cause in {each.cause for each in self._gravest.values()} if criteria.keeps({"cause": cause})
            }
            self._gravest = {value: each for value, each in self._gravest.items() if each.cause in kept}
        # Where no time is known, it may be the oldest.
        times = [each.since.time for each in self._gravest.values()]
        rank_of, ranks = {time: rank for rank, time in enumerate(sorted(set(times)))}, np.full(len(codes), -1)
        ranks[list(self._gravest)] = list(map(rank_of.__getitem__, times))
        stuck = np.flatnonzero(ranks.take(of_slots) >= 0)
        stuck = stuck[np.argsort(ranks.take(of_slots[stuck]), kind="stable")]
        self.slots: Ints = slots[stuck]  # oldest first
        self._of_slots = of_slots[stuck]

    def problems(self, position: int) -> tuple[Problem, list[Problem]]:
        """The problem that an app is listed under, and its others."""
        value = int(self._of_slots[position])
        gravest = self._gravest[value]
        return gravest, [each for each in self._values[value] if each is not gravest and self.counts(each)]

    def count_by_problem(self) -> Counter[str]:
        """Counts an app under each of its problems, whatever `problem` and `cause` ask for."""
        found = Counter[str]()
        for problems, apps in zip(self._values, self._apps.tolist(), strict=True):
            for name in {each.name for each in problems if self.counts(each)}:
                found[name] += apps
        return found

    def causes(self) -> Causes:
        """An app whose cause is not known is a group of its own."""
        numbers, of_values = {"": 0}, np.zeros(len(self._values), np.int64)
        of_values[list(self._gravest)] = [
            numbers.setdefault(each.cause, len(numbers)) for each in self._gravest.values()
        ]
        keys = of_values.take(self._of_slots)
        keys = np.where(keys > 0, keys, -np.arange(len(keys)))
        _, firsts, groups, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        sizes = sizes[np.argsort(firsts)]
        return Causes(np.argsort(firsts.take(groups), kind="stable"), np.cumsum(sizes) - sizes, sizes)
