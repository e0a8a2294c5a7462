"""The apps, resources and health that a list shows beside each cluster, project or ApplicationSet."""

from collections import Counter, defaultdict
from typing import Any, TypedDict

from inventory.query.selection import Selection


class TotalsKeys(TypedDict):
    apps: int
    resources: int
    health: dict[str, int]


class Totals:
    """The matching apps and resources, and the apps by health, for each combination of some dimensions."""

    def __init__(self, selection: Selection, *names: str) -> None:
        slots = selection.app_slots
        keys = zip(*(selection.values(name) for name in names), strict=True)
        self._resources: Counter[tuple[Any, ...]] = Counter()
        self._health: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
        healths, sizes = selection.values("app_health"), selection.sizes.take(slots).tolist()
        for key, health, size in zip(keys, healths, sizes, strict=True):
            self._resources[key] += size
            self._health[key][health] += 1

    def of(self, *key: Any) -> TotalsKeys:
        health = dict(sorted(self._health.get(key, {}).items()))
        return {"apps": sum(health.values()), "resources": self._resources[key], "health": health}
