"""A commit's way through a real Argo CD, as it was recorded."""

import json
import shutil
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from argoview.cli import rollout as command
from decisions.plan.reply import FORMAT_VERSION
from tests.decisions.rollout import cases
from tests.support.manifests import REPO, policy
from tests.support.plans import git

RECORDED = Path(__file__).with_name("stages.json").read_text()
NOTICED = {
    **dict.fromkeys(("broken", "emptied", "refused"), "failed"),
    **dict.fromkeys(("frozen", "manual", "unpruned"), "waiting"),
    **dict.fromkeys(("hooked", "slow"), "syncing"),
    **dict.fromkeys(("retired", "root", "shop", "team-blue", "tuned"), "healthy"),
}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The commits get other ids here, since their files name another URL."""
    place, text, ids = tmp_path_factory.mktemp("rollout") / "fleet", RECORDED, []
    for files, commit in zip(cases.commits(), json.loads(RECORDED)["commits"], strict=True):
        ids.append(cases.land(place, files, commit["at"]))
        text = text.replace(commit["id"], ids[-1])
    git(place, "remote", "add", "origin", REPO)
    return SimpleNamespace(place=place, ids=ids, commit=ids[1], stages=json.loads(text)["stages"])


@pytest.fixture
def at_stage(repository, load, settings, tmp_path):
    settings.ARGOVIEW_HOME = tmp_path / "home"

    def go(stage, *only, **statuses):
        objects = deepcopy(repository.stages[stage])
        for each in objects:
            each["metadata"].pop("resourceVersion")
            each.get("status", {}).update(statuses.get(each["metadata"]["name"], {}))
        load(
            *(
                each
                for each in objects
                if each["kind"] != "Application" or not only or each["metadata"]["name"] in only
            ),
            prune=True,
        )

    return go


@pytest.fixture
def rollout(cli, repository, monkeypatch):
    monkeypatch.chdir(repository.place)
    return lambda *flags, commit=repository.commit: cli("rollout", commit, "--no-fetch", *flags)


def rows(ran):
    return {each["app"]: each for each in json.loads(ran.out)["results"]}


def states(ran):
    return {app: each["state"] for app, each in rows(ran).items()}


def test_before_argo_cd_looks_each_reached_app_is_unnoticed_and_no_other_is_listed(at_stage, rollout):
    at_stage("before")

    assert states(rollout("-o", "json")) == dict.fromkeys(NOTICED, "unnoticed")


def test_each_app_has_its_state_and_reason(at_stage, rollout):
    at_stage("noticed")

    ran = rollout("-o", "json")

    assert (states(ran), json.loads(ran.out)["warnings"]) == (NOTICED, [])
    for app, words in {
        "broken": "Argo CD cannot compare it",
        "emptied": "auto-sync will wipe out all resources",
        "refused": "spec.replicas",
        "frozen": "a sync window denies",
        "manual": "someone must sync it",
        "unpruned": "with pruning",
        "hooked": "hook batch/Job/migrate",
        "slow": "Progressing",
        "retired": "it is deleted",
    }.items():
        assert words in rows(ran)[app]["reason"]


def test_through_a_server_a_read_only_token_gives_the_same_states(argoview, rollout, repository, monkeypatch):
    argoview.load(*repository.stages["noticed"], policy("g, ci, role:readonly"))
    monkeypatch.setenv("ARGOVIEW_TOKEN", argoview.run_quickly("token", "create", "--user", "ci").stdout.strip())
    site = argoview.serve(ARGOVIEW_AUTH="proxy", ARGOVIEW_TRUSTED_PROXIES="192.0.2.1/32")

    ran = rollout("--server", site.url, "-o", "json")

    assert (states(ran), json.loads(ran.out)["warnings"]) == (NOTICED, [])


def test_an_app_that_has_gone_on_to_a_later_commit_has_it(at_stage, rollout, monkeypatch):
    at_stage("later")
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime.now(UTC) + timedelta(hours=1))

    assert states(rollout("-o", "json")) == NOTICED | dict.fromkeys(("frozen", "manual", "unpruned"), "healthy")


def test_a_child_whose_new_spec_is_not_compared_yet_is_not_healthy(at_stage, rollout, repository):
    old = next(each for each in repository.stages["before"] if each["metadata"]["name"] == "tuned")
    at_stage("noticed", tuned=old["status"])

    assert states(rollout("-o", "json"))["tuned"] == "unnoticed"


def test_a_child_that_a_later_commit_has_changed_back_does_not_wait_for_ever(
    at_stage, rollout, repository, tmp_path, monkeypatch
):
    place = shutil.copytree(repository.place, tmp_path / "fleet")
    cases.land(place, cases.commits()[0], datetime.now(UTC).isoformat(timespec="seconds"))
    monkeypatch.chdir(place)
    at_stage("before")

    found = rows(rollout("-o", "json"))

    assert (found["tuned"]["state"], found["team-blue"]["state"]) == ("healthy", "healthy")


@pytest.mark.parametrize(
    ("apps", "code"),
    [(("shop",), 0), (("shop", "refused"), 1), (("shop", "manual"), 4)],
    ids=["healthy", "failed", "late"],
)
def test_wait_ends_when_all_are_healthy_one_has_failed_or_the_time_is_up(at_stage, rollout, monkeypatch, apps, code):
    at_stage("before", *apps, "team-red")
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)

    def sleep(seconds):
        clock.now += seconds
        at_stage("noticed", *apps, "team-red", "team-blue")

    clock.sleep = sleep
    monkeypatch.setattr(command, "time", clock)

    ran = rollout("--wait", "--timeout", "10s")

    assert (ran.code, "not yet noticed" in ran.err) == (code, True)


def test_a_commit_that_has_not_landed_is_not_rolled_out(at_stage, rollout, repository):
    at_stage("noticed")
    unmerged = git(repository.place, "commit-tree", "-m", "x", "-p", repository.ids[0], f"{repository.commit}^{{tree}}")

    ran = rollout("--wait", commit=unmerged)

    assert (ran.code, "is on no branch that an Application follows" in ran.err) == (4, True)


def test_what_was_deleted_is_compared_with_the_plan(at_stage, rollout, cli, repository, tmp_path):
    at_stage("before")
    git(repository.place, "worktree", "add", "-q", "--detach", str(tmp_path / "then"), repository.commit)
    plan = json.loads(cli("plan", tmp_path / "then", "--base", "HEAD^", "--no-fetch", "-o", "json").out)
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    plan["resources"] = [each for each in plan["resources"] if each["name"] != "shop-old"]
    (tmp_path / "wrong.json").write_text(json.dumps(plan))
    at_stage("noticed")

    right, wrong = (rollout("--plan", tmp_path / f"{each}.json").out.splitlines()[1:3] for each in ("plan", "wrong"))

    assert right == [
        "Planned to be deleted, and still there: ConfigMap rollout/emptied of emptied, "
        "ConfigMap rollout/unpruned-old of unpruned.",
        "Deleted as planned: Application argocd/retired, ConfigMap rollout/shop-old of shop.",
    ]
    assert wrong[0] == "Deleted, although the plan did not say so: ConfigMap rollout/shop-old of shop."


def test_a_plan_whose_rows_were_edited_is_refused_with_the_place(rollout, tmp_path):
    plan = {"format_version": FORMAT_VERSION, "changes": [], "resources": [{"instance": None}]}
    (tmp_path / "plan.json").write_text(json.dumps(plan))

    ran = rollout("--plan", tmp_path / "plan.json")

    assert (ran.code, "`plan.resources[0].instance` is missing" in ran.err) == (2, True)


@pytest.fixture
def listed(repository, settings, tmp_path, monkeypatch):
    def write(**options):
        (tmp_path / "instances.yaml").write_text(json.dumps({"repositories": [{"url": REPO, **options}]}))

    settings.ARGOVIEW_CONFIG = str(tmp_path / "instances.yaml")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{repository.place.as_uri()}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", REPO)
    write(render=True)
    return write


def test_the_route_and_the_page_read_a_listed_repository(at_stage, api, listed, repository):
    at_stage("noticed")

    reply = api.client.get(f"/api/v1/rollout/?commit={repository.commit[:7]}").json()
    page = api.client.get(f"/rollout/?commit={repository.commit}&state=waiting").content.decode()

    assert ({each["app"]: each["state"] for each in reply["results"]}, reply["warnings"]) == (NOTICED, [])
    assert api.column("app", "rollout/", commit=repository.commit, app__not="slow", state="syncing") == ["hooked"]
    assert api.results("rollout/", commit=repository.commit, cluster="another") == []
    assert "Someone must sync it" in page and "Progressing" not in page


def test_without_leave_to_render_the_route_says_that_children_are_not_known(at_stage, api, listed, repository):
    at_stage("noticed")
    listed()

    (warning,) = api.client.get(f"/api/v1/rollout/?commit={repository.commit}").json()["warnings"]

    assert "what `root` makes is not known: its repository does not have `render: true`" in warning["message"]


def test_a_viewer_gets_only_their_apps_and_only_with_the_right_to_the_repository(
    at_stage, api, load, listed, repository
):
    at_stage("noticed")
    load(
        policy(
            "p, ana, applications, get, */shop, allow",
            "p, ana, repositories, get, *, allow",
            "p, bo, applications, get, */*, allow",
        )
    )
    address = f"/api/v1/rollout/?commit={repository.commit}"

    reply = api.as_user("ana").client.get(address)

    assert [each["app"] for each in reply.json()["results"]] == ["shop"]
    assert "that you may not get" in reply.content.decode() and "teams" not in reply.content.decode()
    assert api.as_user("bo").client.get(address).status_code == 400
