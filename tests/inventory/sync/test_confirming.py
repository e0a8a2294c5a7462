"""A list of Argo CD's API erases nothing on its word alone."""

import json
from copy import deepcopy

import pytest

from inventory.models import Application, StoredObject
from inventory.sources.config import ApiConfig, InstanceConfig
from inventory.sources.connect import connect
from inventory.sync import confirming
from inventory.sync.full import sync_instance
from tests.support.argocd import DENIED, LISTS
from tests.support.manifests import config_map, policy

pytestmark = pytest.mark.slow

APPS = ["by-hand", "flags-east", "shop"]
IN_CLUSTER = "https://kubernetes.default.svc"
READ_ONLY = "g, viewer, role:readonly"


def sync(argocd, *objects, **params):
    api = ApiConfig(argocd.url, objects=objects)
    return sync_instance(InstanceConfig("hub", params=params, api=api), connect)


def stored():
    return [list(model.objects.order_by("pk").values()) for model in (Application, StoredObject)]


def named(argocd, route, name):
    return next(each for each in argocd.items(route) if each.get("metadata", each)["name"] == name)


def answer(argocd, route, body, status=200):
    argocd.intercepts[f"/api/v1/{route}"] = lambda call: call.reply(status, body)


def freeze(argocd, route):
    """Gives an intercept that answers with the list as it is now."""
    listed = deepcopy(argocd.replies[f"/api/v1/{route}"])
    return lambda call: call.reply(200, listed)


def change(argocd, route, name, version, **labels):
    copies = [named(argocd, route, name), *([argocd.streamed(name)] if route == "applications" else [])]
    for each in copies:
        each.get("metadata", each).update({"resourceVersion": str(version), "labels": labels})
    argocd.replies[f"/api/v1/{route}"]["metadata"]["resourceVersion"] = str(version)


def add_apps(argocd, number, **metadata):
    for position in range(number):
        app = {"metadata": {"name": f"app-{position}", "namespace": "argocd", "resourceVersion": "9", **metadata}}
        argocd.items("applications").append(app | {"spec": named(argocd, "applications", "shop")["spec"]})


@pytest.fixture
def saved(tmp_path):
    def save(obj):
        (tmp_path / "given.json").write_text(json.dumps(obj))
        return str(tmp_path / "given.json")

    return save


@pytest.mark.parametrize("route", LISTS)
@pytest.mark.parametrize(
    ("items", "version", "state"),
    [
        (None, "99999", "partial"),
        (None, "1", "partial"),
        ([], "", "partial"),
        ([None], "99999", "failed"),
        ([{}], "99999", "failed"),
    ],
)
def test_one_odd_list_changes_nothing(api, argocd, route, items, version, state):
    sync(argocd)
    before, timeline = stored(), api.results("timeline/")
    answer(argocd, route, {"metadata": {"resourceVersion": version}, "items": items})

    assert (sync(argocd).state, stored()) == (state, before)

    argocd.intercepts.clear()
    assert (sync(argocd).state, stored()) == ("ok", before)
    assert (api.results("history/"), api.results("timeline/")) == ([], timeline)


@pytest.mark.parametrize("route", LISTS)
def test_a_first_list_that_is_wrongly_empty_is_no_baseline(api, argocd, route):
    def once(call):
        argocd.intercepts.clear()
        call.reply(200, {"metadata": {}, "items": None})

    argocd.intercepts[f"/api/v1/{route}"] = once

    assert sync(argocd).error == f"{argocd.url} gave an empty list of {route}, though it has some"
    assert (sync(argocd).state, api.results("history/")) == ("ok", [])


def test_the_stream_shows_that_an_empty_first_list_is_wrong(db, argocd):
    answer(argocd, "applications", {"metadata": {}, "items": None})

    assert "gave an empty list of applications" in sync(argocd).error


def test_an_argo_cd_with_no_apps_is_ok(db, argocd):
    for name in APPS:
        argocd.drop("applications", name)

    assert sync(argocd).state == "ok"


@pytest.mark.parametrize("project", ["team", "one-that-does-not-exist"])
def test_an_app_that_moved_to_another_project_is_not_gone(api, argocd, project):
    sync(argocd)
    named(argocd, "applications", "shop")["spec"]["project"] = project
    answer(argocd, "applications", {"metadata": {"resourceVersion": "999"}, "items": argocd.items("applications")[:2]})

    assert sync(argocd).error.startswith("1 application may be old or gone: Argo CD's list disagrees")
    assert api.column("name", "applications/") == APPS


@pytest.mark.parametrize(
    ("route", "names"), [("applications", APPS), ("applicationsets", ["flags"]), ("projects", ["team"])]
)
def test_true_deletions_are_stored(api, argocd, route, names):
    sync(argocd)
    for name in names:
        argocd.drop(route, name)

    result = sync(argocd)

    assert (result.state, result.tally.removed) == ("ok", len(names))
    assert not set(names) & set(api.column("name", f"{route}/"))


def test_deletions_that_do_not_fit_into_one_sync_are_stored_by_the_next(api, argocd, monkeypatch):
    add_apps(argocd, 300)
    sync(argocd)
    del argocd.items("applications")[3:]
    with monkeypatch.context() as patch:
        patch.setattr(confirming, "ASKING_SECONDS", 0)
        assert sync(argocd).error == (
            "300 applications may be old or gone: Argo CD has not been asked about each yet; the next sync goes on"
        )

    assert (sync(argocd).state, api.column("name", "applications/")) == ("ok", APPS)


def test_a_wrongly_empty_list_takes_few_requests(db, argocd):
    add_apps(argocd, 300)
    sync(argocd)
    answer(argocd, "applications", {"metadata": {}, "items": None})

    assert sync(argocd).error.startswith("303 applications may be old or gone")
    assert sum(each.startswith("/api/v1/applications/") for each in argocd.calls) == 100


@pytest.mark.parametrize(
    ("status", "body"), [(404, b"Not Found"), (404, {"message": "no route"}), (403, b"<html>"), (502, b""), (200, {})]
)
@pytest.mark.parametrize(("route", "name"), [("applications", "shop"), ("projects", "team"), ("clusters", "east")])
def test_a_proxys_answer_confirms_no_deletion(db, argocd, saved, route, name, status, body):
    given = saved(policy(READ_ONLY))
    sync(argocd, given)
    before = stored()
    argocd.drop(route, name)
    answer(argocd, "projects/*/globalprojects", {}, 200)
    answer(argocd, f"{route}/*", body, status)

    result = sync(argocd, given)

    assert (result.state, stored()) == ("partial", before)
    assert "gives no clear answer" in result.error


def test_apps_of_a_namespace_that_is_no_longer_served_go_once_the_params_say_so(api, argocd):
    add_apps(argocd, 1, namespace="team-a")
    sync(argocd)
    argocd.items("applications").pop()

    assert "set `application.namespaces` in the instance's `params`" in sync(argocd).error
    assert sync(argocd, **{"application.namespaces": ""}).state == "ok"
    assert api.column("name", "applications/") == APPS


@pytest.mark.parametrize(
    ("route", "name"),
    [("applications", "shop"), ("applicationsets", "flags"), ("projects", "team"), ("clusters", "east")],
)
def test_an_old_list_does_not_undo_a_change(db, argocd, route, name):
    old_list = freeze(argocd, route)
    change(argocd, route, name, 900, round="2")
    sync(argocd)
    before = stored()
    argocd.intercepts[f"/api/v1/{route}"] = old_list

    result = sync(argocd)

    assert (result.state, stored()) == ("partial", before)
    assert "the list is old or incomplete" in result.error


@pytest.mark.parametrize("was_stored", [True, False])
def test_an_old_list_does_not_bring_back_a_deleted_app(api, argocd, was_stored):
    old_list = freeze(argocd, "applications")
    if was_stored:
        sync(argocd)
    argocd.drop("applications", "shop")
    change(argocd, "applications", "by-hand", 900, round="2")
    sync(argocd)
    history = api.results("history/")
    argocd.intercepts["/api/v1/applications"] = old_list

    assert sync(argocd).error.startswith("2 applications may be old or gone")
    assert (api.column("name", "applications/"), api.results("history/")) == (APPS[:2], history)


@pytest.mark.parametrize("project", ["default", "one-that-does-not-exist"])
def test_a_restored_etcd_is_followed_in_one_sync(api, argocd, project):
    named(argocd, "applications", "shop")["spec"]["project"] = project
    backup = deepcopy((argocd.replies, argocd.first_events))
    sync(argocd)
    before = api.results("applications/")
    argocd.drop("applications", "by-hand")
    add_apps(argocd, 1, resourceVersion="800")
    change(argocd, "applications", "shop", 900, round="2")
    sync(argocd)
    argocd.replies, argocd.first_events = backup

    assert sync(argocd).state == "ok"
    assert [(row["name"], row["labels"]) for row in api.results("applications/")] == [
        (row["name"], row["labels"]) for row in before
    ]


@pytest.mark.parametrize(
    ("denied", "words"),
    [
        ("applications/get/*", "3 applications may be old or gone: Argo CD denies access"),
        ("applications/get/default/shop", "1 application may be old or gone: Argo CD refuses"),
        ("applicationsets/get/team/*", "1 applicationset may be old or gone: Argo CD denies access"),
        ("applicationsets/get/team/flags", "1 applicationset may be old or gone: Argo CD refuses"),
        ("projects/get/team", "1 project may be old or gone: Argo CD refuses"),
        ("clusters/get/*", "1 cluster may be old or gone: Argo CD denies access"),
        ("clusters/get/https://127.0.0.1:*", "1 cluster may be old or gone: Argo CD answers alike"),
        (f"clusters/get/{IN_CLUSTER}", "`in-cluster` still counts as enabled: Argo CD answers alike"),
    ],
)
def test_a_token_that_loses_rights_removes_nothing(api, argocd, denied, words):
    sync(argocd)
    before, timeline = stored(), api.results("timeline/")
    argocd.denied.append(denied)

    result = sync(argocd)

    assert (result.state, stored()) == ("partial", before)
    assert words in result.error
    assert (api.results("history/"), api.results("timeline/")) == ([], timeline)


def test_a_token_that_never_saw_everything_makes_the_instance_partial(db, argocd):
    argocd.denied.append("clusters/get/[*]")

    assert sync(argocd).error == "the token may not get all clusters; give its account `role:readonly`"


@pytest.mark.parametrize(
    ("status", "body"), [(403, DENIED), (403, b"<html>"), (404, b""), (503, b""), (200, {}), (200, {"value": "maybe"})]
)
def test_an_unclear_answer_from_can_i_is_not_yes(api, argocd, status, body):
    sync(argocd)
    argocd.drop("applications", "shop")
    answer(argocd, "account/can-i/*", body, status)

    result = sync(argocd)

    assert (result.state, api.column("name", "applications/"), api.results("history/")) == ("partial", APPS, [])
    assert [line.partition(":")[0] for line in result.error.splitlines() if "/api/v1/account/can-i" in line] == [
        "the list of clusters may be incomplete",
        "the list of projects may be incomplete",
        "the list of applicationsets may be incomplete",
        "1 application may be old or gone",
    ]


def secrets():
    return list(StoredObject.objects.filter(kind="Secret").values_list("name", flat=True))


def test_a_removed_cluster_goes_once_the_policy_shows_that_it_is_not_denied(db, argocd, saved):
    sync(argocd)
    server = named(argocd, "clusters", "east")["server"]
    argocd.drop("clusters", "east")

    assert "With argocd-rbac-cm under the instance's `fromKubernetes` or `objects`" in sync(argocd).error
    denying = saved(policy(f"{READ_ONLY}\np, viewer, clusters, get, {server}, deny"))
    assert (sync(argocd, denying).state, secrets()) == ("partial", ["cluster-east"])
    denying_others = saved(policy(f"{READ_ONLY}\np, ada, clusters, get, {server}, deny"))
    assert (sync(argocd, denying_others).state, secrets()) == ("ok", [])


@pytest.mark.parametrize("fields", [{"project": "team"}, {"server": "https://rancher.example.com/k8s/c-1"}])
def test_can_i_is_enough_for_a_cluster_with_a_project_or_a_path(db, argocd, fields):
    named(argocd, "clusters", "east").update(fields)
    sync(argocd)
    argocd.denied.append("clusters/get/*https://[1r]*")
    assert (sync(argocd).state, secrets()) == ("partial", ["cluster-east"])

    argocd.denied.clear()
    argocd.drop("clusters", "east")
    assert (sync(argocd).state, secrets()) == ("ok", [])


def test_an_import_of_the_cluster_list_confirms_a_removal(load, argocd):
    sync(argocd)
    argocd.drop("clusters", "east")
    assert sync(argocd).state == "partial"

    load(*argocd.items("clusters"), instance="hub", prune=True)

    assert (sync(argocd).state, secrets()) == ("ok", [])


def test_a_cluster_with_a_secret_in_its_annotations_is_not_asked_about_again(db, argocd):
    named(argocd, "clusters", "east")["annotations"] = {"db-password": "hunter2"}
    sync(argocd)
    answer(argocd, "clusters/*", {}, 500)

    assert sync(argocd).state == "ok"


def test_a_renamed_cluster_needs_no_policy(db, argocd):
    sync(argocd)
    named(argocd, "clusters", "east")["name"] = "orient"

    assert (sync(argocd).state, secrets()) == ("ok", ["cluster-orient"])


def in_cluster_setting():
    return json.loads(StoredObject.objects.get(name="argocd-cm").body)["data"].get("cluster.inClusterEnabled")


@pytest.mark.parametrize(
    "proof", [policy(READ_ONLY), config_map("argocd-cm", {"cluster.inClusterEnabled": "false"})], ids=["policy", "cm"]
)
def test_in_cluster_turns_disabled_only_with_proof(db, argocd, saved, proof):
    sync(argocd)
    argocd.drop("clusters", "in-cluster")

    assert (sync(argocd).state, in_cluster_setting()) == ("partial", None)
    assert (sync(argocd, saved(proof)).state, in_cluster_setting()) == ("ok", "false")


def test_in_cluster_may_be_disabled_from_the_start(db, argocd):
    argocd.drop("clusters", "in-cluster")

    assert [sync(argocd).state, sync(argocd).state, in_cluster_setting()] == ["ok", "ok", "false"]
