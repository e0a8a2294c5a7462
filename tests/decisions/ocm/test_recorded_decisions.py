"""Decisions recorded from OCM's placement controller (00f84c3) on a real API server.

No script renews them: that takes the controller, built from OCM's source. Each case holds its input objects.
"""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from decisions import ocm
from decisions.base.snapshot import Snapshot
from decisions.ocm.change import redecide
from decisions.ocm.engine import Scheduling
from decisions.ocm.hub import Hub
from inventory.kube.objects import GroupKind, ObjectName, labels_of

CASES = json.loads(Path(__file__).with_name("recorded_decisions.json").read_text())
NOW = datetime(2026, 12, 25, tzinfo=UTC)
each_case = pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])


@each_case
def test_the_engine_agrees_with_the_controller_at_rest(case):
    hub = Hub(Snapshot().changed(case["hub"]), NOW)

    chosen = {str(name): sorted(Scheduling(hub, obj).chosen) for name, obj in hub.snapshot.of(ocm.PLACEMENT).items()}

    assert chosen == case["before"]


@each_case
def test_a_change_moves_what_the_controller_moved(case):
    before = Snapshot().changed(case["hub"])
    removed = [
        (GroupKind(ocm.GROUP, each["kind"]), ObjectName(each.get("namespace") or "", each["name"]))
        for each in case["remove"]
    ]

    result = redecide(before, before.changed(case["apply"], removed), NOW)

    real = Hub(result.snapshot, NOW).real
    assert {str(name): sorted(real.clusters(name)) for name in real.objects} == case["after"]
    assert result.unknown == {}
    assert {move["placement"]: (move["added"], move["removed"]) for move in result.moves} == {
        name: (sorted(set(after) - set(case["before"][name])), sorted(set(case["before"][name]) - set(after)))
        for name, after in case["after"].items()
        if after != case["before"][name]
    }


def test_decision_objects_are_named_and_labelled_as_the_controller_does():
    recorded = Snapshot().changed(CASES[0]["hub"])
    others = [obj for obj in CASES[0]["hub"] if obj["kind"] not in ("Placement", "PlacementDecision")]
    bare = Snapshot().changed(others)

    made = redecide(bare, bare.changed(recorded.of(ocm.PLACEMENT).values()), NOW).snapshot

    def shapes(snapshot):
        objects = snapshot.of(ocm.PLACEMENT_DECISION).items()
        return {name: (labels_of(obj), len(obj.get("status", {}).get("decisions") or [])) for name, obj in objects}

    assert shapes(made) == shapes(recorded)
