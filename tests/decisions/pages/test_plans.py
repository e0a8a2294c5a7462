"""The Plan pages, on a real git repository. The runner is called where a thread or a worker would call it."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from decisions.git import clone_cache
from decisions.models import PlanRun
from decisions.plan import diff_text
from decisions.plan.report import HIDDEN
from decisions.render import cache
from decisions.service import plan_runner, plan_runs
from inventory.models import Instance
from tests.support.manifests import REPO, app_project, application, cluster_secret, policy, resource, server_of
from tests.support.plans import (
    PRUNING,
    claim,
    commit_all,
    deploying,
    fates,
    git,
    plain,
    repository_with_branch,
    write_files,
)

PRIVATE = "https://git.example.com/private.git"
BEFORE = {
    "shop/claim.yaml": claim("orders"),
    "shop/map.yaml": plain("ConfigMap", "shop"),
    "bank/claim.yaml": claim("vault"),
    "bank/map.yaml": plain("ConfigMap", "bank"),
}
AFTER = {path: each for path, each in BEFORE.items() if "claim" not in path}
RULES = policy(
    "p, shopper, applications, get, shop/*, allow",
    f"p, shopper, repositories, get, {REPO}, allow",
    "p, outsider, applications, get, */*, allow",
)


@pytest.fixture
def repository(load, settings, tmp_path, monkeypatch):
    for name, value in repository_with_branch(tmp_path / "repository", BEFORE, AFTER).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "instances.yaml").write_text(
        json.dumps({"repositories": [{"url": REPO, "render": True}, {"url": PRIVATE}]})
    )
    settings.ARGOVIEW_CONFIG, settings.ARGOVIEW_HOME = str(tmp_path / "instances.yaml"), tmp_path / "home"
    apps = [deploying(name, BEFORE, name, spec={**PRUNING, "project": name}) for name in ("shop", "bank")]
    load(RULES, app_project("shop"), app_project("bank"), *apps)
    return tmp_path / "repository"


def ask(api, revision="change", url=REPO):
    return api.client.post("/plans/", {"url": url, "revision": revision})


def planned(api, revision="change"):
    link = ask(api, revision).url
    plan_runner.run_waiting_plans()
    return api.json(link.lstrip("/"))


def test_a_request_only_queues_the_plan_and_its_link_then_shows_it(api, repository):
    link = ask(api).url
    assert "Waiting for its turn" in api.get(link).text
    assert ask(api).url == link

    plan_runner.run_waiting_plans()

    assert "shop/orders" in api.get(link).text
    run = api.json(link.lstrip("/"))
    assert (run["branch"], run["base"], run["commit"]) == (
        "main",
        *git(repository, "rev-parse", "main", "change").split(),
    )
    assert fates(run["plan"]) == {
        ("shop", "PersistentVolumeClaim", "orders"): ("delete", "automatic"),
        ("bank", "PersistentVolumeClaim", "vault"): ("delete", "automatic"),
    }


def test_each_viewer_of_a_link_sees_only_their_own_apps(api, repository):
    link = ask(api).url
    plan_runner.run_waiting_plans()
    shopper, outsider = api.as_user("shopper"), api.as_user("outsider")

    reply = shopper.json(link.lstrip("/"))["plan"]

    assert [row["name"] for row in reply["resources"]] == ["orders"]
    assert "that you may not see" in reply["unknown"][0]["reason"]
    for text in (json.dumps(reply), shopper.get(link).text):
        assert "vault" not in text
        assert "bank" not in text
    assert (outsider.get(link).status_code, outsider.get(link.lstrip("/")).status_code) == (404, 404)
    assert link not in outsider.get("/plans/").text


def test_a_page_shows_each_viewer_their_diffs_without_working_them_out(api, repository, monkeypatch):
    git(repository, "checkout", "-q", "change")
    maps = {
        f"{name}/map.yaml": plain("ConfigMap", name) | {"data": {"of": f"{name}\n<new>\n"}} for name in ("shop", "bank")
    }
    write_files(repository, maps)
    commit_all(repository)
    git(repository, "checkout", "-q", "main")
    link = ask(api).url
    plan_runner.run_waiting_plans()
    stored = PlanRun.objects.get().diffs
    PlanRun.objects.update(diffs="")  # as an earlier release stored it
    api.get(link)
    assert PlanRun.objects.get().diffs == stored
    monkeypatch.delattr(diff_text, "_lines_of")

    whole, shoppers = api.get(link).text, api.as_user("shopper").get(link).text

    assert ("The same change in 2 ConfigMaps" in whole, "  &lt;name&gt;</span>" in whole) == (True, True)
    assert ("  shop</span>" in shoppers, "  &lt;new&gt;</span>" in shoppers, "bank" in shoppers) == (True, True, False)


def test_the_caches_of_all_sets_of_rights_share_one_bound(api, repository, tmp_path, monkeypatch):
    monkeypatch.setattr(clone_cache, "MAX_BYTES", 1)
    plans = tmp_path / "home/cache/plans"
    planned(api)
    size = sum(each.stat().st_size for each in plans.glob("*/renders/*"))
    monkeypatch.setattr(cache, "MAX_BYTES", size)

    planned(api.as_user("shopper"))

    assert (len(list(plans.iterdir())), len(list(plans.glob("*/git/*")))) == (2, 1)
    assert sum(each.stat().st_size for each in plans.glob("*/renders/*")) == size


def test_a_viewer_with_partial_rights_is_told_that_the_data_is_old(api, load, repository):
    load(RULES, app_project("shop"), deploying("shop", BEFORE, "shop", spec={**PRUNING, "project": "shop"}), prune=True)
    Instance.objects.update(synced_at=timezone.now() - timedelta(days=1))

    reply = planned(api.as_user("shopper"))["plan"]

    assert [each["code"] for each in reply["warnings"]] == ["files-not-read", "instance-not-ok"]  # `bank` is gone
    assert reply["unknown"] == []
    assert not reply["complete"]


@pytest.mark.parametrize(
    ("user", "url", "revision", "cause"),
    [
        ("outsider", REPO, "change", "repositories, get"),
        ("", PRIVATE, "change", "render: true"),
        ("", "file:///etc", "change", "render: true"),
        ("", REPO, "--upload-pack=x", "Give a branch"),
        ("", REPO, "a\0b", "Give a branch"),
        ("", REPO, "", "Give a branch"),
    ],
)
def test_a_bad_request_queues_nothing(api, repository, user, url, revision, cause):
    assert cause in ask(api.as_user(user) if user else api, revision, url).text
    assert not PlanRun.objects.exists()


def test_a_branch_reads_only_the_repositories_that_its_requester_may(api, repository):
    ask(api.as_user("shopper"))

    assert PlanRun.objects.get().readable_urls == [REPO]


@pytest.mark.parametrize(
    ("revision", "cause"), [("gone", "no branch, tag or commit `gone`"), ("main", "nothing to merge")]
)
def test_a_revision_that_cannot_be_planned_says_why(api, repository, revision, cause):
    run = planned(api, revision)

    assert (run["state"], run["plan"]) == ("failed", None)
    assert cause in run["problem"]


def test_what_the_default_branch_gained_meanwhile_is_not_taken_for_a_deletion(api, repository):
    for number in range(35):
        commit_all(write_files(repository, {"shop/new.yaml": plain("Secret", f"new-{number}")}))

    run = planned(api, git(repository, "rev-parse", "change"))

    assert run["base"] == git(repository, "rev-parse", "main")
    assert {row["name"] for row in run["plan"]["resources"]} == {"orders", "vault"}


def test_a_branch_that_conflicts_names_the_files(api, repository):
    git(repository, "switch", "-q", "change")
    commit_all(write_files(repository, {"shop/new.yaml": plain("Secret", "one")}))
    git(repository, "switch", "-q", "main")
    commit_all(write_files(repository, {"shop/new.yaml": plain("Secret", "other")}))

    assert "conflicts in `shop/new.yaml`" in planned(api)["problem"]


def test_a_plan_whose_process_died_is_marked_as_failed(api, repository):
    link = ask(api).url
    PlanRun.objects.update(state=PlanRun.RUNNING)
    assert plan_runner.has_unfinished_plans()

    plan_runner.run_waiting_plans()

    assert "the process that was making it stopped" in api.get(link).text


def test_a_plan_ends_at_its_time_limit(api, repository, monkeypatch):
    monkeypatch.setattr(plan_runner, "MAX_MINUTES", 0)

    assert "more than the limit of 0 minutes" in planned(api)["problem"]


def test_the_queue_and_the_stored_plans_are_bounded(api, repository, monkeypatch):
    monkeypatch.setattr(plan_runs, "MAX_WAITING", 2)
    monkeypatch.setattr(plan_runs, "MAX_KEPT", 2)
    ask(api, "a")
    ask(api, "b")
    assert "which is the limit" in ask(api, "c").text

    plan_runner.run_waiting_plans()
    ask(api, "c")

    assert sorted(PlanRun.objects.values_list("revision", flat=True)) == ["b", "c"]


def planned_for_shopper(api, repository, files, removed=()):
    """Plans a branch with these files. Gives the operator's reply, and the shopper's reply and page."""
    git(repository, "checkout", "-qb", "other")
    for path in removed:
        (repository / path).unlink()
    commit_all(write_files(repository, files))
    git(repository, "checkout", "-q", "main")
    link = ask(api, "other").url
    plan_runner.run_waiting_plans()
    whole, shopper = api.json(link.lstrip("/"))["plan"], api.as_user("shopper")
    return whole, shopper.json(link.lstrip("/"))["plan"], shopper.get(link).text


def with_parent(load, repository, files):
    commit_all(write_files(repository, files))
    load(deploying("root", files, "root", spec={**PRUNING, "project": "shop"}), *files.values())


def test_a_stored_rename_names_no_hidden_app(api, load, repository):
    old, new = (
        {key: value for key, value in deploying(name, {}, "shop", project=project).items() if key != "status"}
        for name, project in (("till", "shop"), ("safe", "bank"))
    )
    with_parent(load, repository, {"root/app.yaml": old})

    whole, reply, _ = planned_for_shopper(api, repository, {"root/app.yaml": new})

    assert whole["changes"][0]["renamed_to"] == "safe"
    assert [(each["app"], each["renamed_to"]) for each in reply["changes"]] == [("till", "")]
    assert "safe" not in reply["changes"][0]["note"]


def test_a_viewer_is_told_that_a_warning_is_hidden(api, load, repository):
    with_parent(load, repository, {"root/bank.yaml": app_project("bank"), "root/shop.yaml": app_project("shop")})
    load(deploying("bank", {}, "bank", project="bank"))

    whole, reply, page = planned_for_shopper(api, repository, {}, removed=["root/bank.yaml"])

    assert ([each["code"] for each in whole["warnings"]], whole["violations"]) == (["project-deleted"], [])
    assert (reply["warnings"], reply["doubts"]) == ([], [HIDDEN])
    assert "that you may not see" in page


def test_a_shared_object_names_no_app_of_a_hidden_instance(api, load, repository):
    rights = (f"p, shopper, {kind}, get, *, allow" for kind in ("applications", "clusters", "repositories"))
    load(policy(*rights), cluster_secret("east"), deploying("shop", BEFORE, "shop", cluster="east", project="shop"))
    shared = [resource("ConfigMap", "shared")]
    load(application("vault", shared, cluster=server_of("east")), instance="second")

    whole, reply, page = planned_for_shopper(api, repository, {"shop/new.yaml": plain("ConfigMap", "shared")})

    assert "`vault` and `shop`" in json.dumps(whole)
    assert "vault" not in json.dumps(reply) + page
