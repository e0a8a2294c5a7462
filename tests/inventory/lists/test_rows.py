"""How Argo CD's objects turn into rows."""

import pytest

from tests.support.manifests import REPO, application, application_set, cluster_secret, resource, server_of

OWN = "https://kubernetes.default.svc"
PULLED = {"apps.open-cluster-management.io/ocm-managed-cluster": "edge"}


@pytest.mark.parametrize(
    ("destination", "secrets", "shown"),
    [
        (OWN, [], "in-cluster"),
        ("in-cluster", [cluster_secret("hub", server=OWN)], "hub"),
        (server_of("east"), [cluster_secret("east", server=server_of("east") + "/")], "east"),
        ("https://unknown.example.com", [], "https://unknown.example.com"),
        ("unknown", [], "unknown"),
    ],
)
def test_the_cluster_of_a_row(load, api, destination, secrets, shown):
    load(application("a", ["Service"], cluster=destination), *secrets)

    assert api.column("cluster", "resources/") == [shown]
    assert [api.json("resources/", cluster=each)["count"] for each in (shown, destination)] == [1, 1]


def test_a_secret_that_arrives_later_names_the_cluster(load, api):
    load(application("a", ["Service"], cluster=server_of("east")))
    assert api.column("cluster", "resources/") == [server_of("east")]
    load(cluster_secret("east", {"env": "prod"}))

    assert api.column("cluster", "resources/", cluster_label="env=prod") == ["east"]


def test_a_pulled_app_belongs_to_its_managed_cluster(load, api):
    app = application("a", ["Service"], cluster=OWN)
    app["metadata"]["annotations"] = PULLED
    load(app)

    assert api.column("cluster", "applications/") == ["edge"]


def test_without_an_owner_the_sets_status_names_its_apps(load, api):
    load(application("a"), application("b"), application_set("web", status={"resources": [{"name": "a"}]}))

    assert api.column("appset", "applications/") == ["web", ""]
    assert api.column("name", "applications/", appset="-") == ["b"]


def test_hooks_and_leftovers_are_marked(load, api, cli):
    load(application("a", [resource("Job", "migrate", hook=True), resource("Secret", "old", requiresPruning=True)]))

    assert api.column("name", "resources/", hook="true") == ["migrate"]
    assert api.column("name", "resources/", requires_pruning="true") == ["old"]
    assert [line.split()[-1] for line in cli("resources").out.splitlines()] == ["MARKS", "hook", "awaits-pruning"]
    assert "awaits pruning" in api.page("/resources/")


def test_any_source_counts_by_target_or_synced_revision(load, api):
    commit = "0123456789abcdef0123456789abcdef01234567"
    sources = [{"repoURL": "https://charts.example.com", "chart": "db", "targetRevision": "1.*"}, {"repoURL": REPO}]
    sync = {"status": "Synced", "revisions": ["1.4.2", commit]}
    load(application("multi", spec={"sources": sources}, status={"sync": sync}), application("plain"))

    for revision in ("1.*", "1.4.2", commit, commit[:7]):
        assert api.column("name", "applications/", revision=revision) == ["multi"]
    assert api.column("name", "applications/", repo=REPO.removesuffix(".git")) == ["multi", "plain"]


def test_apps_of_one_name_stay_apart(load, api):
    load(application("web", ["Service"]), application("web", ["Job"], namespace="team"))
    load(application("web", ["Secret"]), instance="other")

    assert api.column("kind", "resources/", app="team/web") == ["Job"]
    rows = api.results("resources/counts/", by="app")
    assert [(row["instance"], row["app_namespace"]) for row in rows] == [
        ("default", "argocd"),
        ("default", "team"),
        ("other", "argocd"),
    ]
