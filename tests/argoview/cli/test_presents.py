"""`--argocd`: a command reads one Argo CD, and stores nothing."""

import json

import pytest

from argoview.cli.presents import use_argocd
from inventory.index import follower
from inventory.models import Instance
from inventory.query.fleet import FleetOnDemand
from tests.inventory.sources.record import FILES
from tests.support import preloaded
from tests.support.manifests import REPO, application
from tests.support.plans import commit_all, git, write_files


@pytest.fixture
def clone(argocd, tmp_path):
    """Of what the recorded Argo CD deploys, on a pushed branch that drops the claim."""
    argocd.drop("applications", "by-hand")
    folder = write_files(tmp_path / "fleet", FILES)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "remote", "add", "-m", "main", "origin", REPO)
    commit_all(folder)
    git(folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    (folder / "shop/claim.yaml").unlink()
    commit_all(folder)
    git(folder, "update-ref", "refs/remotes/origin/tidy-up", "HEAD")
    return folder


@pytest.fixture
def plan(cli, clone, argocd):
    return lambda *words: cli("plan", clone, "--argocd", argocd.url, "--fail-on", "data-loss", "-o", "json", *words)


def test_a_plan_has_live_facts_and_leaves_only_the_cache(argocd, argoview, clone, tmp_path):
    # Neither can be reached.
    env = {"DATABASE_URL": f"postgres://ana@/fleet?host={tmp_path}", "ARGOVIEW_SERVER": "no-address"}
    words = ["argoview", "plan", "--argocd", f"{argocd.url}/", "--fail-on", "data-loss", "-o", "json"]

    ran = preloaded.run(words, "", argoview.env | env, clone)

    assert ran.returncode == 3, ran.stderr
    (row,) = json.loads(ran.stdout)["resources"]
    assert (row["name"], row["evidence"]) == ("ledger", "live")
    assert row["instance"] == argocd.url.removeprefix("http://").replace(":", "-")
    assert {each.parent.name for each in (tmp_path / "home").rglob("*") if each.is_file()} == {"renders"}


def test_stored_instances_are_neither_read_nor_changed(load, plan):
    load(application("shop"), instance="stored")

    assert "stored" not in json.loads(plan().out)["instances"]
    assert [each.name for each in Instance.objects.all()] == ["stored"]


def test_the_instances_file_gives_the_name_and_its_settings_but_not_the_token(argocd, plan, settings, tmp_path):
    entry = {"name": "prod", "argocd": argocd.url, "tokenFile": "only-on-the-server"}
    file = {"instances": [{"name": "other", "inCluster": True}, entry], "dataKinds": ["Service"]}
    settings.ARGOVIEW_CONFIG = write_files(tmp_path, {"instances.yaml": file}) / "instances.yaml"
    (tmp_path / "fleet/shop/service.yaml").unlink()

    reply = json.loads(plan().out)

    assert reply["instances"] == ["prod"]
    assert {row["name"] for row in reply["resources"] if row["data"]} == {"ledger", "web"}


@pytest.mark.parametrize("flags", [(), ("--render-branches",)])
def test_argo_cd_renders_a_plugin_only_if_asked_to(argocd, plan, flags):
    for app in (argocd.streamed("shop"), *argocd.items("applications")):
        app["status"]["sourceType"] = "Plugin"
    argocd.intercepts["*/manifests?*"] = lambda call: call.reply(200, {})

    plan(*flags)

    assert any("/manifests?" in each for each in argocd.calls) == bool(flags)


def test_a_failed_or_partial_read_is_unknown(argocd, plan):
    argocd.denied.append("applications/get/*")
    partial = plan()
    argocd.token = "another"
    failed = plan()

    assert [(each.code, each.out) for each in (partial, failed)] == [(4, ""), (4, "")]
    assert "only in part" in partial.err and "role:readonly" in partial.err
    assert "put a new one in ARGOCD_AUTH_TOKEN" in failed.err


def test_options_that_contradict_it_are_refused(cli, plan, argocd, clone, monkeypatch):
    monkeypatch.setenv("ARGOVIEW_SERVER", "")  # so that what the command sets there is undone

    assert "not both" in plan("--server", argocd.url).err
    assert "not both" in cli("--server", argocd.url, "plan", clone, "--argocd", argocd.url).err
    assert "not both" in cli("tools", "install", "--argocd", argocd.url, "--argocd-version", "3.2").err
    assert "needs --argocd" in cli("plan", clone, "--render-branches").err
    assert argocd.calls == []


def test_a_second_sync_shows_what_changed_and_no_index_is_saved(db, argocd, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "WORTH_SAVING", 0)
    settings.ARGOVIEW_HOME = tmp_path

    with use_argocd(argocd.url) as instance:
        assert FleetOnDemand().app(instance.config.name, "argocd", "shop")
        argocd.drop("applications", "shop")

        assert instance.sync().state == "ok"
        assert not FleetOnDemand().app(instance.config.name, "argocd", "shop")
    assert list(tmp_path.iterdir()) == []
