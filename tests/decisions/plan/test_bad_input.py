"""What a manifest must not get away with. The rules are those of Kubernetes' validation and of OCM's CRDs."""

import json

import pytest
import yaml

from decisions.plan.present import present
from tests.decisions.plan.scenarios import EAST, listing, merged, templated, web
from tests.support import chains
from tests.support.manifests import REPO
from tests.support.plans import deploying, deployment, plan_of, write_files
from tests.support.previews import actions, codes, preview, web_fleet, what_if


@pytest.fixture(autouse=True)
def fleet(load, settings, tmp_path):
    settings.ARGOVIEW_HOME = tmp_path / "home"
    load(*web_fleet())


def test_of_two_objects_with_one_identity_the_last_counts_and_the_reply_says_so(api):
    first = yaml.safe_dump(merged(web(listing("west")), {"metadata": {"namespace": None}}))

    reply = preview(api, text=f"{first}---\n{yaml.safe_dump(web())}")

    [warning] = reply["warnings"]
    assert warning["message"].startswith(
        f"ApplicationSet `argocd/web` is given 2 times (line 1, line {len(first.splitlines()) + 2})."
    )
    assert (len(reply["applications"]), present(reply).tone) == (2, "warn")


def test_an_earlier_copy_has_no_effect(api):
    unlabelled = merged(EAST, {"metadata": {"labels": None}})

    kept, lost = what_if(api, unlabelled, EAST), what_if(api, EAST, unlabelled)

    assert (actions(kept), actions(lost)) == ({}, {"web-east": "delete"})
    assert "object-repeated" in codes(kept["warnings"])


def test_one_name_in_two_namespaces_is_two_objects_each_with_its_own_lines(api):
    broken = web(listing("west", size=1))
    text = yaml.safe_dump_all([broken, merged(web(), {"metadata": {"namespace": "team"}})])

    reply = preview(api, instance="", text=text)

    assert "object-repeated" not in codes(reply["warnings"])
    assert reply["errors"] == preview(api, instance="", text=yaml.safe_dump(broken))["errors"] != []


def tainted(key):
    return chains.cluster("eu-1", [{"key": key, "effect": "NoSelect"}])


@pytest.mark.parametrize(
    ("obj", "cause"),
    [
        (tainted("bad key!!"), "the taint key `bad key!!` is not valid"),
        (tainted("Example.com/key"), "the taint key"),
        (tainted("a" * 317), "the taint key"),
        (chains.placement(tolerations=[{"key": "a b", "operator": "Exists"}]), "the toleration key `a b`"),
        (chains.cluster("eu.1"), "its name is not valid"),
        (web(name="Web_2"), "its name is not valid"),
        (chains.placement(namespace="a.b"), "its namespace is not valid"),
    ],
)
def test_what_the_api_server_refuses_is_a_bad_request(api, obj, cause):
    response = api.post("whatif/", {"instance": "default", "manifest": json.dumps(obj)})

    assert response.status_code == 400
    assert cause in response.json()["detail"]


def test_a_taint_key_may_be_longer_than_a_label_key(api):
    assert what_if(api, tainted("example.com/" + "a" * 100))["errors"] == []


@pytest.mark.parametrize("ask", [preview, what_if])
@pytest.mark.parametrize(("count", "is_valid"), [(-2, False), ("-2", False), (str(2**31), False), ("0", True)])
def test_a_replica_count_must_be_in_range(api, ask, count, is_valid):
    reply = ask(api, web(**templated(source={"kustomize": {"replicas": [{"name": "web", "count": count}]}})))

    assert ("replicas-invalid" not in codes(reply["findings"])) == is_valid


def test_a_rendered_negative_count_is_an_error(cli, tmp_path):
    repository = write_files(tmp_path / "repo", {"web/web.yaml": deployment(replicas=-2)})
    folder = write_files(tmp_path / "input", {"web.yaml": web(listing("east"))})

    ran = cli("preview", folder, "--render", "--no-fetch", "--repo", f"{REPO}={repository}")

    assert ran.code == 1
    assert "-2 is not a valid number of replicas" in ran.err


def test_a_planned_negative_count_is_an_error(cli, load, tmp_path):
    before = {"shop/web.yaml": deployment()}
    load(deploying("shop", before))

    reply = plan_of(cli, tmp_path, before, {"shop/web.yaml": deployment(replicas=-2)})

    assert [each["when"] for each in reply["resources"]] == ["blocked"]
    assert "-2 is not a valid number of replicas" in reply["errors"][0]
