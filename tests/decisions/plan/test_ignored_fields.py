"""`ignoreDifferences` starts no sync, and hides no loss."""

import json
from copy import deepcopy

import pytest

from decisions.plan.judge.ignore_rules import IgnoredFields
from inventory.argocd.customizations import ignored_everywhere
from inventory.argocd.trim import trim_config_map
from tests.decisions.plan.commits import OPTIONS, database, pvc
from tests.decisions.plan.test_live_facts import RECORDED, SETTINGS, codes, gate, rows
from tests.support.manifests import manifest
from tests.support.plans import deploying, deployment, plain, plan_of

RESPECT = "RespectIgnoreDifferences=true"
REPLICAS = {"group": "apps", "kind": "*", "jsonPointers": ["/spec/replicas"]}
POINTER = "jsonPointers: [/spec/replicas]"


def flags(value):
    return {"shop/flags.yaml": plain("ConfigMap", "flags", data={"a": value})}


def ignoring(rule, *options):
    policy = {"automated": {"prune": True}, "syncOptions": list(options)}
    return {"syncPolicy": policy, "ignoreDifferences": [rule] if rule else []}


@pytest.fixture
def plan(cli, load, tmp_path):
    def run(old, new, rule, *options, beside=False, argocd_cm=None):
        before, after = {"shop/it.yaml": old, **flags("1")}, {"shop/it.yaml": new, **flags("2" if beside else "1")}
        load(deploying("shop", before, spec=ignoring(rule, *options)), SETTINGS | {"data": argocd_cm or {}})
        return plan_of(cli, tmp_path, before, after)

    return run


@pytest.mark.parametrize(
    ("rule", "argocd_cm", "when"),
    [
        (REPLICAS, None, "manual"),
        ({"group": "apps", "kind": "Deployment", "jqPathExpressions": [".spec.replicas"]}, None, "manual"),
        (None, {"resource.customizations.ignoreDifferences.apps_Deployment": POINTER}, "manual"),
        (REPLICAS | {"name": "other"}, None, "automatic"),
        (REPLICAS | {"group": ""}, None, "automatic"),
        (
            {"group": "*", "kind": "*", "jqPathExpressions": ["..|.replicas?"], "managedFieldsManagers": ["a"]},
            None,
            "automatic",
        ),
    ],
)
def test_an_ignored_field_starts_no_sync(plan, rule, argocd_cm, when):
    reply = plan(deployment(), deployment(replicas=3), rule, argocd_cm=argocd_cm)

    assert rows(reply) == {"web": ("update", when, "ignored-difference" if when == "manual" else "changed")}


def test_a_kinds_own_key_replaces_the_old_key_and_scripts_are_not_stored():
    old = {kind: {"ignoreDifferences": POINTER, "health.lua": "return 1"} for kind in ("Service", "*/*")}
    data = {
        "resource.customizations": json.dumps(old),
        "resource.customizations.ignoreDifferences.all": "jsonPointers: [/status]",
        "resource.customizations.ignoreDifferences.apps_Job": "{broken",
        "resource.customizations.health.apps_Job": "return 1",
    }

    stored = trim_config_map(manifest("v1", "ConfigMap", "argocd-cm", data=data))["data"]

    assert "return" not in str(stored)
    assert {(each["group"], each["kind"]): each["jsonPointers"] for each in ignored_everywhere(stored)} == {
        ("", "Service"): ["/spec/replicas"],
        ("*", "*"): ["/status"],
        ("apps", "Job"): None,
    }


@pytest.mark.parametrize(
    ("options", "beside", "when"),
    [((), False, "manual"), ((), True, "automatic"), (("ApplyOutOfSyncOnly=true",), True, "manual")],
)
def test_ignored_replicas_still_lose_their_claims(plan, options, beside, when):
    old, new = (database("db", count, whenScaled="Delete") for count in (3, 2))

    reply = plan(old, new, REPLICAS, *options, beside=beside)

    assert (rows(reply)["data-db-2"][:2], gate(reply)) == (("delete", when), 3)


def test_respected_replicas_are_not_applied_and_the_plan_says_so(plan):
    old, new = (database("db", count, whenScaled="Delete") for count in (3, 2))

    reply = plan(old, new, REPLICAS, RESPECT, beside=True)

    assert (list(rows(reply)), codes(reply), gate(reply)) == (["flags"], ["change-ignored"], 0)


def test_a_new_object_gets_its_ignored_fields_even_where_they_are_respected(plan):
    reply = plan(plain("Service", "old"), deployment(replicas=3), REPLICAS, RESPECT)

    assert reply["resources"][-1]["diff"][0]["new"]["spec"]["replicas"] == 3


@pytest.mark.parametrize(("mode", "status"), [("ReadWriteMany", 3), ("ReadWriteOnce", 4)])
def test_an_ignored_immutable_field_is_still_forced(plan, mode, status):
    forced, rule = {OPTIONS: "Force=true"}, {"kind": "PersistentVolumeClaim", "jsonPointers": ["/spec/accessModes"]}

    assert gate(plan(pvc("data", forced), pvc("data", forced, mode=mode), rule, beside=True)) == status


def test_a_secrets_ignored_data_covers_its_string_data(plan):
    old, new = (plain("Secret", "db", stringData={"password": each}) for each in ("hunter-one", "hunter-two"))

    assert rows(plan(old, new, {"kind": "Secret", "jsonPointers": ["/data"]}))["db"][1] == "manual"


@pytest.mark.parametrize("rule", [REPLICAS, {"group": "*", "kind": "*", "managedFieldsManagers": ["keda"]}])
def test_respected_live_replicas_outlast_a_new_image(cli, load, give_api, tmp_path, rule):
    case = deepcopy(RECORDED["ignored-replicas-are-respected"])
    next(each for each in case["hub"] if each["kind"] == "Application")["spec"]["ignoreDifferences"] = [rule]
    load(*case["hub"], SETTINGS)
    give_api(case["api"])
    after = json.loads(json.dumps(case["before"]).replace("db:1", "db:2"))

    reply = plan_of(cli, tmp_path, case["before"], after, url=case["url"])

    assert (rows(reply), gate(reply)) == ({"db": ("update", "automatic", "changed")}, 0)


def test_dropping_the_rule_lets_a_sync_take_the_added_replicas(cli, load, give_api, tmp_path):
    case = deepcopy(RECORDED["ignored-replicas-are-respected"])
    child = next(each for each in case["hub"] if each["kind"] == "Application")
    old = {key: child[key] for key in ("apiVersion", "kind", "spec")}
    old["metadata"] = {key: child["metadata"][key] for key in ("name", "namespace")}
    new = old | {"spec": old["spec"] | {"ignoreDifferences": []}}
    root = deploying("root", {"root/a.yaml": old}, "root", cluster="https://kubernetes.default.svc")
    root["spec"]["source"] = old["spec"]["source"] | {"path": "root"}
    load(*case["hub"], root, SETTINGS)
    give_api(case["api"])

    reply = plan_of(cli, tmp_path, *(case["before"] | {"root/a.yaml": each} for each in (old, new)), url=case["url"])

    assert rows(reply)["data-db-3"] == ("delete", "automatic", "scaled-away")


def test_dropping_the_rule_from_argocd_cm_does_the_same(cli, load, give_api, tmp_path):
    case = deepcopy(RECORDED["ignored-replicas-are-respected"])
    child = next(each for each in case["hub"] if each["kind"] == "Application")
    del child["spec"]["ignoreDifferences"]
    old = SETTINGS | {"data": {"resource.customizations.ignoreDifferences.apps_StatefulSet": POINTER}}
    root = deploying("root", {"root/a.yaml": old}, "root", cluster="https://kubernetes.default.svc")
    root["spec"]["source"] = child["spec"]["source"] | {"path": "root"}
    load(*case["hub"], root, old)
    give_api(case["api"])

    sides = (case["before"] | {"root/a.yaml": each} for each in (old, SETTINGS))
    reply = plan_of(cli, tmp_path, *sides, url=case["url"])

    assert gate(reply) == 3


def test_a_rule_that_comes_with_the_change_may_come_too_late(cli, load, tmp_path):
    before, after = ({"shop/db.yaml": database("db", count, whenScaled="Delete")} for count in (3, 2))
    live = deploying("shop", before)
    old = {key: live[key] for key in ("apiVersion", "kind", "spec")} | {
        "metadata": {"name": "shop", "namespace": "argocd"}
    }
    new = old | {"spec": old["spec"] | ignoring(REPLICAS, RESPECT)}
    load(live, deploying("root", {"root/a.yaml": old}, "root", cluster="https://kubernetes.default.svc"))

    reply = plan_of(cli, tmp_path, before | {"root/a.yaml": old}, after | {"root/a.yaml": new})

    assert rows(reply)["data-db-2"] == ("delete", "automatic", "scaled-away")


def test_a_claim_that_grew_unseen_is_forced_back(cli, load, give_api, tmp_path):
    forced = {OPTIONS: "Force=true"}
    before, live = {"shop/data.yaml": pvc("data", forced), **flags("1")}, json.dumps(pvc("data", forced, "9Gi"))
    rule = {"kind": "PersistentVolumeClaim", "jsonPointers": ["/spec/resources"]}
    item = {
        "kind": "PersistentVolumeClaim",
        "namespace": "shop",
        "name": "data",
        "liveState": live,
        "targetState": "{}",
    }
    load(deploying("shop", before, spec=ignoring(rule)), SETTINGS)
    give_api({"shop": {"managed-resources": {"items": [item]}, "resource-tree": {}}})

    reply = plan_of(cli, tmp_path, before, before | flags("2"))

    assert (rows(reply)["data"][2], gate(reply)) == ("forced", 3)


def test_a_parent_that_respects_a_field_leaves_it_in_its_child(cli, load, tmp_path):
    files = {"shop/a.yaml": pvc("data"), "other/a.yaml": plain("ConfigMap", "a")}
    live = deploying("shop", files)
    old = {key: live[key] for key in ("apiVersion", "kind")} | {"metadata": {"name": "shop", "namespace": "argocd"}}
    old["spec"] = live["spec"] | {"source": live["spec"]["source"] | {"path": "other"}}
    new = old | {"spec": old["spec"] | {"revisionHistoryLimit": 3}}
    rule = {"group": "argoproj.io", "kind": "Application", "jsonPointers": ["/spec/source/path"]}
    root = deploying(
        "root", {"root/a.yaml": old}, "root", ignoring(rule, RESPECT), cluster="https://kubernetes.default.svc"
    )
    load(live, root)

    reply = plan_of(cli, tmp_path, files | {"root/a.yaml": old}, files | {"root/a.yaml": new})

    assert [each["fields"] for each in reply["changes"]] == [["spec.revisionHistoryLimit"]]


@pytest.mark.parametrize(
    ("source", "target", "result"),
    [
        ({"a": {"x": 1}}, {"b": 2}, {"a": {"x": 1}, "b": 2}),
        ({}, {"a": {"x": 1, "y": 2}}, {"a": {"y": 2}}),
        ({"l": [{"x": 1, "y": 1}]}, {"l": [{"x": 2, "y": 2}]}, {"l": [{"x": 1, "y": 2}]}),
        ({"l": [{"x": 1}]}, {"l": [{"x": 2}, {"x": 3}]}, {"l": [{"x": 2}, {"x": 3}]}),
        ({"l": [{"x": 1}]}, {"l": 7}, {"l": 7}),
        ({"l": [{"x": 1}], "b": 1}, {"b": 1}, {"b": 1}),
    ],
)
def test_only_ignored_fields_are_taken_from_the_live_object(source, target, result):
    fields = IgnoredFields((("jsonPointers", "/a/x"), ("jqPathExpressions", ".l[]?.x")))

    assert fields.taken_from(source, target) == result
