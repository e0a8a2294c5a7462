"""Collects a viewer's findings. After a change it runs only the checks that read what changed."""

from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter

import numpy as np
from django.utils import timezone

from inventory.caching import remembered
from inventory.findings.questions import failed_questions
from inventory.findings.registry import APP_CHECKS, FLEET_CHECKS, INSTANCE_CHECKS, VIEWERS_KEPT
from inventory.findings.rows import FindingRow, row_of
from inventory.index.columns import Bools, resized
from inventory.index.instances import InstanceView
from inventory.kube.objects import APP_PROJECT
from inventory.query.fleet import Fleet
from inventory.query.selection import select

_ORDER = itemgetter("severity", "code", "instance", "object", "message")


@dataclass(frozen=True)
class _AppRows:
    """The findings of the app checks, and the state that they are of."""

    table_id: object = None
    checked: Bools = field(default_factory=lambda: np.empty(0, bool))
    surroundings: dict[str, object] = field(default_factory=dict)  # by instance
    by_slot: dict[int, list[FindingRow]] = field(default_factory=dict)

    def updated(self, fleet: Fleet) -> "_AppRows":
        frame, visible = fleet.frame, select(fleet).apps
        surroundings = {name: _surroundings(fleet, view) for name, view in fleet.instances.items()}
        holds = np.zeros(len(visible), bool)
        if self.table_id is frame.table_id:
            changed = [name for name, stamp in surroundings.items() if self.surroundings.get(name) != stamp]
            holds = visible & resized(self.checked, len(visible)) & ~frame["instance"].among(changed)
        by_slot = {slot: rows for slot, rows in self.by_slot.items() if slot < len(holds) and holds[slot]}
        apps = select(fleet).among(~holds)
        for check in APP_CHECKS if apps.app_count else ():
            for slot, found in check(apps):
                by_slot.setdefault(slot, []).append(row_of(found))
        return _AppRows(frame.table_id, visible, surroundings, by_slot)


def _surroundings(fleet: Fleet, view: InstanceView) -> object:
    """A stamp for what an app check may read beside the app. `places` is renewed with any Secret or ConfigMap."""
    return view.facts, view.contents.places, view.contents.of(APP_PROJECT), fleet.access[view.name].rights


@dataclass(frozen=True)
class _Collection:
    rows: list[FindingRow] = field(default_factory=list)
    of_apps: _AppRows = field(default_factory=_AppRows)
    of_instances: dict[object, list[FindingRow]] = field(default_factory=dict)  # by their stamp


# The stamp has the minute, since some findings depend on how long a state has lasted.
@remembered(
    lambda fleet: (fleet.stamp, timezone.now().timestamp() // 60), key=lambda fleet: fleet.viewer, size=VIEWERS_KEPT
)
def _collect(fleet: Fleet, earlier: _Collection | None = None) -> _Collection:
    earlier = earlier or _Collection()
    of_apps = earlier.of_apps.updated(fleet)
    of_instances: dict[object, list[FindingRow]] = {}
    for name, view in fleet.instances.items():
        stamp = (view.stamp, fleet.access[name].rights)
        if (rows := earlier.of_instances.get(stamp)) is None:
            rows = [row_of(found) for check in INSTANCE_CHECKS for found in check(fleet, view)]
        of_instances[stamp] = rows
    of_fleet = (row_of(found) for check in FLEET_CHECKS for found in check(fleet))
    rows = sorted(chain(*of_instances.values(), *of_apps.by_slot.values(), of_fleet), key=_ORDER)
    return _Collection(rows, of_apps, of_instances)


def finding_rows(fleet: Fleet) -> list[FindingRow]:
    """Returns the viewer's findings, errors first. The list is cached, so do not change it."""
    collected = _collect(fleet).rows
    # Saved questions are no check, since one may itself ask for the findings.
    failed = list(map(row_of, failed_questions(fleet)))
    return sorted([*collected, *failed], key=_ORDER) if failed else collected
