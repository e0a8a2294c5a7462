"""Plans for apps that only Argo CD can render, against what a real one with a plugin answered."""

import json
import os
import shutil
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import pytest

from decisions.plan.gate import FailOn, exit_status
from decisions.service.plan_runner import run_waiting_plans
from tests.decisions.plan.plugins import cases
from tests.support.manifests import REPO, policy
from tests.support.plans import commit_all, fates, git, happening, write_files

ANSWERS = json.loads(Path(cases.__file__).with_name("answers.json").read_text())


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    place = tmp_path_factory.mktemp("origin")
    branches = cases.make_repository(place)
    git(place, "clone", "-q", ".", "../clone")
    git(place.parent / "clone", "remote", "set-url", "origin", REPO)
    return place, branches


@pytest.fixture
def clone(origin, tmp_path):
    return shutil.copytree(origin[0].parent / "clone", tmp_path / "clone")


@pytest.fixture
def argo(load, give_api, origin):
    def answer(call):
        app, query = call.path.split("/")[4], parse_qs(urlsplit(call.path).query)
        (commit,) = {*query["revision"], *query["revisions"]}
        call.reply(*ANSWERS["manifests"][app][origin[1].get(commit, "main")])

    def start(is_on=True, hub=ANSWERS["hub"]):
        load(*hub)
        argocd = give_api(ANSWERS["api"], options={"renderBranches": is_on})
        argocd.intercepts["*/manifests?*"] = answer
        return argocd

    return start


@pytest.fixture
def plan(cli, clone):
    def run(branch=None, *flags):
        if branch:
            git(clone, "checkout", "-q", branch)
        ran = cli("plan", clone, "--no-fetch", "-o", "json", *flags)
        assert cases.SECRET not in ran.out + ran.err
        return json.loads(ran.out)

    return run


def renders(argocd):
    return [each for each in argocd.calls if "/manifests?" in each]


@pytest.mark.parametrize("branch", ANSWERS["deleted_claims"])
def test_a_plugins_app_loses_what_argo_cd_deleted(argo, plan, branch):
    argo()

    reply = plan(branch)

    assert happening(reply, "delete", "automatic") == ANSWERS["deleted_claims"][branch]
    assert (reply["complete"], exit_status(reply, FailOn.DATA_LOSS)[0]) == (True, 3)


def test_only_the_changed_fields_of_a_plugins_output_are_shown(argo, plan, tmp_path):
    argo()

    (row,) = plan("secret-changed", "--write-manifests", tmp_path / "out")["resources"]

    assert row["diff"] == [{"field": "data.motto", "old": "(hidden)", "new": "(hidden, changed)"}]
    assert [each.name for each in (tmp_path / "out").rglob("found*")] == ["found.not-rendered.txt"]


def test_a_file_that_a_plugin_reads_outside_its_folder_reaches_its_app(argo, plan):
    argo()

    reply = plan("outside-its-folder")

    assert (fates(reply), reply["complete"]) == ({("found", "ConfigMap", "limits"): ("update", "automatic")}, True)


def test_a_plugin_that_fails_is_an_error_without_its_output(argo, plan):
    argo()

    assert "Argo CD fails to render it; `argocd app manifests found --revision" in plan("broken")["errors"][0]


def test_a_discovered_plugin_is_unknown_until_the_operator_lets_argo_cd_render(argo, plan):
    argocd = argo(is_on=False)

    reply = plan("claim-dropped")

    assert "`renderBranches: true`" in reply["unknown"][0]["reason"]
    assert ([each["code"] for each in reply["warnings"]], renders(argocd)) == (["plugin-may-read"], [])


def test_argo_cd_stands_in_where_the_own_render_does_not_reproduce_the_present(argo, plan, clone):
    # The folder read as plain manifests lacks the ConfigMap `limits`, which the app has.
    argo(hub=[each | {"status": each["status"] | {"sourceType": "Directory"}} for each in ANSWERS["hub"]])
    git(clone, "checkout", "-q", "--detach")
    commit_all(write_files(clone, {"found/flags.yaml": cases.flags("found", more="a")}))
    git(clone, "update-ref", "refs/remotes/origin/edit", "HEAD")

    assert plan()["complete"]


@pytest.mark.parametrize("fetched_to", ["refs/remotes/pull/7/head", "refs/remotes/origin/pr/7", "refs/remotes/fork/a"])
def test_a_forks_commit_is_never_sent(argo, plan, clone, fetched_to):
    argocd = argo()
    git(clone, "remote", "add", "fork", "https://git.example.com/stranger/fleet.git")
    git(clone, "checkout", "-q", "--detach", "origin/claim-dropped")
    git(clone, "update-ref", fetched_to, "HEAD")
    git(clone, "update-ref", "-d", "refs/remotes/origin/claim-dropped")

    assert ("a fork's is never rendered" in plan()["unknown"][0]["reason"], renders(argocd)) == (True, [])


def test_of_a_forges_merge_commit_the_branch_is_sent(argo, plan, clone):
    argocd = argo()
    git(clone, "checkout", "-q", "--detach")
    git(clone, "merge", "-q", "--no-ff", "--no-edit", "origin/claim-dropped")

    assert happening(plan(), "delete", "automatic") == ANSWERS["deleted_claims"]["claim-dropped"]
    assert git(clone, "rev-parse", "HEAD") not in str(renders(argocd))


def test_an_edit_that_is_not_pushed_is_unknown(argo, plan, clone):
    argo()
    git(clone, "checkout", "-q", "secret-changed")
    write_files(clone, cases.BRANCHES["claim-dropped"])

    assert "differs from the plan in `found/vault.env`" in plan()["unknown"][0]["reason"]


@pytest.mark.parametrize(("landed", "is_known"), [("elsewhere", True), ("outside-its-folder", False)])
def test_a_branch_that_is_behind_counts_unless_the_base_has_changed_the_app(argo, plan, clone, landed, is_known):
    argo()
    git(clone, "update-ref", "refs/remotes/origin/main", f"origin/{landed}")

    assert plan("claim-dropped")["complete"] == is_known


@pytest.mark.parametrize("is_on_a_branch", [True, False])
def test_the_plan_page_sends_only_a_branch(argo, api, origin, settings, tmp_path, is_on_a_branch):
    argocd, place = argo(), shutil.copytree(origin[0], tmp_path / "origin")
    git(place, "update-ref", "refs/pull/7/head", "claim-dropped")
    if not is_on_a_branch:
        git(place, "branch", "-qD", "claim-dropped")
    config = Path(settings.ARGOVIEW_CONFIG)
    config.write_text(json.dumps(json.loads(config.read_text()) | {"repositories": [{"url": REPO, "render": True}]}))
    rewrite = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{place.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": REPO,
    }

    with mock.patch.dict(os.environ, rewrite):
        link = api.client.post("/plans/", {"url": REPO, "revision": "refs/pull/7/head"}).url
        run_waiting_plans()

    assert api.client.get(f"/api/v1{link}").json()["plan"]["complete"] == bool(renders(argocd)) == is_on_a_branch


def test_the_server_has_only_those_apps_rendered_that_the_viewer_may_get(argo, api, origin):
    rights = policy("p, ana, clusters, get, *, allow", "p, ana, applications, get, */found, allow")
    argocd = argo(hub=[*ANSWERS["hub"], rights])
    apps = [{"namespace": "argocd", "name": name, "revisions": ["main"]} for name in ("named", "found")]

    hidden, shown = api.as_user("ana").post("plan/manifests/", {"instance": "default", "apps": apps}).json()["results"]

    assert (hidden["objects"], len(shown["objects"]), len(renders(argocd))) == (None, 3, 1)
