"""The recorded selections are from OCM's scheduler (00f84c3).

No script renews them: that takes a Go program around the scheduler, built with OCM's source.
"""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decisions.ocm.engine import Scheduling
from decisions.ocm.hub import Hub
from tests.support import chains
from tests.support.hubs import NOW, snapshot_of

RECORDED = json.loads(Path(__file__).with_name("recorded_cel.json").read_text())
HUB = Hub(snapshot_of(*RECORDED["hub"]), NOW)


def selection(expression, **selector):
    predicates = chains.predicate(celSelector={"celExpressions": [expression]}, **selector)
    scheduling = Scheduling(HUB, chains.placement(clusterSets=[], predicates=predicates))
    return (
        "misconfigured" if scheduling.misconfigured else "unknown" if scheduling.unknown else sorted(scheduling.chosen)
    )


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: case["expression"].replace("managedCluster", ""))
def test_an_expression_selects_what_ocm_selects(case):
    assert selection(case["expression"]) == case["selects"]


# A few lists in memory, which hold 8**12 numbers when walked.
SHARED = "[dyn(1)]" + ".map(x, dyn([x, x, x, x, x, x, x, x]))" * 12


@pytest.mark.parametrize(
    "expression",
    [
        'ip("10.0.0.1").family() == 4',
        'managedCluster.metadata.creationTimestamp != ""',
        "(" * 200 + "true" + ")" * 200,
        " + ".join(["1"] * 2400) + " > 0",
        "".join(f"[1,2,3,4,5,6,7,8].all(x{depth}, " for depth in range(12)) + "true" + ")" * 12,
        f"{SHARED}.all(x, x == x)",
        f"{SHARED}.all(x, x in [x])",
        f"{SHARED}.all(x, [x].indexOf(x) == 0)",
        f"{SHARED}[?0] != {SHARED}[?0]",
        f"'{'a' * 4000}'.split('').map(x, [{'x,' * 2500}]).size() > 0",
    ],
    ids=["other library", "field not stored", "deep", "long", "costly", "==", "in", "indexOf", "optional", "wide"],
)
def test_what_cannot_be_evaluated_is_unknown(expression):
    assert selection(expression) == "unknown"


def test_a_failure_does_not_spell_out_a_huge_key():
    assert selection(f"dyn(1)[{SHARED}] == 1") == []


def test_unknown_cel_does_not_matter_where_the_labels_already_say_no():
    assert selection("isIP('a')", labelSelector={"matchLabels": {"env": "none"}}) == []


WORDS = [*"()[]{}.,?:!-+*/%<", "==", "&&", "||", " in ", "1", "2.5", '"a"', "true", "null", "x", "managedCluster"]
WORDS += [".metadata", ".labels", ".size()", ".all(x,", ".map(x,", "has(", "int(", "semver(", ".orValue(", ".?name"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=8).map("".join))
def test_any_text_gives_a_selection_or_a_named_failure(text):
    found = selection(text)

    assert found in ("misconfigured", "unknown") or set(found) <= HUB.clusters.keys()
