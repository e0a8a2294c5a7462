import json
from pathlib import Path

import pytest

from decisions.plan.generate.affected import AffectedAppSets
from inventory.kube.objects import ObjectName
from inventory.models import Instance
from tests.decisions.plan.scenarios import (
    EAST,
    EAST_AS_DEV,
    POLICY,
    SCENARIOS,
    listing,
    merged,
    random_scenario,
    sync,
    web,
)
from tests.support.manifests import (
    app_project,
    application,
    cluster_secret,
    config_map,
    manifest,
    policy,
    resource,
)
from tests.support.previews import actions, codes, preview, web_app, web_fleet, what_if, with_finalizer

OCM = "cluster.open-cluster-management.io"
PLACEMENT_CASES = json.loads((Path(__file__).parents[1] / "ocm" / "recorded_decisions.json").read_text())


@pytest.fixture
def fleet(load):
    load(*web_fleet())


def only_change(reply):
    [change] = reply["changes"]
    return change


def test_relabelling_destroys_resources_but_crds_and_names_the_data(api, load, fleet):
    kinds = ["Deployment", "PersistentVolumeClaim", "Namespace", "CustomResourceDefinition"]
    load(web_app("west", ["Service"]), web_app("east", kinds))

    reply = what_if(api, cluster_secret("west"), EAST_AS_DEV)

    first, second = reply["changes"]
    assert (first["app"], first["action"], first["resources"], first["left_behind"]) == ("web-east", "delete", 3, 1)
    assert [each["kind"] for each in first["precious"]] == ["Namespace", "PersistentVolumeClaim"]
    assert (second["app"], second["resources"]) == ("web-west", 1)


def test_removing_the_secret_leaves_the_resources_running(api, load, fleet):
    load(application("by-hand", cluster="east"))

    reply = what_if(api, remove=[EAST])

    change = only_change(reply)
    assert (change["action"], change["resources"], change["left_behind"]) == ("delete", 0, 2)
    assert codes(reply["warnings"]) == ["destination-lost"]


def test_removing_the_secret_spares_nothing_that_another_part_of_the_change_may_delete_first(api, fleet):
    change = only_change(what_if(api, web(listing("west")), remove=[EAST]))

    assert (change["app"], change["resources"]) == ("web-east", 2)
    assert "only if its cluster is unregistered first" in change["note"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_skipping_the_appsets_that_a_change_cannot_reach_loses_nothing(api, load, monkeypatch, seed):
    scenario = random_scenario(seed)
    load(*scenario.fleet)
    for appset in (obj for obj in scenario.objects if obj["kind"] == "ApplicationSet"):
        owners = [{"kind": "ApplicationSet", "name": appset["metadata"]["name"], "controller": True}]
        if apps := preview(api, appset)["applications"]:
            load(*(merged(app, {"metadata": {"ownerReferences": owners}}) for app in apps))
    quick = what_if(api, *scenario.apply, remove=scenario.remove)

    monkeypatch.setattr(AffectedAppSets, "appsets", lambda self: {ObjectName("argocd", f"set{at}") for at in range(12)})

    assert what_if(api, *scenario.apply, remove=scenario.remove)["changes"] == quick["changes"]


def test_a_rename_is_shown_as_one_that_destroys(api, fleet):
    deleted, created = what_if(api, *SCENARIOS["rename a cluster"].apply)["changes"]

    assert (deleted["app"], deleted["renamed_to"], deleted["resources"]) == ("web-east", "web-orient", 2)
    assert "destroys" in deleted["note"]
    assert (created["app"], created["action"]) == ("web-orient", "create")


def test_create_update_keeps_unless_the_controller_overrides_it(api, load, fleet):
    load(web(**sync("create-update")))
    assert actions(what_if(api, EAST_AS_DEV)) == {"web-east": "keep"}

    load(config_map("argocd-cmd-params-cm", {POLICY: "sync"}))
    reply = what_if(api, EAST_AS_DEV)

    assert actions(reply) == {"web-east": "delete"}
    assert codes(reply["findings"]) == codes(reply["warnings"]) == ["sync-policy-ignored"]


def test_a_deletion_that_an_old_failure_only_postpones_is_not_called_safe(api, load, fleet):
    load(cluster_secret("broken", config="{"))

    reply = what_if(api, EAST_AS_DEV)

    assert actions(reply) == {"web-east": "keep"}
    assert "as soon as" in reply["unknown"][0]["reason"]


def test_a_deletion_is_followed_through_child_apps_and_appsets(api, load, fleet):
    def child(kind, name):
        return resource(kind, name, "argocd", group="argoproj.io")

    root = with_finalizer(application("root", [child("Application", "middle"), child("Application", "loose")]))
    middle = with_finalizer(application("middle", [child("ApplicationSet", "web"), child("Application", "root")]))
    load(root, middle, application("loose", ["Deployment"]), application("bystander", ["Deployment"]))

    changes = {each["app"]: each for each in what_if(api, remove=[root])["changes"]}

    assert {app: (each["action"], each["via"], each["resources"]) for app, each in changes.items()} == {
        "root": ("delete", "", 2),
        "middle": ("delete", "root", 2),
        "loose": ("delete", "root", 0),
        "web-east": ("delete", "middle", 2),
        "web-west": ("delete", "middle", 2),
    }


def test_a_child_that_was_never_synced_is_unknown(api, load):
    root = with_finalizer(application("root", [resource("Application", "unseen", "argocd", group="argoproj.io")]))
    load(root)

    assert "`argocd/unseen`" in what_if(api, remove=[root])["unknown"][0]["reason"]


def test_drift_is_not_blamed_on_the_change(api, load, fleet):
    load(web_app("gone"), web_app("west", labels={"by": "hand"}))

    reply = what_if(api, EAST_AS_DEV)

    assert actions(reply) == {"web-east": "delete"}
    assert "`web-gone`" in reply["unknown"][0]["reason"]


def test_nothing_is_stored(api, fleet):
    before = api.results("clusters/")

    what_if(api, EAST_AS_DEV)

    assert api.results("clusters/") == before
    assert what_if(api, EAST)["changes"] == []


def test_only_an_appset_that_the_change_can_reach_is_unknown(api, load, fleet):
    requests = {"pullRequest": {"github": {"owner": "a", "repo": "b"}}}
    load(web([requests], "reviews"), web([{"matrix": {"generators": [{"clusters": {}}, requests]}}], "everywhere"))

    assert [each["appset"] for each in what_if(api, EAST_AS_DEV)["unknown"]] == ["everywhere"]


def test_an_appset_that_is_given_as_it_is_stored_is_no_unknown(api, load, fleet):
    reviews = web([{"pullRequest": {"github": {"owner": "a", "repo": "b"}}}], "reviews")
    load(merged(reviews, {"metadata": {"labels": {"app.kubernetes.io/instance": "root"}}}))

    assert what_if(api, reviews)["unknown"] == []


def test_a_relabelling_under_another_secret_name_is_warned_of(api, fleet):
    reply = what_if(api, merged(EAST_AS_DEV, {"metadata": {"name": "east"}}))

    assert (reply["changes"], codes(reply["warnings"])) == ([], ["second-secret"])


@pytest.mark.parametrize("kind", ["Secret", "Application.argoproj.io", "ApplicationSet.argoproj.io"])
def test_a_kind_that_could_not_be_listed_makes_the_answer_unknown(api, fleet, kind):
    Instance.objects.update(unreadable={kind: "the list was refused"})

    assert (
        "the list was refused" in what_if(api, cluster_secret("north"), web(goTemplate=False))["unknown"][0]["reason"]
    )


def test_an_import_without_the_apps_of_an_appset_cannot_vouch_for_them(api, load, fleet):
    load({**web(), "status": {"resources": [{"name": name} for name in ("web-east", "web-west", "web-north")]}})

    assert "lacks 1" in what_if(api, web(listing("east", "west")))["unknown"][0]["reason"]


def test_a_tighter_project_lists_what_it_would_forbid(api, fleet):
    reply = what_if(api, app_project("default", namespaceResourceBlacklist=[{"group": "", "kind": "Service"}]))

    assert [(row["app"], row["kind"]) for row in reply["violations"]] == [
        ("web-east", "Service"),
        ("web-west", "Service"),
    ]
    assert all(row["reason"] for row in reply["violations"])


@pytest.mark.parametrize("case", PLACEMENT_CASES, ids=[case["name"] for case in PLACEMENT_CASES])
def test_placements_move_as_ocm_moved_them_and_the_apps_follow(api, load, case):
    duck = {"apiVersion": f"{OCM}/v1beta1", "kind": "placementdecisions", "statusListKey": "decisions"}
    own = {name.removeprefix("argocd/"): was for name, was in case["before"].items() if name.startswith("argocd/")}
    clusters = {obj["metadata"]["name"] for obj in (*case["hub"], *case["apply"]) if obj["kind"] == "ManagedCluster"}
    load(*case["hub"], config_map("ocm", duck | {"matchKey": "clusterName"}), *map(cluster_secret, clusters))
    selectors = {name: {"matchLabels": {f"{OCM}/placement": name}} for name in own}
    load(
        *(
            web([{"clusterDecisionResource": {"configMapRef": "ocm", "labelSelector": selectors[name]}}], name)
            for name in own
        ),
        *(web_app(cluster, appset=name) for name, decided in own.items() for cluster in decided),
    )
    body = {"instance": "default", "manifest": json.dumps(case["apply"]), "remove": case["remove"]}

    reply = api.post("whatif/", body).json()

    moves = {
        name: (sorted(set(after) - set(case["before"][name])), sorted(set(case["before"][name]) - set(after)))
        for name, after in case["after"].items()
        if after != case["before"][name]
    }
    assert {move["placement"]: (move["added"], move["removed"]) for move in reply["decisions"]} == moves
    assert actions(reply) == {
        f"{name}-{cluster}": action
        for name in own
        for action, moved in zip(("create", "delete"), moves.get(f"argocd/{name}", ((), ())), strict=True)
        for cluster in moved
    }
    assert reply["unknown"] == []


def text_of(obj):
    return {"manifest": json.dumps(obj)}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "there is no change"),
        ({"instance": "absent", **text_of(EAST)}, "none is named `absent`"),
        ({"remove": [{"kind": "Secret", "name": "east"}]}, "has the secret `cluster-east`"),
        ({"remove": [{"kind": "Secret", "namespace": "other", "name": "cluster-east"}]}, "no such object"),
        ({"remove": [{"kind": "Deployment", "name": "web"}]}, "does not keep that kind"),
        ({"remove": [{"kind": "Secret"}]}, "`remove[0].name` is required"),
        ({"remove": ["Secret/cluster-east"]}, "`remove[0]` must be a JSON object"),
        ({"removes": []}, "unknown key `removes`"),
        ({"manifest": ["a"]}, "must be a string"),
        ({"manifest": "kind: Secret\nmetadata: [\n"}, "line 3"),
        ({"manifest": "just: words"}, "not a Kubernetes object"),
        (text_of(merged(EAST, {"metadata": {"labels": {"env": 1}}})), "put it in quotes"),
        (text_of(merged(EAST, {"metadata": {"labels": {"env": "a b"}}})), "is not valid"),
        (text_of(merged(EAST, {"data": {"name": "plain text!"}})), "not base64"),
        (text_of(merged(EAST, {"data": None})), "has no `server`"),
        (text_of(merged(EAST, {"metadata": {"name": "cluster-east "}})), "no API server takes"),
        (text_of([EAST, merged(EAST, {"kind": "Ｓecret"})]), "cannot be a kind"),
        (text_of(merged(web(), {"kind": "Applicationset"})), "did you mean ApplicationSet"),
        (text_of(merged(web(), {"spec": {"generators": {}}})), "must be a list"),
        (text_of(manifest("apps/v1", "Deployment", "web")), "nothing can be said"),
        (text_of(manifest(f"{OCM}/v1beta1", "Placement", "all", spec={"clusterSets": "east"})), "must be a list"),
    ],
)
def test_a_change_that_makes_no_sense_is_an_error_and_never_no_change(api, fleet, body, cause):
    response = api.post("whatif/", {"instance": "default", **body})

    assert response.status_code == 400
    assert cause in response.json()["detail"]


def test_it_needs_the_right_to_get_every_cluster(api, load, fleet):
    load(policy("p, ana, clusters, get, https://east*, allow", "p, ana, applications, get, */*, allow"))

    assert api.as_user("ana").post("whatif/", {"instance": "default", **text_of(EAST_AS_DEV)}).status_code == 403


def test_a_hidden_deletion_is_unknown_and_not_named(api, load, fleet):
    load(policy("p, ana, clusters, get, *, allow", "p, ana, applications, get, default/web-west, allow"))

    reply = what_if(api.as_user("ana"), EAST_AS_DEV)

    assert reply["changes"] == []
    assert "may not see" in reply["unknown"][0]["reason"]
    assert "web" not in json.dumps(reply)


@pytest.mark.parametrize("was", ["", "create-only", "create-update"])
@pytest.mark.parametrize(
    "params",
    [
        {"applicationsetcontroller.policy": "sync"},
        {"applicationsetcontroller.policy": "create-only"},
        {"applicationsetcontroller.global.preserved.labels": "extra"},
    ],
)
def test_a_changed_policy_gives_the_answer_of_generating_twice(api, load, fleet, monkeypatch, was, params):
    drifted = merged(web_app("east"), {"metadata": {"labels": {"extra": "1"}}})
    load(drifted, merged(web_app("west"), {"metadata": {"name": "web-gone"}}))
    if was:
        load(config_map("argocd-cmd-params-cm", {"applicationsetcontroller.policy": was}))
    change = config_map("argocd-cmd-params-cm", params)
    reply = what_if(api, change)

    monkeypatch.setattr(AffectedAppSets, "only_by_policy", lambda self: set())
    assert reply == what_if(api, change)


def test_an_app_that_is_kept_names_the_cluster_that_goes(api, load, fleet):
    load(web(**sync("create-update")))

    change = only_change(what_if(api, remove=[EAST]))

    assert (change["action"], change["cluster"]) == ("keep", "east")
