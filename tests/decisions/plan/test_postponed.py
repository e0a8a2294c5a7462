"""A taint that a Placement tolerates only for a time. `tolerationSeconds` runs from the taint's `timeAdded`."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from decisions.plan.gate import FailOn, exit_status
from decisions.plan.present import present
from inventory.wording import span_of_time
from tests.decisions.plan.scenarios import merged
from tests.support import chains
from tests.support.plans import deploying, run_plan
from tests.support.previews import codes, preview, web_app, what_if

TAINT = {"key": "maintenance", "effect": "NoSelect"}
TAINTED = chains.cluster("eu-1", [TAINT])


def patient(seconds=3600, **spec):
    return chains.placement(
        tolerations=[{"key": "maintenance", "operator": "Exists", "tolerationSeconds": seconds}], **spec
    )


def app_on(cluster):
    app = web_app(cluster, ["Deployment", "Service", "ConfigMap"])
    return merged(app, {"spec": {"destination": {"server": chains.secret(cluster)["stringData"]["server"]}}})


@pytest.fixture(autouse=True)
def fleet(load):
    load(*chains.HEALTHY)
    load(patient(), app_on("eu-1"), app_on("us-1"))


def fates(reply):
    return [(each["app"], each["action"], each["after_seconds"]) for each in reply["changes"]]


def test_the_deletion_is_told_with_its_delay_and_its_cost(api):
    reply = what_if(api, TAINTED)

    assert fates(reply) == [("web-eu-1", "delete", 3600)]
    assert reply["changes"][0]["note"] == "After 1 hour, this app is deleted, with 3 resources."
    assert present(reply).headline == "Doing this deletes Application `web-eu-1` on eu-1, after 1 hour"
    assert (reply["unknown"], reply["decisions"], codes(reply["warnings"])) == ([], [], ["removal-postponed"])


def test_no_gate_passes_a_later_deletion(api):
    reply = what_if(api, TAINTED)

    assert [exit_status(reply, each)[0] for each in (None, FailOn.DELETE, FailOn.DATA_LOSS)] == [4, 3, 4]


def test_an_appset_that_fails_for_now_does_not_open_the_gate(api, load):
    broken = chains.config_map(kind="PlacementDecision")
    load(broken, chains.appset(status=chains.error_status("forbidden")))

    reply = what_if(api, TAINTED)

    assert "appset-frozen" in codes(reply["warnings"])
    assert exit_status(reply, FailOn.DELETE)[0] == 4


def test_each_taint_has_its_own_delay(api):
    added = (datetime.now(UTC) - timedelta(minutes=40)).isoformat()

    reply = what_if(api, TAINTED, chains.cluster("us-1", [TAINT | {"timeAdded": added}]))

    assert [(app, round(seconds / 60)) for app, _, seconds in fates(reply)] == [("web-eu-1", 60), ("web-us-1", 20)]


def test_the_cluster_that_takes_its_place_gets_its_app_just_as_late(api, load):
    load(patient(numberOfClusters=2), chains.cluster("zz-1"), chains.secret("zz-1"))

    assert fates(what_if(api, TAINTED)) == [("web-eu-1", "delete", 3600), ("web-zz-1", "create", 3600)]


def test_an_expiry_that_is_not_worked_out_is_unknown(api, monkeypatch):
    monkeypatch.setattr("decisions.ocm.change._EXPIRIES_DECIDED", 0)

    [unknown] = what_if(api, TAINTED)["unknown"]

    assert unknown["reason"].startswith("after 1 hour, the Placement `argocd/web` drops `eu-1`")


def test_a_preview_names_the_delay(api):
    assert ("web-eu-1", "delete", 3600) in fates(preview(api, chains.appset(), TAINTED))


def test_a_plan_does_not_say_at_once(cli, load, tmp_path, settings):
    settings.ARGOVIEW_HOME = tmp_path / "home"
    before, after = {"hub/eu-1.yaml": chains.cluster("eu-1")}, {"hub/eu-1.yaml": TAINTED}
    load(deploying("hub", before, path="hub", cluster="https://kubernetes.default.svc"))

    ran = run_plan(cli, tmp_path, before, after, "--fail-on", "delete")
    reply = json.loads(run_plan(cli, tmp_path, before, after, "-o", "json").out)

    assert ran.code == 3
    assert ran.out.startswith("Merging this deletes Application web-eu-1 on eu-1, after 1 hour")
    assert {each["after_seconds"] for each in reply["resources"] if each["action"] == "delete"} == {3600}


@pytest.mark.parametrize(
    ("seconds", "words"), [(45, "45 seconds"), (300, "5 minutes"), (5400, "1 hour 30 minutes"), (86401, "1 day")]
)
def test_a_delay_in_words(seconds, words):
    assert span_of_time(seconds) == words
