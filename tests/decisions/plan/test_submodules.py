"""Submodules, in repositories that the real git has made."""

import json
import shutil

import pytest

from decisions.base.errors import ArgoError, Unknown
from decisions.git.folders import Folders
from decisions.git.patterns import matching_directories, matching_files
from decisions.git.submodules import submodule_url
from decisions.render.fetching import FetchPolicy
from decisions.service import plan_runner
from tests.support.manifests import REPO, app_project
from tests.support.plans import claim, commit_all, deploying, fates, git, plain, write_files

FORGE, _, NAME = REPO.rpartition("/")
LIBRARY, INNER, UNUSED = (f"{FORGE}/{name}.git" for name in ("library", "inner", "unused"))
# The files of `git clone --recurse-submodules`, as far as apps read them.
CHECKED_OUT = {
    "vendor/lib/shop/claim.yaml": claim("orders"),
    "vendor/lib/shop/map.yaml": plain("ConfigMap", "shop"),
    "vendor/lib/inner/till/map.yaml": plain("ConfigMap", "till"),
    "bank/map.yaml": plain("ConfigMap", "bank"),
}
LOSS = {("shop", "PersistentVolumeClaim", "orders"): ("delete", "automatic")}


def at_forge(folder):
    settings = {f"url.{folder.as_uri()}.insteadOf": FORGE, "protocol.file.allow": "always"}
    variables = {"GIT_CONFIG_COUNT": "2"}
    for at, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
    return variables


@pytest.fixture(scope="module")
def forge(tmp_path_factory):
    """The branch `moved` pins a newer commit of the library than `main`, which drops the claim and the folder `old`."""
    folder = tmp_path_factory.mktemp("forge")

    def create(name, prefix, files=(), **submodules):
        own = {path.removeprefix(prefix): each for path, each in CHECKED_OUT.items() if path.startswith(prefix)}
        own = {path: each for path, each in own.items() if not path.startswith(tuple(submodules))}
        git(write_files(folder / name, own | dict(files)), "init", "-q", "-b", "main")
        for path, url in submodules.items():
            git(folder / name, "submodule", "-q", "add", url, path)
        commit_all(folder / name)
        return folder / name

    with pytest.MonkeyPatch.context() as patch:
        for name, value in at_forge(folder).items():
            patch.setenv(name, value)
        create("inner.git", "vendor/lib/inner/")
        create("unused.git", "none")
        overlay = {"overlay/kustomization.yaml": {"resources": ["../../../base"]}, "old/README": ""}
        library = create("library.git", "vendor/lib/", overlay, inner="../inner.git")
        base = {"base/kustomization.yaml": {"resources": ["map.yaml"]}, "base/map.yaml": plain("ConfigMap", "base")}
        fleet = create(NAME, "", base, **{"vendor/lib": "../library.git", "unused": UNUSED})
        git(library, "rm", "-qr", "shop/claim.yaml", "old")
        commit_all(library)
        git(fleet, "checkout", "-qb", "moved")
        git(fleet / "vendor/lib", "pull", "-q")
        commit_all(fleet)
        git(fleet, "checkout", "-q", "main")
        git(fleet, "commit", "-q", "--allow-empty", "-m", "main moves on")
        git(folder, "clone", "-q", REPO, "plain")
        git(folder, "clone", "-q", "--recurse-submodules", REPO, "whole")
    return folder


@pytest.fixture
def listing(forge, load, settings, tmp_path, monkeypatch):
    for name, value in at_forge(forge).items():
        monkeypatch.setenv(name, value)
    places = {"shop": "vendor/lib/shop", "till": "vendor/lib/inner/till", "bank": "bank"}
    load(app_project("default"), *(deploying(name, CHECKED_OUT, path) for name, path in places.items()))

    def write(*urls):
        (tmp_path / "instances.yaml").write_text(
            json.dumps({"repositories": [{"url": u, "render": True} for u in urls]})
        )
        settings.ARGOVIEW_CONFIG = str(tmp_path / "instances.yaml")

    write(REPO, LIBRARY, INNER, UNUSED)
    return write


@pytest.fixture
def clone(forge, listing, tmp_path):
    return shutil.copytree(forge / "plain", tmp_path / "clone")


def plan(cli, folder, *flags):
    return json.loads(cli("plan", folder, "--url", REPO, "--no-fetch", "-o", "json", *flags).out)


def unknown_apps(reply):
    return {each["reason"].split("`")[1] for each in reply["unknown"]}


def test_a_moved_pointer_is_judged_in_the_merge_and_no_other_submodule_is_fetched(cli, clone, tmp_path):
    git(clone, "checkout", "-q", "moved")

    reply = plan(cli, clone)

    assert (fates(reply), reply["unknown"]) == (LOSS, [])
    assert len(list((tmp_path / "home/cache/git").iterdir())) == 2


def test_a_submodule_that_may_not_be_fetched_is_unknown_only_for_the_apps_inside(cli, clone, listing):
    listing()
    git(clone, "checkout", "-q", "moved")

    reply = plan(cli, clone)

    assert unknown_apps(reply) == {"shop", "till"}
    assert f"the submodule `vendor/lib` cannot be read: the repository {LIBRARY}" in reply["unknown"][0]["reason"]


def test_an_initialised_submodule_is_read_where_it_stands(cli, forge, listing, tmp_path):
    listing()
    whole = shutil.copytree(forge / "whole", tmp_path / "whole")
    git(whole / "vendor/lib", "checkout", "-q", "origin/main")

    reply = plan(cli, whole)

    assert (fates(reply), reply["unknown"]) == (LOSS, [])
    git(whole / "vendor/lib", "checkout", "-q", "HEAD~")
    git(whole, "config", "-f", ".gitmodules", "submodule.vendor/lib.url", "../fork.git")
    assert unknown_apps(plan(cli, whole)) == {"shop", "till"}


def test_a_pointer_that_brings_an_absolute_link_fails_the_apps(cli, forge, listing, tmp_path):
    whole = shutil.copytree(forge / "whole", tmp_path / "whole")
    commit_all(write_files(whole / "vendor/lib", {"tests/link": ["/absent"]}))

    assert "the link `vendor/lib/tests/link` is absolute" in str(plan(cli, whole)["errors"])


def test_removing_a_submodule_breaks_the_apps_inside(cli, clone):
    git(clone, "rm", "-q", "vendor/lib", "unused")

    errors = json.dumps(plan(cli, clone)["errors"])

    assert "no directory `vendor/lib/shop`" in errors and "no directory `vendor/lib/inner/till`" in errors


def test_a_kustomization_in_a_submodule_is_reached_by_a_base_outside_it(cli, clone, load, programs):
    load(deploying("overlay", {"vendor/lib/overlay/map.yaml": plain("ConfigMap", "base")}, "vendor/lib/overlay"))
    write_files(clone, {"base/map.yaml": plain("ConfigMap", "base", data={"a": "b"})})

    assert fates(plan(cli, clone)) == {("overlay", "ConfigMap", "base"): ("update", "automatic")}


def test_a_directory_generator_follows_a_moved_pointer(cli, clone, load):
    generator = {"git": {"repoURL": REPO, "revision": "main", "directories": [{"path": "vendor/lib/ol*"}]}}
    template = {
        "metadata": {"name": "{{path.basename}}"},
        "spec": {
            "project": "default",
            "source": {"repoURL": REPO, "path": "bank", "targetRevision": "main"},
            "destination": {"server": "https://kubernetes.default.svc"},
        },
    }
    metadata = {"name": "folders", "namespace": "argocd"}
    spec = {"generators": [generator], "template": template}
    load(plain("ApplicationSet", "folders", api_version="argoproj.io/v1alpha1", spec=spec) | {"metadata": metadata})

    changes = plan(cli, clone, "--base", "origin/moved")["changes"]

    assert [each["app"] for each in changes if each["action"] == "create"] == ["old"]


def test_the_server_plans_a_moved_pointer_with_what_is_listed(api, listing):
    def planned():
        link = api.client.post("/plans/", {"url": REPO, "revision": "moved"}).url
        plan_runner.run_waiting_plans()
        return api.json(link.lstrip("/"))["plan"]

    assert fates(planned()) == LOSS
    listing(REPO)
    assert unknown_apps(planned()) == {"shop", "till"}


def test_generators_see_what_they_would_in_a_recursive_clone(forge, listing, tmp_path):
    tree = FetchPolicy((REPO, LIBRARY, INNER)).repositories(tmp_path).tree(REPO, "main")
    whole = forge / "whole"

    def on_disk(pattern):
        return sorted(str(each.relative_to(whole)) for each in whole.glob(pattern) if each.name[0] != ".")

    assert matching_directories(tree, [{"path": "vendor/*/*"}], False) == on_disk("vendor/*/*/")
    assert matching_files(tree, [{"path": "vendor/**/map.yaml"}], True) == on_disk("vendor/**/map.yaml")
    assert matching_files(tree, [{"path": "*map.yaml"}], False) == git(whole, "ls-files", "*map.yaml").split()


def test_a_folder_with_an_empty_submodule_does_not_read_as_empty(clone, tmp_path):
    fetched = FetchPolicy((LIBRARY,)).repositories(tmp_path)
    assert b"orders" in Folders({REPO: clone}, fetched).tree(REPO, "").read("vendor/lib/shop/claim.yaml")
    shutil.rmtree(clone / ".git")

    with pytest.raises(Unknown, match="git submodule update --init"):
        Folders({REPO: clone}, fetched).tree(REPO, "").read("vendor/lib/shop/claim.yaml")


def test_a_submodule_without_a_url_is_an_error_as_for_git(clone):
    git(clone, "config", "-f", ".gitmodules", "--unset", "submodule.vendor/lib.url")

    with pytest.raises(ArgoError, match="has no URL"):
        Folders({REPO: clone}).tree(REPO, "").read("vendor/lib/shop/claim.yaml")


@pytest.mark.parametrize("parent", ["https://host.invalid/a/b.git/", "git@host.invalid:a/b"])
def test_a_relative_url_is_resolved_as_git_does(forge, tmp_path, parent):
    clone = shutil.copytree(forge / "plain", tmp_path / "clone")
    written = {"vendor/lib": "../../c/d.git", "unused": "./e"}
    git(clone, "remote", "set-url", "origin", parent)
    for name, url in written.items():
        git(clone, "config", "-f", ".gitmodules", f"submodule.{name}.url", url)
    git(clone, "submodule", "init")

    for name, url in written.items():
        assert submodule_url(url, parent) == git(clone, "config", f"submodule.{name}.url")
