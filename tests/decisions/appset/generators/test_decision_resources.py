"""Expected values follow applicationset/generators/duck_type.go of Argo CD (37ee009)."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decisions.appset.generators.decision_resources import read_decisions, read_decisions_leniently
from inventory.kube.objects import GroupKind
from tests.support import chains
from tests.support.hubs import changed, snapshot_of

healthy = snapshot_of(*chains.HEALTHY)
BLUE = {"configMapRef": "shards", "name": "blue"}
WEB = {"configMapRef": "ocm", "labelSelector": {"matchLabels": {f"{chains.OCM}/placement": "web"}}}


def read(status):
    return read_decisions(changed(healthy, [chains.shard(status)]), BLUE)


def test_every_key_of_an_entry_becomes_text_as_go_prints_it():
    entry = {
        "id": "eu-1",
        "n": 1000000,
        "f": 1234567.5,
        "g": 0.25,
        "on": True,
        "no": None,
        "m": {"b": [1, "x"], "a": 2},
    }

    assert read({"targets": [entry]}).params == [
        {
            **{"name": "eu-1", "server": "https://eu-1.example.com", "id": "eu-1", "n": "1000000"},
            **{"f": "1.2345675e+06", "g": "0.25", "on": "true", "no": "<nil>", "m": "map[a:2 b:[1 x]]"},
        }
    ]


def test_entries_override_name_and_server_and_duplicates_stay():
    params = read({"targets": [{"id": "in-cluster", "name": "hub"}] * 2}).params

    assert params == [{"id": "in-cluster", "name": "hub", "server": "https://kubernetes.default.svc"}] * 2


@pytest.mark.parametrize("status", [None, {}, {"targets": []}, {"targets": [{"id": "stranger"}, {"x": "eu-1"}]}])
def test_these_give_no_apps_and_no_error(status):
    result = read(status)

    assert (result.params, result.error, result.unknown) == ([], "", None)


@pytest.mark.parametrize("status", [{"other": []}, {"targets": None}, {"targets": ["eu-1"]}, "Ready"])
def test_these_make_the_controller_panic(status):
    assert read(status).error.endswith("the controller panics")


def test_a_selector_reads_every_object_in_argo_cds_namespace():
    spread = [chains.decision("eu-1"), chains.decision("us-1", number=2), chains.decision("us-1", namespace="team")]

    assert [each["name"] for each in read_decisions(changed(healthy, spread), WEB).params] == ["eu-1", "us-1"]


@pytest.mark.parametrize("spelling", [{"kind": "PlacementDecision"}, {"kind": None, "resource": "placementdecisions"}])
def test_what_people_write_fails_in_argo_cd_but_still_shows(spelling):
    snapshot = changed(healthy, [chains.config_map(**spelling)])

    assert read_decisions(snapshot, WEB).error
    assert read_decisions(snapshot, WEB).params == []
    assert [each.cluster for each in read_decisions_leniently(snapshot, WEB).decisions] == ["eu-1", "us-1"]


def test_an_unreadable_kind_is_unknown_and_not_empty():
    result = read_decisions(replace(healthy, unreadable={GroupKind("fleet.example.com", "Shard"): "forbidden"}), BLUE)

    assert "forbidden" in result.unknown.reason
    assert not result.error


def test_one_secret_with_a_broken_config_fails_the_generator():
    broken = chains.secret("ap-1")
    broken["stringData"]["config"] = "{"

    assert "not JSON" in read_decisions(changed(healthy, [broken]), WEB).error


JSON = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(["eu-1", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["targets", "id"]), inner),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(JSON)
def test_any_status_gives_an_error_or_texts_for_registered_clusters(status):
    result = read(status)

    assert not (result.error and result.params)
    assert all(each["name"] == "eu-1" and {type(value) for value in each.values()} == {str} for each in result.params)
