"""The first line of a plan must not say more, or less, than the rest."""

import re

import pytest

from decisions.plan.gate import FailOn, exit_status
from decisions.plan.present import present
from tests.decisions.plan.scenarios import merged, templated, web
from tests.support import chains
from tests.support.manifests import app_project, application, cluster_secret
from tests.support.plans import claim, deploying, deployment, plan_of, run_plan
from tests.support.previews import codes, preview, web_fleet, what_if

CLOSED = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["*"]}
BROKEN_MAP = chains.config_map(kind="PlacementDecision")


@pytest.fixture(autouse=True)
def fleet(load):
    load(*web_fleet())


def test_an_app_that_does_not_exist_is_not_counted_as_deleted(api, load):
    load(cluster_secret("north", {"env": "prod"}))

    reply = what_if(api, cluster_secret("east"), cluster_secret("north"))

    assert present(reply).details[0] == "Applications: 1 deleted, 1 no longer created."
    assert exit_status(reply, FailOn.DELETE) == (3, "1 Application would be deleted")


def test_it_names_what_the_change_itself_removes(api):
    reply = what_if(api, remove=[web()])

    assert reply["removed"] == [{"kind": "ApplicationSet", "namespace": "argocd", "name": "web"}]
    assert (
        present(reply).headline
        == "Doing this deletes Application `web-east` on east, at once, and makes 1 more such change"
    )
    assert "The change itself removes ApplicationSet `argocd/web`." in present(reply).details


def test_forbidden_resources_lead_where_no_application_changes(api):
    reply = what_if(api, app_project("default", namespaceResourceBlacklist=[{"group": "", "kind": "Service"}]))

    assert present(reply).headline == "Doing this makes an AppProject forbid 2 resources"


def plan_of_hub(cli, load, tmp_path, settings, before, after):
    settings.ARGOVIEW_HOME = tmp_path / "home"
    load(deploying("hub", {"hub/a.yaml": before}, path="hub", cluster="https://kubernetes.default.svc"))
    return run_plan(cli, tmp_path, {"hub/a.yaml": before}, {"hub/a.yaml": after}).out


def test_a_plan_deletes_no_app_that_does_not_exist(cli, load, tmp_path, settings):
    north = cluster_secret("north", {"env": "prod"})
    load(north)

    out = plan_of_hub(cli, load, tmp_path, settings, north, cluster_secret("north"))

    assert out.startswith("Merging this deletes nothing")
    assert "Applications: 1 no longer created." in out


def test_a_plan_leads_with_forbidden_resources(cli, load, tmp_path, settings):
    strict = app_project("default", namespaceResourceBlacklist=[{"group": "", "kind": "Service"}])

    out = plan_of_hub(cli, load, tmp_path, settings, app_project("default"), strict)

    assert out.startswith("Merging this makes an AppProject forbid 2 resources")


@pytest.fixture
def chain(api, load):
    """A healthy chain from a Placement to its Applications."""
    load(*chains.HEALTHY, prune=True)
    apps = preview(api, chains.appset())["applications"]
    owned = (
        merged(application(each["metadata"]["name"], ["Service"], appset="web") | {"spec": {}}, each) for each in apps
    )
    load(*chains.HEALTHY, *owned, prune=True)


def headline(reply):
    return present(reply)[:2]


@pytest.mark.parametrize(
    ("given", "tone", "words", "fates"),
    [
        (chains.config_map(), "good", "mends the problem `decision-kind-not-resource`", ["ends"]),
        (BROKEN_MAP, "warn", "does not mend the problem `decision-kind-not-resource`", ["remains"]),
        (chains.config_map("omc"), "warn", "does not mend the problem `decision-kind-not-resource`", ["remains"]),
    ],
    ids=["the fix", "still broken", "misnamed"],
)
def test_it_says_what_becomes_of_a_broken_config_map(api, load, chain, given, tone, words, fates):
    load(BROKEN_MAP, chains.appset(status=chains.error_status("forbidden")))

    reply = what_if(api, given)

    assert (present(reply).tone, [each["fate"] for each in reply["problems"]]) == (tone, fates)
    assert words in present(reply).headline
    assert ("configmap-unused" in codes(reply["warnings"])) == (given["metadata"]["name"] == "omc")


def test_it_names_the_problem_that_a_change_starts(api, chain):
    reply = what_if(api, BROKEN_MAP)

    assert present(reply).tone == "bad"
    assert [(each["code"], each["fate"]) for each in reply["problems"]] == [("decision-kind-not-resource", "starts")]


@pytest.mark.parametrize(
    ("spec", "code"),
    [({"clusterResourceWhitelist": []}, "sync-would-fail"), ({"namespaceResourceBlackList": []}, "unknown-field")],
)
def test_a_project_that_fails_syncs_or_is_misspelt_is_not_harmless(api, load, spec, code):
    load(
        application("cart", ["Service"], cluster="east", spec={"syncPolicy": {"syncOptions": ["CreateNamespace=true"]}})
    )

    assert headline(what_if(api, app_project("default", **spec))) == (
        "warn",
        f"Doing this brings the problem `{code}` of `AppProject/argocd/default`",
    )


def test_scaling_to_zero_is_not_harmless(cli, load, tmp_path):
    before, clusters = {"shop/web.yaml": deployment(replicas=2)}, [f"edge-{number}" for number in range(5)]
    load(*map(cluster_secret, clusters), *(deploying(f"shop-{each}", before, cluster=each) for each in clusters))

    reply = plan_of(cli, tmp_path, before, {"shop/web.yaml": deployment(replicas=0)})

    assert headline(reply) == (
        "warn",
        f"Merging this scales Deployment `shop/web` to 0 replicas on {', '.join(clusters)}, at once",
    )


@pytest.mark.parametrize(
    "source",
    [
        {"kustomize": {"replicas": [{"name": "web", "count": 0}]}},
        {"helm": {"parameters": [{"name": "web.replicaCount", "value": "0"}]}},
        {"helm": {"valuesObject": {"replicaCount": 0}}},
    ],
)
def test_a_what_if_that_scales_to_zero_is_not_harmless(api, source):
    reply = what_if(api, web(**templated(source=source)))

    assert present(reply).tone == "warn"
    assert "to 0 replicas on east and west" in present(reply).headline


@pytest.mark.parametrize("losers", [["prod"], ["dev", "prod"]])
def test_a_row_names_its_instance(cli, load, tmp_path, losers):
    before = {
        f"{each}/{file}.yaml": obj for each in ("dev", "prod") for file, obj in (("a", claim()), ("b", deployment()))
    }
    for each in ("dev", "prod"):
        load(deploying("db", before, each), instance=each)

    after = {path: obj for path, obj in before.items() if path not in [f"{each}/a.yaml" for each in losers]}
    out = run_plan(cli, tmp_path, before, after, "-o", "markdown").out

    assert re.findall(r"in-cluster(?:@| in )(\w+)", out.splitlines()[0]) == losers


def test_a_cluster_named_with_an_at_sign_keeps_its_name(cli, load, tmp_path):
    before = {"shop/ledger.yaml": claim(), "shop/web.yaml": deployment()}
    load(deploying("shop", before, cluster="admin@edge"))

    assert " on admin@edge, " in present(plan_of(cli, tmp_path, before, {"shop/web.yaml": deployment()})).headline


def test_a_blocked_deletion_is_not_tallied_as_deleted(cli, load, tmp_path):
    before = {"shop/ledger.yaml": claim(), "shop/web.yaml": deployment()}
    load(deploying("shop", before, cluster="east"), app_project("default", syncWindows=[CLOSED]))

    shown = present(plan_of(cli, tmp_path, before, {"shop/web.yaml": deployment()}))

    assert shown.details[0] == "Objects: 1 blocked."
    assert shown.headline.startswith("Merging this would delete, once it is unblocked, PersistentVolumeClaim")
