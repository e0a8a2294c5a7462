"""`argoview plan` in a git working copy, and against a server."""

import json

import pytest

from tests.support.manifests import REPO, app_project, cluster_secret, policy
from tests.support.plans import claim, commit_all, deploying, deployment, git, plain, write_files

SHOP = {"shop/web.yaml": deployment(), "shop/ledger.yaml": claim(), ".gitignore": "*.local.yaml"}


@pytest.fixture
def checkout(tmp_path, settings, monkeypatch):
    """A clone on a branch of its own, whose remote has the URL that the Applications name."""
    settings.ARGOVIEW_HOME = tmp_path / "home"
    origin = write_files(tmp_path / "origin", SHOP)
    git(origin, "init", "-q", "-b", "main")
    commit_all(origin)
    git(tmp_path, "clone", "-q", "origin", "clone")
    git(tmp_path / "clone", "remote", "set-url", "origin", REPO)
    git(tmp_path / "clone", "switch", "-q", "-c", "feature")
    monkeypatch.chdir(tmp_path / "clone")
    return tmp_path / "clone"


def planned(cli, *words):
    reply = json.loads(cli("plan", "-o", "json", *words).out)
    return [(row["action"], row["name"]) for row in reply["resources"]], [each["code"] for each in reply["warnings"]]


def test_with_no_arguments_it_plans_all_that_differs_from_the_merge_base(cli, load, checkout, monkeypatch):
    load(deploying("shop", SHOP))
    (checkout / "shop/ledger.yaml").unlink()
    commit_all(checkout)
    write_files(
        checkout,
        {"shop/web.yaml": deployment("web:2"), "shop/new.yaml": claim("new"), "shop/x.local.yaml": claim("ignored")},
    )
    monkeypatch.chdir(checkout / "shop")

    assert planned(cli) == ([("delete", "ledger"), ("update", "web"), ("create", "new")], [])


def test_later_commits_of_the_branch_are_not_blamed_on_the_change(cli, load, checkout):
    later = {"shop/flags.yaml": plain("ConfigMap", "flags")}
    git(checkout, "switch", "-q", "main")
    commit_all(write_files(checkout, later))
    git(checkout, "update-ref", "refs/remotes/origin/main", "main")
    git(checkout, "switch", "-q", "feature")
    write_files(checkout, {"shop/web.yaml": deployment("web:2")})
    load(deploying("shop", SHOP | later))

    assert planned(cli) == ([("update", "web")], ["base-behind"])


def test_files_that_a_sparse_checkout_leaves_out_are_not_removed(cli, load, checkout):
    load(deploying("shop", SHOP))
    git(checkout, "sparse-checkout", "set", "--no-cone", "shop/web.yaml")
    write_files(checkout, {"shop/web.yaml": deployment("web:2")})

    assert planned(cli) == ([("update", "web")], [])


def test_head_follows_only_the_default_branch(cli, load, checkout):
    app = deploying("shop", SHOP)
    app["spec"]["source"]["targetRevision"] = "HEAD"
    load(app)
    git(checkout, "branch", "release")
    (checkout / "shop/ledger.yaml").unlink()

    assert planned(cli)[0] == [("delete", "ledger")]
    assert planned(cli, "--branch", "release")[0] == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--base", "nothing"], "no commit `nothing`"),
        (["--branch", "nothing"], "no branch `nothing`"),
        (["--instance", "nothing"], "none is named `nothing`"),
        (["nothing"], "nothing is not a folder"),
        (["--base", "HEAD", "--before", "."], "not both"),
    ],
)
def test_a_bad_option_is_named(cli, load, checkout, words, cause):
    load(deploying("shop", SHOP))

    ran = cli("plan", *words)

    assert (ran.code, cause in ran.err) == (2, True)


def test_with_a_server_it_needs_only_a_read_only_token(argoview, checkout, tmp_path):
    rules = policy(
        "g, ci, role:readonly", "p, dev, clusters, get, *, allow", "p, dev, applications, get, */shop, allow"
    )
    namespace = {"base/namespace.yaml": plain("Namespace", "shop"), "base/flags.yaml": plain("ConfigMap", "flags")}
    commit_all(write_files(checkout, namespace))
    fleet = [
        rules,
        cluster_secret("east"),
        app_project("default"),
        deploying("shop", SHOP),
        deploying("base", namespace, "base"),
    ]
    argoview.load(*fleet)
    tokens = {user: argoview.run("token", "create", "--user", user).stdout.strip() for user in ("ci", "dev")}
    site = argoview.serve(ARGOVIEW_AUTH="proxy", ARGOVIEW_TRUSTED_PROXIES="192.0.2.1/32")
    (checkout / "base/namespace.yaml").unlink()

    def ask(user, code):
        words = ("plan", checkout, "--base", "HEAD", "--server", site.url, "--fail-on", "data-loss", "-o", "json")
        return argoview.run(*words, code=code, ARGOVIEW_TOKEN=tokens[user], ARGOVIEW_HOME=str(tmp_path / "runner"))

    whole, part = ask("ci", 3), ask("dev", 4)

    assert ("shop", "ledger") in [(row["app"], row["name"]) for row in json.loads(whole.stdout)["resources"]]
    assert "base" not in part.stdout
