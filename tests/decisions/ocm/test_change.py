from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decisions import ocm
from decisions.ocm.change import redecide
from decisions.ocm.engine import Scheduling
from decisions.ocm.hub import Hub
from inventory.kube.objects import MalformedObject, ObjectName, labels_of
from tests.support.chains import binding, cluster, cluster_set, decision, placement, predicate
from tests.support.hubs import NOW, changed, snapshot_of

WEB = ObjectName("argocd", "web")
MAINTENANCE = [{"key": "maintenance", "effect": "NoSelect"}]


def hub(*objects):
    return snapshot_of(cluster_set(), binding(), *map(cluster, "abcd"), *objects)


def after(before, *put, remove=()):
    return redecide(before, changed(before, put, remove), NOW)


def moves(before, *put, remove=()):
    return [(move["added"], move["removed"]) for move in after(before, *put, remove=remove).moves]


def explain_cluster(snapshot, name, cluster, now):
    return Scheduling(Hub(snapshot, now), snapshot.get(ocm.PLACEMENT, *name)).explain(cluster).reasons


def test_each_cluster_is_explained():
    snapshot = hub(cluster("e", MAINTENANCE), placement(numberOfClusters=3), decision("a", "b", "c"))

    assert explain_cluster(snapshot, WEB, "e", NOW) == ["out: taint maintenance is not tolerated"]
    assert explain_cluster(snapshot, WEB, "d", NOW)[0].startswith("out: ranked 4th of 3 wanted")
    assert explain_cluster(snapshot, WEB, "a", NOW)[0].startswith("in: ")


def test_the_real_decision_leads_and_a_difference_is_said():
    reasons = explain_cluster(hub(cluster("a", MAINTENANCE), placement(), decision(*"abcd")), WEB, "a", NOW)

    assert reasons[0].startswith("in: ")
    assert "differs" in reasons[0]
    assert "maintenance" in reasons[1]


def test_drift_is_not_blamed_on_a_change():
    drifted = hub(cluster("a", MAINTENANCE), placement(), decision("a", "b", "c"))

    assert moves(drifted, cluster("e")) == [(["e"], [])]


def test_a_removal_is_not_hidden_by_drift_in_the_ranking():
    unsteady = placement(numberOfClusters=1, prioritizerPolicy={"mode": "Exact"})

    assert moves(hub(unsteady, decision("c")), cluster("c", MAINTENANCE)) == [(["a"], ["c"])]


def test_a_removed_placement_takes_its_decisions_along():
    result = after(hub(placement(), decision(*"abcd")), remove=[placement()])

    assert result.moves == [{"placement": "argocd/web", "added": [], "removed": [*"abcd"]}]
    assert result.snapshot.of(ocm.PLACEMENT_DECISION) == {}


def test_a_placement_with_scheduling_disabled_keeps_its_decisions():
    paused = placement()
    paused["metadata"]["annotations"] = {ocm.SCHEDULING_DISABLED_ANNOTATION: "true"}

    assert moves(hub(paused, decision(*"abcd")), remove=[binding()]) == []


def test_a_removal_that_a_toleration_only_postpones_is_reported():
    patient = placement(tolerations=[{"key": "maintenance", "operator": "Exists", "tolerationSeconds": 60}])

    result = after(hub(patient, decision(*"abcd")), cluster("a", MAINTENANCE))

    assert result.moves == []
    assert result.later == [{"placement": "argocd/web", "cluster": "a", "at": "2026-06-01T12:01:00+00:00"}]


def test_unknown_cel_is_unknown_but_a_sure_removal_still_shows():
    before = hub(placement(predicates=predicate(celSelector={"celExpressions": ["isIP('a')"]})), decision("a", "b"))

    result = after(before, cluster("b", env="qa"), remove=[cluster("a")])

    assert list(result.unknown) == [WEB]
    assert [move["removed"] for move in result.moves] == [["a"]]


def test_a_hub_that_cannot_be_read_in_full_is_unknown():
    before = replace(hub(placement(), decision("a")), unreadable={ocm.MANAGED_CLUSTER: "forbidden"})

    result = after(before, placement(numberOfClusters=0))

    assert (result.moves, list(result.unknown)) == ([], [WEB])


def test_groups_come_first_and_objects_hold_at_most_a_hundred():
    canary = {"groupName": "canary", "groupClusterSelector": {"labelSelector": {"matchLabels": {"canary": "yes"}}}}
    strategy = {"groupStrategy": {"decisionGroups": [canary], "clustersPerDecisionGroup": "60%"}}
    before = hub(cluster("z", canary="yes"), *(cluster(f"n{number:03}") for number in range(246)))

    made = after(before, placement(decisionStrategy=strategy)).snapshot.of(ocm.PLACEMENT_DECISION)

    assert [
        (name.name, labels_of(obj)[ocm.GROUP_INDEX_LABEL], len(obj["status"]["decisions"]))
        for name, obj in made.items()
    ] == [
        ("web-decision-1", "0", 1),
        ("web-decision-2", "1", 100),
        ("web-decision-3", "1", 51),
        ("web-decision-4", "2", 99),
    ]


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        (placement(numberOfClusters="3"), "spec.numberOfClusters"),
        (placement(predicates=predicate(labelSelector={"matchLabels": {"gpu": True}})), "matchLabels.gpu"),
        (placement(prioritizerPolicy={"configurations": [{"weight": 11}]}), "configurations[0].weight"),
        (cluster("a", [{"key": "k", "effect": "NoSchedule"}]), "spec.taints[0].effect"),
        (cluster_set(selectorType="Labels"), "selectorType"),
    ],
)
def test_what_the_api_server_would_refuse_is_refused_by_field(bad, field):
    with pytest.raises(MalformedObject) as refusal:
        snapshot_of(bad)

    assert field in str(refusal.value)


CLUSTERS = st.builds(cluster, st.sampled_from("abcde"), st.sampled_from([[], MAINTENANCE]), env=st.sampled_from("xy"))
PLACEMENTS = st.builds(
    placement,
    numberOfClusters=st.none() | st.integers(0, 4),
    predicates=st.sampled_from([[], predicate(labelSelector={"matchLabels": {"env": "x"}})]),
)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.lists(CLUSTERS, max_size=4), PLACEMENTS, st.lists(CLUSTERS | PLACEMENTS, min_size=1, max_size=3))
def test_without_drift_the_short_cuts_give_what_deciding_afresh_gives(clusters, first, change):
    at_rest = after(hub(*clusters), first).snapshot

    result = after(at_rest, *change)

    edited = changed(at_rest, change)
    afresh = Scheduling(Hub(edited, NOW), edited.of(ocm.PLACEMENT)[WEB]).chosen
    assert set(Hub(result.snapshot, NOW).real.clusters(WEB)) == afresh
