"""Commits whose parts land at different moments. `commits.py` has those that were played to Argo CD."""

import pytest

from tests.decisions.plan.scenarios import BY_ENV, EAST, merged, web
from tests.support import chains
from tests.support.manifests import app_project, cluster_secret, resource
from tests.support.plans import PRUNING, claim, deploying, deployment, fates, plain, plan_of, run_plan
from tests.support.previews import web_app, with_finalizer

HERE = "https://kubernetes.default.svc"
SHOP = {"shop/web.yaml": deployment(), "shop/ledger.yaml": claim()}
CHILD = deploying("shop", SHOP, cluster="east")
FILES = {**SHOP, "apps/shop.yaml": merged(CHILD, {"status": None}), "apps/flags.yaml": plain("ConfigMap", "flags")}


def changed(files, change):
    return {path: each for path, each in (files | change).items() if each is not None}


def rows_of(reply, app):
    return sorted((row["name"], row["action"], row["when"]) for row in reply["resources"] if row["app"] == app)


def test_an_app_prunes_while_its_deletion_waits(cli, load, tmp_path):
    load(EAST, deploying("root", FILES, "apps", {}), CHILD)
    after = changed(FILES, {"apps/shop.yaml": None, "shop/ledger.yaml": None})

    assert rows_of(plan_of(cli, tmp_path, FILES, after), "shop") == [
        ("ledger", "delete", "automatic"),
        ("web", "keep", "automatic"),
    ]
    assert run_plan(cli, tmp_path, FILES, after, "--fail-on", "data-loss").code == 3


def test_an_app_whose_folder_goes_with_it_is_no_error(cli, load, tmp_path):
    load(EAST, deploying("root", FILES, "apps", {}), with_finalizer(CHILD))

    reply = plan_of(cli, tmp_path, FILES, {"apps/flags.yaml": FILES["apps/flags.yaml"]})

    assert rows_of(reply, "shop") == [("ledger", "delete", "manual"), ("web", "delete", "manual")]
    assert reply["errors"] == []


def test_files_land_at_once_and_the_new_spec_waits_for_the_parent(cli, load, tmp_path):
    load(EAST, deploying("root", FILES, "apps", {}), CHILD)
    skipping = merged(FILES["apps/shop.yaml"], {"spec": {"source": {"directory": {"exclude": "ledger.yaml"}}}})

    reply = plan_of(cli, tmp_path, FILES, FILES | {"apps/shop.yaml": skipping, "shop/web.yaml": deployment("web:2")})

    assert rows_of(reply, "shop") == [("ledger", "delete", "manual"), ("web", "update", "automatic")]


@pytest.mark.parametrize(("sets_sync", "expected"), [(PRUNING, []), ({}, [("web-east", "delete", "automatic")])])
def test_a_label_that_is_renamed_before_its_selector_deletes_apps(cli, load, tmp_path, sets_sync, expected):
    renamed = merged(BY_ENV[0], {"clusters": {"selector": {"matchLabels": {"env": "live"}}}})
    before = {"clusters/east.yaml": EAST, "sets/web.yaml": web(), "web/web.yaml": deployment()}
    after = before | {"clusters/east.yaml": cluster_secret("east", {"env": "live"}), "sets/web.yaml": web([renamed])}
    load(app_project("default"), EAST, web(), web_app("east", ["Deployment"]))
    load(deploying("clusters", before, "clusters"), deploying("sets", before, "sets", sets_sync))

    reply = plan_of(cli, tmp_path, before, after)

    assert [(each["app"], each["action"], each["when"]) for each in reply["changes"]] == expected
    assert ["may delete `web-east`" in each["reason"] for each in reply["unknown"]] == [True] * (not expected)


def test_an_app_that_may_read_the_new_files_with_its_old_spec_passes_no_gate(cli, load, tmp_path):
    load(EAST, deploying("root", FILES, "apps"), CHILD)
    recursing = merged(FILES["apps/shop.yaml"], {"spec": {"source": {"directory": {"recurse": True}}}})
    after = changed(FILES, {"apps/shop.yaml": recursing, "shop/ledger.yaml": None, "shop/data/ledger.yaml": claim()})

    ran = run_plan(cli, tmp_path, FILES, after, "--fail-on", "data-loss")

    assert (ran.code, ran.out.splitlines()[0]) == (
        4,
        "Merging this has effects that are unknown, so it may delete something.",
    )
    assert "then prunes `PersistentVolumeClaim shop/ledger`" in ran.err


def test_parts_that_are_safe_in_either_order_leave_no_doubt(cli, load, tmp_path):
    labelled = merged(FILES["apps/shop.yaml"], {"metadata": {"labels": {"team": "shop"}}})
    before = FILES | {"apps/east.yaml": EAST, "apps/web.yaml": web(), "web/web.yaml": deployment()}
    after = before | {
        "apps/shop.yaml": labelled,
        "shop/web.yaml": deployment("web:2"),
        "apps/east.yaml": cluster_secret("east", {"env": "prod", "tier": "gold"}),
        "apps/web.yaml": merged(web(), {"metadata": {"labels": {"team": "web"}}}),
    }
    load(app_project("default"), EAST, web(), web_app("east", ["Deployment"]), deploying("root", before, "apps"), CHILD)

    reply = plan_of(cli, tmp_path, before, after)

    assert (rows_of(reply, "shop"), reply["unknown"]) == ([("web", "update", "automatic")], [])


def test_an_unrelated_automatic_change_does_not_hasten_a_manual_one(cli, load, tmp_path):
    before = {"clusters/east.yaml": EAST, "sets/web.yaml": web(), "sets/flags.yaml": plain("ConfigMap", "flags")}
    relabelled = cluster_secret("east", {"env": "prod", "tier": "gold"})
    load(app_project("default"), EAST, web(), web_app("east", ["Deployment"]))
    load(deploying("clusters", before, "clusters"), deploying("sets", before, "sets", {}))

    reply = plan_of(cli, tmp_path, before, changed(before, {"clusters/east.yaml": relabelled, "sets/web.yaml": None}))

    assert fates(reply)["web-east", "Deployment", "web-east"] == ("delete", "manual")


def test_all_that_follows_from_a_later_deletion_is_as_late(cli, load, tmp_path):
    before = {"hub/eu-1.yaml": chains.cluster("eu-1")}
    after = {"hub/eu-1.yaml": chains.cluster("eu-1", [{"key": "maintenance", "effect": "NoSelect"}])}
    patient = chains.placement(tolerations=[{"key": "maintenance", "operator": "Exists", "tolerationSeconds": 3600}])
    owned = [resource("Application", "shop", "argocd", group="argoproj.io"), resource("Namespace", "shop", "")]
    on_hub = {"spec": {"destination": {"server": HERE}}}
    load(*chains.HEALTHY)
    load(app_project("default"))
    load(patient, merged(chains.secret("eu-1"), {"stringData": {"server": HERE}}), EAST, with_finalizer(CHILD))
    load(merged(web_app("eu-1", owned), on_hub), deploying("tenant", SHOP, cluster=HERE))
    managed = [resource("ManagedCluster", "eu-1", "", group=chains.OCM)]
    load(deploying("hub", before, "hub", cluster=HERE, status={"resources": managed}))

    reply = plan_of(cli, tmp_path, before, after)

    assert {(each["app"], each["after_seconds"]) for each in reply["changes"]} == {("web-eu-1", 3600), ("shop", 3600)}
    assert {(row["app"], row["after_seconds"]) for row in reply["resources"] if row["action"] == "delete"} == {
        ("web-eu-1", 3600),
        ("shop", 3600),
        ("tenant", 3600),
    }
