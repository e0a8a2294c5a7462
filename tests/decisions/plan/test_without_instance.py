"""A plan that compares git with git, on repositories whose ApplicationSets read the registered clusters."""

import pytest

from tests.support.manifests import REPO
from tests.support.plans import PRUNING, claim, deploying, plain, plan_of, run_plan

BY_VALUES = {
    "merge": {
        "mergeKeys": ["name"],
        "generators": [
            {"clusters": {"selector": {"matchLabels": {"role": "member"}}, "values": {"folder": "common"}}},
            {"list": {"elements": [{"name": "east", "values.folder": "east"}]}},
        ],
    }
}


def per_cluster(name, path, generator=BY_VALUES, **source):
    spec = {
        "project": "default",
        "source": {"repoURL": REPO, "targetRevision": "main", "path": path, **source},
        "destination": {"server": "{{server}}", "namespace": name},
        **PRUNING,
    }
    template = {"metadata": {"name": name + "-{{name}}"}, "spec": spec}
    body = {"generators": [generator], "template": template}
    return plain("ApplicationSet", name, api_version="argoproj.io/v1alpha1", spec=body)


FLEET = {
    "sets/shop.yaml": per_cluster("shop", "shop/{{values.folder}}"),
    "sets/mail.yaml": per_cluster("mail", "mail/{{name}}"),
    **{f"{folder}/flags.yaml": plain("ConfigMap", "flags") for folder in ("shop/common", "shop/east", "mail/west")},
    **{f"{folder}/ledger.yaml": claim() for folder in ("shop/common", "shop/east", "shop/unused", "mail/west")},
}


def without(path):
    return {key: value for key, value in FLEET.items() if key != path}


def doubted(reply):
    return [each["reason"].partition(":")[0] for each in reply["unknown"]]


@pytest.mark.parametrize("folder", ["shop/common", "shop/east", "mail/west"])
def test_a_folder_that_a_set_can_deploy_is_rendered_though_its_clusters_are_unknown(cli, tmp_path, folder):
    reply = plan_of(cli, tmp_path, FLEET, without(f"{folder}/ledger.yaml"))

    assert [(row["cluster"], row["name"], row["action"], row["when"]) for row in reply["resources"]] == [
        (f"any cluster with {folder}/", "ledger", "delete", "automatic")
    ]
    assert doubted(reply) == [f"ApplicationSet `{folder.partition('/')[0]}`"]


def test_a_file_that_no_set_can_read_leaves_nothing_unknown(cli, tmp_path):
    reply = plan_of(cli, tmp_path, FLEET, without("shop/unused/ledger.yaml") | {"README.md": "Hello"})

    assert (reply["resources"], reply["unknown"]) == ([], [])


def test_a_new_folder_is_unknown(cli, tmp_path):
    reply = plan_of(cli, tmp_path, FLEET, FLEET | {"mail/north/ledger.yaml": claim()})

    assert doubted(reply) == ["ApplicationSet `mail`"]


@pytest.mark.parametrize(
    "appset",
    [
        per_cluster("any", "{{metadata.annotations.path}}"),
        per_cluster("any", "chart", helm={"valueFiles": ["/{{name}}.yaml"]}),
        per_cluster("any", "shop/{{ .name | lower }}"),
    ],
)
def test_a_set_whose_clusters_can_name_any_file_is_always_unknown(cli, tmp_path, appset):
    before = FLEET | {"sets/any.yaml": appset}

    assert doubted(plan_of(cli, tmp_path, before, before | {"east.yaml": "a: 1"})) == ["ApplicationSet `any`"]


@pytest.mark.parametrize(
    ("name", "after"),
    [
        ("mail", without("sets/mail.yaml")),
        ("mail", FLEET | {"sets/mail.yaml": per_cluster("mail", "post/{{name}}")}),
        ("new", FLEET | {"sets/new.yaml": per_cluster("new", "", repoURL="https://charts.example.com", chart="new")}),
    ],
)
def test_a_set_that_the_commit_changes_is_unknown(cli, tmp_path, name, after):
    reply = plan_of(cli, tmp_path, FLEET, after)

    assert doubted(reply) == [f"ApplicationSet `{name}`"]
    assert [each["code"] for each in reply["warnings"]] == ["no-instance"]


def test_what_holds_under_two_roots_is_said_once(cli, tmp_path):
    before = FLEET | {"staging/shop.yaml": FLEET["sets/shop.yaml"]}
    child = deploying("child", {}, "shop/east")

    reply = plan_of(cli, tmp_path / "edit", before, before | {"shop/east/ledger.yaml": claim("books")})
    text = run_plan(cli, tmp_path / "add", before, before | {"sets/child.yaml": child, "staging/child.yaml": child}).out

    assert doubted(reply) == ["ApplicationSet `shop`"]
    assert "Application child on" in text


@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize("has_own_settings", [False, True])
def test_kustomize_may_inflate_charts_unless_the_repository_says_otherwise(cli, tmp_path, has_own_settings):
    settings = {"apps/settings.yaml": plain("ConfigMap", "argocd-cm", data={"url": "https://argocd.example.com"})}
    before = {
        "root.yaml": deploying("root", {}, "apps", cluster="in-cluster"),
        "apps/shop.yaml": deploying("shop", {}),
        "shop/kustomization.yaml": "helmCharts: [{name: shop}]",
        "shop/charts/shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
        "shop/charts/shop/values.yaml": "{}",
        "shop/charts/shop/templates/ledger.yaml": claim(),
    }
    if has_own_settings:
        settings["apps/settings.yaml"]["metadata"]["namespace"] = "argocd"
        before |= settings

    reply = plan_of(cli, tmp_path, before, before | {"shop/charts/shop/templates/ledger.yaml": claim("books")})

    assert [row["action"] for row in reply["resources"]] == ([] if has_own_settings else ["delete", "create"])
    assert reply["unknown"] == []
