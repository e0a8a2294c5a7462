"""The server reads only the listed repositories, at the revision asked for, and nothing outside them."""

import json
import subprocess

import pytest

from tests.decisions.plan.scenarios import merged, templated, web
from tests.support.manifests import config_map, policy
from tests.support.previews import preview


def git(folder, *words):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, name):
    (folder / "apps" / name).mkdir(parents=True)
    (folder / "apps" / name / "app.yaml").write_text(f"name: {name}\n")
    git(folder, "add", ".")
    git(folder, "commit", "-m", name)


@pytest.fixture
def repository(tmp_path, settings):
    folder = tmp_path / "fleet"
    folder.mkdir()
    git(folder, "init", "-b", "main")
    commit(folder, "cart")
    git(folder, "tag", "v1.0.0")
    commit(folder, "search")
    (tmp_path / "instances.yaml").write_text(json.dumps({"repositories": [{"url": folder.as_uri()}]}))
    settings.ARGOVIEW_CONFIG, settings.ARGOVIEW_HOME = str(tmp_path / "instances.yaml"), tmp_path / "home"
    return folder


def ask(api, url, revision="HEAD", path="apps/*/app.yaml", instance=""):
    appset = web([{"git": {"repoURL": url, "revision": revision, "files": [{"path": path}]}}])
    return preview(api, appset, instance=instance)


def names(reply):
    return [each["parameters"]["name"] for each in reply["generated"]]


@pytest.mark.parametrize(
    ("revision", "expected"),
    [("HEAD", ["cart", "search"]), ("main", ["cart", "search"]), ("v1.0.0", ["cart"]), ("1.x", ["cart"])],
)
def test_it_reads_the_revision_asked_for(api, repository, revision, expected):
    assert names(ask(api, repository.as_uri(), revision)) == expected


def test_it_reads_a_commit_and_follows_a_branch_that_moves(api, repository):
    first = git(repository, "rev-parse", "HEAD~")
    assert names(ask(api, repository.as_uri(), first)) == ["cart"]

    commit(repository, "till")

    assert names(ask(api, repository.as_uri())) == ["cart", "search", "till"]


@pytest.mark.parametrize("revision", ["absent", "--upload-pack=touch made"])
def test_a_revision_that_is_not_there_is_unknown(api, repository, revision):
    assert "no branch, tag or commit" in ask(api, repository.as_uri(), revision)["unknown"][0]["reason"]


def test_hidden_directories_count_where_the_repo_server_includes_them(api, load, repository):
    commit(repository, ".tools")
    appset = web([{"git": {"repoURL": repository.as_uri(), "revision": "HEAD", "directories": [{"path": "apps/.*"}]}}])
    appset = merged(appset, {"spec": templated(destination={"server": "https://kubernetes.default.svc"})})

    for setting, count in (("false", 0), ("true", 1)):
        load(config_map("argocd-cmd-params-cm", {"reposerver.include.hidden.directories": setting}))
        assert len(preview(api, appset)["applications"]) == count


def test_a_repository_that_is_not_listed_is_not_read(api, repository):
    git(repository.parent, "clone", str(repository), "copy")

    reply = ask(api, (repository.parent / "copy").as_uri())

    assert reply["applications"] == []
    assert "`repositories`" in reply["unknown"][0]["reason"]


@pytest.mark.parametrize("path", ["../private.yaml", "link.yaml", "relative.yaml"])
def test_nothing_outside_the_repository_is_read(api, repository, path):
    (repository.parent / "private.yaml").write_text("name: confidential\n")
    (repository / "link.yaml").symlink_to(repository.parent / "private.yaml")
    (repository / "relative.yaml").symlink_to("../private.yaml")
    commit(repository, "links")

    reply = ask(api, repository.as_uri(), path=path)

    assert reply["errors"] or reply["unknown"]
    assert "confidential" not in json.dumps(reply)


@pytest.mark.parametrize("instance", ["default", ""])
def test_it_needs_the_right_to_get_the_repository_however_that_is_spelt(api, load, repository, instance):
    rules = (f"p, {user}, repositories, get, *, allow" for user in ("ana", "bob"))
    load(policy(*rules, f"p, bob, repositories, get, {repository.as_uri()}, deny"))

    assert names(ask(api.as_user("ana"), repository.as_uri(), instance=instance)) == ["cart", "search"]
    assert ask(api.as_user("bob"), repository.as_uri() + ".git", instance=instance)["unknown"]
