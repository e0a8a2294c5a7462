"""What a plan says beyond what is deleted and created at once. Argo CD's source gives the expected values."""

import json

import pytest

from tests.decisions.plan.scenarios import EAST, WEST, merged
from tests.support.manifests import REPO, app_project, application, cluster_secret, resource
from tests.support.plans import PRUNING, claim, deploying, deployment, fates, plain, plan_of, run_plan
from tests.support.previews import codes, with_finalizer

SHOP = {"shop/web.yaml": deployment(), "shop/ledger.yaml": claim()}
WITHOUT_CLAIM = {"shop/web.yaml": deployment()}
LEDGER = ("shop", "PersistentVolumeClaim", "ledger")


def test_a_pruned_claim_leads_the_plan_on_every_cluster_and_instance(cli, load, tmp_path):
    load(EAST, deploying("shop-east", SHOP, cluster="east"))
    load(WEST, deploying("shop-west", SHOP, cluster="west"), instance="second")
    load(
        application("other", ["Service"], spec={"source": {"repoURL": "https://git.example.com/other.git"}}),
        instance="third",
    )

    ran = run_plan(cli, tmp_path, SHOP, WITHOUT_CLAIM, "--fail-on", "data-loss")

    assert ran.code == 3
    assert ran.out.startswith("Merging this deletes PersistentVolumeClaim shop/ledger on east@default and west@second,")
    assert "It reaches 2 Applications" in ran.out


@pytest.mark.parametrize(
    ("after", "fail_on", "code"),
    [
        ({"shop/ledger.yaml": claim()}, "delete", 3),
        ({"shop/ledger.yaml": claim()}, "data-loss", 0),
        ({**SHOP, "shop/more.yaml": claim("more")}, "data-loss", 0),
        ({**SHOP, "shop/web.yaml": "apiVersion: v1\nkind: Pod\nmetadata: [broken"}, "delete", 1),
        ({**SHOP, "README.md": "words"}, "delete", 0),
    ],
)
def test_the_gate(cli, load, tmp_path, after, fail_on, code):
    load(deploying("shop", SHOP))

    assert run_plan(cli, tmp_path, SHOP, after, "--fail-on", fail_on).code == code


def window(kind, schedule="* * * * *", **more):
    return {"syncWindows": [{"kind": kind, "schedule": schedule, "duration": "1h", "applications": ["*"], **more}]}


@pytest.mark.parametrize(
    ("spec", "project", "when"),
    [
        ({}, {}, "manual"),
        ({"syncPolicy": {"automated": {}}}, {}, "manual"),
        ({"syncPolicy": {"automated": {"prune": True, "enabled": False}}}, {}, "manual"),
        (PRUNING, window("allow"), "automatic"),
        (PRUNING, window("deny"), "blocked"),
        (PRUNING, window("deny", manualSync=True), "manual"),
        (PRUNING, window("deny", applications=["other"]), "automatic"),
        # Argo CD has compared the app, so a repository secret must permit what the project does not.
        (PRUNING, {"sourceRepos": ["https://elsewhere.example.com/*"]}, "automatic"),
    ],
)
def test_a_deletion_counts_whenever_it_happens(cli, load, tmp_path, spec, project, when):
    load(app_project("default", **project), deploying("shop", SHOP, spec=spec))

    ran = run_plan(cli, tmp_path, SHOP, WITHOUT_CLAIM, "-o", "json", "--fail-on", "delete")

    assert (fates(json.loads(ran.out)), ran.code) == ({LEDGER: ("delete", when)}, 3)


def test_what_already_awaits_pruning_goes_with_the_sync(cli, load, tmp_path):
    app = deploying("shop", WITHOUT_CLAIM)
    app["status"]["resources"] += [
        resource("PersistentVolumeClaim", name, requiresPruning=True) for name in ("ledger", "kept")
    ]
    skipped = {
        "kind": "PersistentVolumeClaim",
        "namespace": "shop",
        "name": "kept",
        "status": "PruneSkipped",
        "message": "ignored (no prune)",
    }
    app["status"]["operationState"] = {"syncResult": {"resources": [skipped]}}
    load(app)

    reply = plan_of(cli, tmp_path, WITHOUT_CLAIM, {"shop/web.yaml": deployment("web:2")})

    assert fates(reply) == {LEDGER: ("delete", "automatic"), ("shop", "Deployment", "web"): ("update", "automatic")}


@pytest.mark.parametrize("revision", ["v1.0.0", "release", "0123456789abcdef0123456789abcdef01234567"])
def test_an_app_on_another_revision_is_not_reached(cli, load, tmp_path, revision):
    load(merged(deploying("shop", SHOP), {"spec": {"source": {"targetRevision": revision}}}))

    reply = plan_of(cli, tmp_path, SHOP, WITHOUT_CLAIM)

    assert (reply["reached"], reply["unknown"]) == (0, [])


def test_a_repository_that_nothing_reads_is_unknown(cli, load, tmp_path):
    load(deploying("shop", SHOP))

    ran = run_plan(cli, tmp_path, SHOP, WITHOUT_CLAIM, url="https://git.example.com/typo.git")

    assert ran.code == 4
    assert "--url" in ran.err


def test_a_plugin_is_unknown_and_the_answer_says_which_file_feeds_it(cli, load, tmp_path):
    load(merged(deploying("shop", SHOP), {"spec": {"source": {"plugin": {"name": "vault"}}}}))

    reply = plan_of(cli, tmp_path, SHOP, WITHOUT_CLAIM)

    assert reply["resources"] == []
    assert reply["unknown"][0]["reason"].startswith("`shop`: it reads `shop/ledger.yaml`, but")


def test_a_render_that_does_not_reproduce_the_live_app_is_unknown(cli, load, tmp_path):
    load(deploying("shop", SHOP))

    reply = plan_of(cli, tmp_path, WITHOUT_CLAIM, {"shop/web.yaml": deployment("web:2")})

    assert "PersistentVolumeClaim shop/ledger" in reply["unknown"][0]["reason"]


def test_an_object_that_moves_or_has_another_owner_gets_a_warning(cli, load, tmp_path):
    before = {**SHOP, "cart/flags.yaml": plain("ConfigMap", "flags")}
    after = {
        **WITHOUT_CLAIM,
        "cart/flags.yaml": plain("ConfigMap", "flags"),
        "cart/ledger.yaml": claim(),
        "cart/web.yaml": deployment(),
    }
    load(deploying("shop", before), deploying("cart", before, "cart"))

    reply = plan_of(cli, tmp_path, before, after)

    assert set(codes(reply["warnings"])) == {"moves-between-apps", "already-managed"}
    assert fates(reply)[LEDGER] == ("delete", "automatic")


def test_a_changed_selector_is_refused(cli, load, tmp_path):
    load(deploying("shop", SHOP))

    reply = plan_of(cli, tmp_path, SHOP, {**SHOP, "shop/web.yaml": deployment(label="front")})

    assert codes(reply["warnings"]) == ["immutable-field"]
    assert fates(reply) == {("shop", "Deployment", "web"): ("update", "blocked")}


@pytest.mark.parametrize(("version", "when"), [("1.24", "automatic"), ("v1.25.3", "blocked")])
def test_a_removed_api_blocks_the_sync_where_the_cluster_lacks_it(cli, load, tmp_path, version, when):
    load(
        cluster_secret("east", {"argocd.argoproj.io/kubernetes-version": version}),
        deploying("shop", SHOP, cluster="east"),
    )

    reply = plan_of(
        cli, tmp_path, SHOP, {**SHOP, "shop/job.yaml": plain("CronJob", "report", api_version="batch/v1beta1")}
    )

    assert codes(reply["warnings"]) == ["removed-api"]
    assert fates(reply) == {("shop", "CronJob", "report"): ("create", when)}


def child(**spec):
    app = with_finalizer(deploying("shop", SHOP, cluster="east"))
    return merged(app, {"status": None, "spec": spec})


@pytest.mark.parametrize(("parent_spec", "when"), [(PRUNING, "automatic"), ({}, "manual")])
def test_a_childs_resources_go_when_its_parent_prunes_it(cli, load, tmp_path, parent_spec, when):
    before = {**SHOP, "apps/shop.yaml": child(), "apps/flags.yaml": plain("ConfigMap", "flags")}
    load(EAST, deploying("root", before, "apps", parent_spec), with_finalizer(deploying("shop", SHOP, cluster="east")))

    reply = plan_of(cli, tmp_path, before, {key: value for key, value in before.items() if key != "apps/shop.yaml"})

    assert [(each["app"], each["action"], each["when"], each["resources"]) for each in reply["changes"]] == [
        ("shop", "delete", when, 2)
    ]
    assert fates(reply)[LEDGER] == ("delete", when)


def test_an_app_that_moves_to_another_cluster_leaves_its_resources_behind(cli, load, tmp_path):
    before = {**SHOP, "apps/shop.yaml": child()}
    load(EAST, WEST, deploying("root", before, "apps"), with_finalizer(deploying("shop", SHOP, cluster="east")))

    reply = plan_of(cli, tmp_path, before, {**before, "apps/shop.yaml": child(destination={"name": "west"})})

    assert [(row["cluster"], row["action"]) for row in reply["resources"] if row["name"] == "ledger"] == [
        ("east", "keep"),
        ("west", "create"),
    ]


def test_without_an_instance_git_is_compared_with_git(cli, tmp_path):
    root = merged(deploying("root", {}, "apps"), {"status": None})
    before = {**SHOP, "root.yaml": root, "apps/shop.yaml": child()}

    reply = plan_of(
        cli, tmp_path, before, {key: value for key, value in before.items() if key != "shop/ledger.yaml"}, url=""
    )

    assert [(row["instance"], row["cluster"], row["name"], row["action"]) for row in reply["resources"]] == [
        ("./", "east", "ledger", "delete")
    ]
    assert (codes(reply["warnings"]), reply["unknown"]) == (["no-instance", "url-inferred"], [])
    assert REPO in reply["warnings"][1]["message"]


def test_an_app_that_its_project_comes_to_forbid_is_blocked(cli, load, tmp_path):
    def files(shop, **project):
        return {**shop, "hub/project.yaml": app_project("team", **project)}

    before, after = files(SHOP), files(WITHOUT_CLAIM, sourceRepos=["https://elsewhere.example.com/*"])
    hub = {**PRUNING, "destination": {"server": "https://kubernetes.default.svc", "namespace": "argocd"}}
    load(
        app_project("default"),
        app_project("team"),
        deploying("hub", before, "hub", spec=hub),
        deploying("shop", SHOP, spec={**PRUNING, "project": "team"}),
    )

    reply = plan_of(cli, tmp_path, before, after)

    assert fates(reply)[LEDGER] == ("delete", "blocked")
    assert "`sourceRepos` of project team" in reply["resources"][0]["note"]
