"""A change gives the same rows whether it comes as a commit, as a what-if or as a preview."""

import json

import pytest

from tests.decisions.plan.scenarios import EAST, WEST, listing, merged, templated, web
from tests.support.manifests import REPO, app_project, resource
from tests.support.plans import (
    PRUNING,
    claim,
    commit_all,
    deploying,
    deployment,
    fates,
    git,
    plain,
    plan_of,
    write_files,
)
from tests.support.previews import web_app

CRD = plain("CustomResourceDefinition", "queues.example.com", api_version="apiextensions.k8s.io/v1")
SOURCE = {"web/web.yaml": deployment(), "web/ledger.yaml": claim()}
RESOURCES = [resource("Deployment", "web"), resource("PersistentVolumeClaim", "ledger")]
APPSET = web(listing("east", "west"), **templated(**PRUNING))


def load_fleet(load, resources, *others):
    apps = (web_app(each, resources, spec=PRUNING) for each in ("east", "west"))
    load(EAST, WEST, app_project("default"), APPSET, *apps, *others)


def answer(cli, *words):
    return json.loads(cli(*words, "--instance", "default", "-o", "json").out)


def rows(reply):
    """Only a commit has a row for the parent that applies it, and only a render has objects' diffs. Notes say so."""
    objects = [{**each, "note": "", "diff": []} for each in reply["resources"] if each["app"] != "hub"]
    return objects, [{**each, "note": ""} for each in reply["changes"] if each["action"] != "unchanged"]


@pytest.mark.parametrize(
    ("patch", "claim_on_east"),
    [
        ({"generators": listing("west")}, [("delete", "automatic", "app-deleted")]),
        (
            templated(destination={"namespace": "other"}),
            [("delete", "automatic", "pruned"), ("create", "automatic", "added")],
        ),
        (
            templated(destination={"namespace": "other"}, syncPolicy=None),
            [("delete", "manual", "manual-sync"), ("create", "manual", "manual-sync")],
        ),
        ({"template": {"metadata": {"labels": {"team": "shop"}}}}, []),
    ],
    ids=["fewer clusters", "another namespace", "another namespace by hand", "a label"],
)
def test_all_three_commands_give_the_same_rows(cli, load, tmp_path, patch, claim_on_east):
    changed, before = merged(APPSET, {"spec": patch}), {"hub/web.yaml": APPSET, **SOURCE}
    load_fleet(load, RESOURCES, deploying("hub", before, "hub", cluster="https://kubernetes.default.svc"))
    file = tmp_path / "after/hub/web.yaml"

    planned = plan_of(cli, tmp_path, before, before | {"hub/web.yaml": changed})
    rendered = answer(cli, "preview", file, "--render", "--no-fetch", "--repo", f"{REPO}={tmp_path / 'after'}")

    found = [each for each in planned["resources"] if (each["cluster"], each["name"]) == ("east", "ledger")]
    assert [(each["action"], each["when"], each["reason"]) for each in found] == claim_on_east
    assert rows(planned)[1]
    assert rows(planned) == rows(rendered) == rows(answer(cli, "whatif", file)) == rows(answer(cli, "preview", file))


def test_a_preview_keeps_what_a_plan_keeps(cli, load, tmp_path):
    """Argo CD's answer is the recorded case `crd-and-prune-false`."""
    kept = claim(**{"argocd.argoproj.io/sync-options": "Prune=false"})
    repository = write_files(tmp_path / "fleet", {**SOURCE, "web/ledger.yaml": kept, "web/crd.yaml": CRD})
    git(repository, "init", "-qb", "main")
    commit_all(repository)
    for name in ("ledger", "crd"):
        (repository / f"web/{name}.yaml").unlink()
    load_fleet(load, [*RESOURCES, resource("CustomResourceDefinition", "queues.example.com")])
    preview = (
        "preview",
        write_files(tmp_path, {"web.yaml": APPSET}) / "web.yaml",
        "--render",
        "--repo",
        f"{REPO}={repository}",
    )

    for command in (preview, ("plan", repository, "--url", REPO)):
        ran = cli(*command, "--instance", "default", "--no-fetch", "--fail-on", "data-loss", "-o", "json")

        assert ran.code == 0
        assert list(fates(json.loads(ran.out)).values()) == [("keep", "automatic")] * 4


def test_a_folder_without_history_cannot_tell_what_an_uncompared_app_loses(cli, load, tmp_path):
    apps = (web_app(each, [], spec=PRUNING, sync="Unknown") for each in ("east", "west"))
    load(EAST, WEST, app_project("default"), APPSET, *apps)
    folder = write_files(tmp_path / "fleet", {"set.yaml": APPSET, "web/web.yaml": deployment()})

    reply = answer(cli, "preview", folder / "set.yaml", "--render", "--no-fetch", "--repo", f"{REPO}={folder}")

    assert [(each["may_prune"], each["may_lose_data"]) for each in reply["changes"]] == [(True, True)] * 2
    assert [each["stops"] for each in reply["doubts"]] == ["delete", "data-loss"]
    assert "has not compared it" in reply["doubts"][0]["cause"]
