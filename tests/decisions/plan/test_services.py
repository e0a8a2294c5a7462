"""Previews, what-ifs and plans of ApplicationSets whose generators ask a forge or a plugin."""

import json
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from decisions.service import plan_runner
from tests.decisions.plan.scenarios import merged, web
from tests.support.forges import TOKEN, Forges, Pull, Repository, sha_of
from tests.support.manifests import REPO, app_project, config_map, policy
from tests.support.plans import (
    PRUNING,
    claim,
    commit_all,
    deploying,
    deployment,
    fates,
    git,
    plan_of,
    repository_with_branch,
    write_files,
)
from tests.support.previews import actions, codes, preview, what_if, with_finalizer

SHOP = {"shop/claim.yaml": claim(), "shop/web.yaml": deployment()}
WITHOUT_CLAIM = {"shop/web.yaml": deployment()}
LABELLED = {"spec": {"template": {"metadata": {"labels": {"team": "a"}}}}}


@pytest.fixture
def forges(load, settings, tmp_path, monkeypatch):
    """Listed under `generatorServices`. The variable is new each time, so that no answer of another test is kept."""
    shop = Repository("acme/shop", {"main": list(SHOP)}, [Pull(1, "one", labels=("preview",)), Pull(2, "two")])
    with closing(Forges([shop, Repository("acme/search")])) as server:
        variable = f"TOKEN_{uuid.uuid4().hex}"
        monkeypatch.setenv(variable, TOKEN)
        listed = [{"url": server.url + path, "tokenEnv": variable} for path in ("", "/plugin")]
        settings.ARGOVIEW_CONFIG = str(tmp_path / "instances.yaml")
        Path(settings.ARGOVIEW_CONFIG).write_text(json.dumps({"generatorServices": listed}))
        load(app_project("default"))
        yield server


def appset(generator, key, revision="main"):
    source = {"repoURL": REPO, "path": "shop", "targetRevision": revision}
    spec = {"source": source, "destination": {"server": None, "name": "in-cluster"}, **PRUNING}
    return web([generator], template={"metadata": {"name": f"web-{{{{{key}}}}}"}, "spec": spec})


def reviews(url, revision="main", labels=None, **rest):
    github = {"api": url, "owner": "acme", "repo": "shop", "labels": labels}
    return appset({"pullRequest": {"github": github, **rest}}, "number", revision)


def of_organization(url, revision="main", github=None, **rest):
    github = {"api": url, "organization": "acme", **(github or {})}
    return appset({"scmProvider": {"github": github, **rest}}, "repository", revision)


def of_plugin(*rows):
    return appset({"plugin": {"configMapRef": {"name": "tenants"}, "input": {"parameters": {"rows": rows}}}}, "name")


def plugin_settings(url):
    return config_map("tenants", {"baseUrl": f"{url}/plugin", "token": "hunter2-token", "requestTimeout": "5"})


def apps(*names, revision="main"):
    pin = {"spec": {"source": {"targetRevision": revision}}}
    return [with_finalizer(merged(deploying(f"web-{name}", SHOP, appset="web"), pin)) for name in names]


def causes(reply):
    return " ".join(f"{each['cause']} {each['remedy']}" for each in reply["doubts"])


def test_a_changed_template_updates_the_app_of_each_pull_request(api, load, forges):
    load(reviews(forges.url), *apps(1, 2))

    reply = what_if(api, merged(reviews(forges.url), LABELLED))

    assert (actions(reply), reply["doubts"]) == ({"web-1": "update", "web-2": "update"}, [])


def test_a_narrower_generator_stops_the_gate_and_the_forge_is_asked_once(cli, load, forges, tmp_path):
    load(reviews(forges.url), *apps(1, 2))
    write_files(tmp_path, {"set.yaml": reviews(forges.url, labels=["preview"])})

    ran = cli("whatif", tmp_path / "set.yaml", "--instance", "default", "--fail-on", "data-loss", "-o", "json")

    assert (ran.code, actions(json.loads(ran.out)), len(forges.calls)) == (3, {"web-2": "delete"}, 1)


@pytest.mark.parametrize("status", [200, 500])
def test_the_server_keeps_answers_and_failures_and_its_findings_ask_nothing(api, load, forges, status):
    forges.intercept = lambda call: status == 500 and call.reply(500, {})
    load(reviews(forges.url), *apps(1, 2))

    api.json("findings/")
    asked_by_findings = len(forges.calls)
    replies = [preview(api, reviews(forges.url, revision)) for revision in ("a", "ab")]

    assert (asked_by_findings, len(forges.calls)) == (0, 1)
    assert [bool(each["changes"]) for each in replies] == [status == 200] * 2


@pytest.mark.parametrize(
    ("existing", "sync", "cause"),
    [
        (("shop", "search", "hidden"), "sync", "it owns `web-hidden`"),
        (("shop", "search", "hidden"), "create-update", "it owns `web-hidden`"),
        (("shop",), "sync", "it generates `web-search`, which Argo CD has not made"),
    ],
)
def test_a_token_that_sees_less_or_more_than_argo_cds_makes_it_unknown(api, load, forges, existing, sync, cause):
    stored = merged(of_organization(forges.url), {"spec": {"syncPolicy": {"applicationsSync": sync}}})
    load(stored, *apps(*existing))

    reply = what_if(api, merged(stored, LABELLED))

    assert cause in causes(reply)
    assert "a token that sees the same" in causes(reply)
    assert "delete" not in actions(reply).values()


def test_a_pull_request_that_argo_cd_has_not_seen_yet_is_no_doubt(api, load, forges):
    load(reviews(forges.url), *apps(1))

    assert what_if(api, merged(reviews(forges.url), LABELLED))["doubts"] == []


def test_another_credential_for_argo_cd_is_unknown(api, load, forges):
    load(of_organization(forges.url, github={"tokenRef": {"secretName": "a", "key": "b"}}), *apps("shop", "search"))

    assert "another credential" in causes(what_if(api, of_organization(forges.url)))


def test_what_no_present_confirms_has_a_warning(api, forges):
    forges.repositories.pop(0)
    absent = reviews(forges.url, continueOnRepoNotFoundError=True)

    assert "token-may-differ" in codes(preview(api, of_organization(forges.url))["warnings"])
    assert "repository-not-found" in codes(preview(api, absent)["warnings"])
    assert "answers 404" in causes(preview(api, reviews(forges.url)))


@pytest.mark.parametrize(("key", "value"), [("enable.scm.providers", "false"), ("allowed.scm.providers", "https://a")])
def test_a_forge_that_the_controller_may_not_ask_is_an_error(api, load, forges, key, value):
    load(config_map("argocd-cmd-params-cm", {f"applicationsetcontroller.{key}": value}))

    [error] = preview(api, reviews(forges.url))["errors"]

    assert (key in error, forges.calls) == (True, [])


def test_a_slug_that_cannot_be_spelled_is_unknown_only_where_it_is_used(api, forges):
    forges.repositories[0].pulls = [Pull(1, "修正")]

    assert actions(preview(api, reviews(forges.url))) == {"web-1": "create"}
    assert "cannot spell the branch" in causes(preview(api, reviews(forges.url, "{{branch_slug}}")))


@pytest.mark.parametrize(
    ("lines", "may_ask"),
    [
        (["p, ana, repositories, get, *, allow"], True),
        (["g, ana, role:readonly"], True),
        ([], False),
        (["p, ana, repositories, get, https://git.example.com/*, allow"], False),
        (["g, ana, role:readonly", "p, ana, repositories, get, git@git.example.com:acme/search.git, deny"], False),
    ],
)
def test_only_a_viewer_who_may_get_every_repository_uses_the_operators_token(api, load, forges, lines, may_ask):
    load(policy(*lines), plugin_settings(forges.url))
    ana = api.as_user("ana")

    replies = [preview(ana, of_organization(forges.url), instance=""), preview(ana, of_plugin({"name": "a"}))]

    assert ["`repositories, get` on `*`" not in causes(each) for each in replies] == [may_ask] * 2
    assert bool(forges.calls) == ("search" in json.dumps(replies)) == may_ask


def test_a_plugin_is_found_by_its_stored_config_map_which_keeps_no_token(api, load, forges):
    load(plugin_settings(forges.url), of_plugin({"name": "a"}, {"name": "b"}), *apps("a", "b"))

    reply = what_if(api, of_plugin({"name": "a"}))

    assert (actions(reply), reply["doubts"]) == ({"web-b": "delete"}, [])
    [stored] = (each for each in api.json("plan/state/", instance="default")["objects"] if each["kind"] == "ConfigMap")
    assert stored["data"] == {"baseUrl": f"{forges.url}/plugin", "requestTimeout": "5"}


def test_a_config_map_that_points_the_plugin_elsewhere_is_unknown(api, load, forges):
    load(plugin_settings(forges.url), of_plugin({"name": "a"}), *apps("a"))

    reply = what_if(api, plugin_settings(f"{forges.url}/other"))

    assert ("generatorServices" in causes(reply), reply["changes"]) == (True, [])


def test_a_plugins_secrets_are_not_shown_and_no_stand_in_is_sent_to_it(api, forges):
    forges.intercept = lambda call: call.reply(
        200, {"output": {"parameters": [{"name": "a", "password": "hunter2-x"}]}}
    )

    shown = preview(api, plugin_settings(forges.url), of_plugin())
    refused = preview(api, plugin_settings(forges.url), of_plugin({"password": "hunter2-y"}))

    assert actions(shown) == {"web-a": "create"}
    assert "hunter2" not in json.dumps([shown, refused])
    assert ("input holds a secret" in causes(refused), len(forges.calls)) == (True, 1)


def test_an_explanation_asks_the_service(api, load, forges):
    load(reviews(forges.url), *apps(1, 2))

    reply = api.json("explain/", instance="default", appset="web", cluster="in-cluster")

    assert '"state": "deployed"' in json.dumps(reply)
    assert "no pull request's parameters name it" in json.dumps(reply)


UNLISTED = "https://forge.example.com"


def parent_of(stored):
    files = {"sets/web.yaml": stored, "sets/keep.yaml": app_project("default")}
    return files, merged(deploying("root", files, "sets"), {"spec": {"destination": {"namespace": "argocd"}}})


@pytest.mark.parametrize("stored", [reviews(UNLISTED), of_organization(UNLISTED), of_plugin()])
def test_with_no_service_a_changed_template_is_unknown_and_a_removal_is_judged(api, load, stored):
    load(app_project("default"), plugin_settings(UNLISTED), stored, *apps("a"))

    removed = what_if(api, remove=[stored])

    assert "`generatorServices`" in causes(what_if(api, merged(stored, LABELLED)))
    assert ([(each["app"], len(each["precious"])) for each in removed["changes"]], removed["doubts"]) == (
        [("web-a", 1)],
        [],
    )


def test_a_removal_does_not_depend_on_what_the_service_says(api, load, forges):
    load(of_organization(forges.url), *apps("hidden"))

    reply = what_if(api, remove=[of_organization(forges.url)])

    assert (actions(reply), reply["doubts"], forges.calls) == ({"web-hidden": "delete"}, [], [])


def test_with_no_service_a_commit_that_removes_the_set_is_judged(cli, load, tmp_path):
    files, root = parent_of(reviews(UNLISTED))
    load(*files.values(), root, *apps(1))

    reply = plan_of(cli, tmp_path, files | SHOP, {"sets/keep.yaml": files["sets/keep.yaml"], **SHOP})

    assert (fates(reply)["web-1", "PersistentVolumeClaim", "ledger"], reply["doubts"]) == (("delete", "automatic"), [])


@pytest.mark.parametrize(
    ("stored", "revision"), [(reviews(UNLISTED), "main"), (of_organization(UNLISTED, "{{sha}}"), sha_of("tip"))]
)
def test_with_no_service_a_commit_that_the_apps_read_is_judged(cli, load, tmp_path, stored, revision):
    files, root = parent_of(stored)
    load(*files.values(), root, *apps("a", revision=revision))
    touched = {**files, "sets/README.md": "so that the parent is rendered too"}

    reply = plan_of(cli, tmp_path, files | SHOP, touched | WITHOUT_CLAIM)

    assert fates(reply) == {("web-a", "PersistentVolumeClaim", "ledger"): ("delete", "automatic")}
    assert reply["doubts"] == []


def test_an_app_at_the_tip_of_a_pull_request_gets_a_commit_to_its_branch(cli, load, tmp_path):
    folder = write_files(tmp_path / "repository", SHOP)
    git(folder, "init", "-q", "-b", "one")
    commit_all(folder)
    at_tip, other = apps(1, revision=git(folder, "rev-parse", "HEAD")), apps(2, revision=sha_of("two"))
    load(app_project("default"), reviews(UNLISTED, "{{head_sha}}"), *at_tip, *other)
    (folder / "shop/claim.yaml").unlink()
    flags = "--base HEAD --branch one --default-branch main --no-fetch -o json"

    reply = json.loads(cli("plan", folder, "--url", REPO, *flags.split()).out)

    assert fates(reply) == {("web-1", "PersistentVolumeClaim", "ledger"): ("delete", "automatic")}


def test_pinned_apps_of_all_branches_are_unknown_if_none_is_at_the_base(cli, load, tmp_path):
    stored = of_organization(UNLISTED, "{{sha}}", {"allBranches": True})
    load(app_project("default"), stored, *apps("a", revision=sha_of("old")))

    assert "pinned to the tips of branches" in causes(plan_of(cli, tmp_path, SHOP, WITHOUT_CLAIM))


def test_a_commit_that_removes_a_path_that_a_filter_asks_for_deletes_the_app(cli, load, forges, tmp_path):
    url = "https://git.example.com/acme/shop.git"
    in_repository = {"source": {"repoURL": url}}
    stored = of_organization(forges.url, filters=[{"pathsExist": ["enabled.txt"]}])
    load(
        merged(stored, {"spec": {"template": {"spec": in_repository}}}), merged(*apps("shop"), {"spec": in_repository})
    )

    reply = plan_of(cli, tmp_path, {**SHOP, "enabled.txt": ""}, SHOP, url=url)

    assert (actions(reply), reply["doubts"]) == ({"web-shop": "delete"}, [])


@pytest.mark.parametrize(("right", "may_ask"), [("*", True), (REPO, False)])
def test_a_branch_on_the_server_asks_only_if_its_requester_may(
    api, load, forges, settings, tmp_path, monkeypatch, right, may_ask
):
    files, root = parent_of(reviews(forges.url))
    changed = {**files, "sets/web.yaml": reviews(forges.url, labels=["preview"])}
    for name, value in repository_with_branch(tmp_path / "repository", files | SHOP, changed | SHOP).items():
        monkeypatch.setenv(name, value)
    config, settings.ARGOVIEW_HOME = Path(settings.ARGOVIEW_CONFIG), tmp_path / "home"
    config.write_text(json.dumps({**json.loads(config.read_text()), "repositories": [{"url": REPO, "render": True}]}))
    load(policy(f"p, ana, repositories, get, {right}, allow", "p, ana, applications, get, */*, allow"))
    load(*files.values(), root, *apps(1, 2))
    ana = api.as_user("ana")

    link = ana.client.post("/plans/", {"url": REPO, "revision": "change"}).url
    plan_runner.run_waiting_plans()

    assert actions(ana.json(link.lstrip("/"))["plan"]) == ({"web-2": "delete"} if may_ask else {})
    assert bool(forges.calls) == may_ask
