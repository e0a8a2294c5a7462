"""A raw-file URL into the changed repository is read from the change."""

import base64

import pytest

from decisions.git.tree import NoRepositories, Tree
from decisions.plan.inputs.changes import change_of_commit
from decisions.plan.inputs.commit import Commit
from decisions.render.raw_files import file_in_change
from tests.support.manifests import app_project
from tests.support.plans import claim, deploying, fates, plain, plan_of
from tests.support.rendering import chart

FLEET = "https://github.com/acme/fleet.git"
RAW = "https://raw.githubusercontent.com/acme/fleet"


def served(url, repository, branch="team/main"):
    tree = Tree({"a b/c.yaml": 3}, lambda path: b"new")
    change = change_of_commit(Commit((repository,), branch, True, tree, tree), NoRepositories(), NoRepositories())
    return file_in_change(url, change.sources.after)


@pytest.mark.parametrize(
    ("repository", "url", "is_read"),
    [
        (FLEET, f"{RAW}/team/main/FILE", True),
        (FLEET, f"{RAW}/refs/heads/team/main/FILE?token=a", True),
        (FLEET, f"{RAW}/HEAD/FILE", True),
        ("git@github.com:Acme/Fleet", "https://github.com/acme/fleet/raw/refs/heads/team/main/FILE", True),
        ("https://gitlab.com/a/b/c.git", "https://gitlab.com/a/b/c/-/raw/team/main/FILE?ref_type=heads", True),
        (
            "https://gitlab.com/a/b.git",
            "https://gitlab.com/api/v4/projects/a%2Fb/repository/files/a%20b%2Fc.yaml/raw?ref=team%2Fmain",
            True,
        ),
        ("git@bitbucket.org:a/b.git", "https://bitbucket.org/a/b/raw/team/main/FILE", True),
        ("ssh://git@dc.invalid:7999/a/b.git", "https://dc.invalid/projects/A/repos/b/raw/FILE?at=team/main", True),
        (FLEET, f"{RAW}/refs/tags/team/main/FILE", False),
        (FLEET, f"{RAW}/{'a' * 40}/FILE", False),
        (FLEET, f"{RAW}-two/team/main/FILE", False),
        ("https://gitlab.com/a/b.git", "https://gitlab.com/a/b/-/raw/team/main/FILE?ref_type=tags", False),
        ("https://gitea.invalid/a/b.git", "https://gitea.invalid/a/b/raw/tag/team/main/FILE", False),
    ],
)
def test_which_urls_follow_the_branch(repository, url, is_read):
    assert served(url.replace("FILE", "a%20b/c.yaml"), repository) == (b"new" if is_read else None)


def test_each_url_at_which_gitea_serves_a_file_is_known(gitea):
    organisation = gitea.new_organisation()
    repository = gitea.new_repository(organisation, "fleet", default_branch="team/main")
    api = f"repos/{organisation}/fleet"
    made = gitea.api("POST", f"{api}/contents/a b/c.yaml", content=base64.b64encode(b"new").decode())
    urls = [made["content"]["download_url"], f"{gitea.url}/api/v1/{api}/raw/a%20b/c.yaml?ref=team/main"]

    assert [served(url, repository) for url in urls] == [gitea.http.get(url).content for url in urls] == [b"new"] * 2


def test_a_change_reaches_the_apps_that_name_the_file_on_its_branch(cli, load, tmp_path, programs):
    def app(name, obj, **source):
        found = deploying(name, {f"{name}/a": obj}, name)
        found["spec"]["source"] |= {"repoURL": FLEET, **source}
        return found

    load(
        app_project("default"),
        app("shop", claim("orders")),
        app("pinned", claim("vault")),
        app("web", plain("ConfigMap", "web-web"), helm={"valueFiles": [f"{RAW}/refs/heads/main/shared/values.yaml"]}),
    )
    before = chart(at="web/") | {
        "shop/kustomization.yaml": {"resources": [f"{RAW}/main/shared/claim.yaml"]},
        "pinned/kustomization.yaml": {"resources": [f"{RAW}/v1.0.0/shared/claim.yaml"]},
        "shared/claim.yaml": claim("orders"),
        "shared/values.yaml": {"a": "1"},
    }
    after = before | {"shared/claim.yaml": claim("sales"), "shared/values.yaml": {"a": "2"}}

    reply = plan_of(cli, tmp_path, before, after, url=FLEET)

    assert reply["unknown"] == []
    assert fates(reply) == {
        ("shop", "PersistentVolumeClaim", "orders"): ("delete", "automatic"),
        ("shop", "PersistentVolumeClaim", "sales"): ("create", "automatic"),
        ("web", "ConfigMap", "web-web"): ("update", "automatic"),
    }
    del after["shared/claim.yaml"]
    assert "has no file `shared/claim.yaml`" in str(
        plan_of(cli, tmp_path / "again", before, after, url=FLEET)["errors"]
    )
