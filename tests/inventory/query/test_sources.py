"""What the filters on sources mean, and what counts as running on a cluster."""

import pytest

from tests.support.manifests import REPO, application, cluster_secret

DRY, HYDRATED, OLDER = "a" * 40, "b" * 40, "c" * 40


def charts(name, cluster="in-cluster", status=None, **versions):
    sources = [
        {"repoURL": f"https://{key}.example.com", "chart": key, "targetRevision": at} for key, at in versions.items()
    ]
    synced = {"sync": {"status": "Synced", "revisions": list(versions.values())}}
    return application(name, ["Service"], cluster=cluster, spec={"sources": sources}, status=status or synced)


def out_of_sync(health, **rest):
    return {"sync": {"status": "OutOfSync", "revision": "10.0.4"}, "health": {"status": health}, **rest}


def message(reply, code):
    return " ".join(each["message"] for each in reply["warnings"] if each["code"] == code)


@pytest.fixture
def stacks(load):
    load(charts("a", loki="6.0.0", tempo="1.0.0"), charts("b", loki="1.0.0", tempo="2.0.0"), charts("c", loki="6.0.0"))


@pytest.fixture
def rollout(load):
    load(
        *map(cluster_secret, ("done", "midway", "never", "bare")),
        charts("done", "done", velero="10.0.4"),
        charts("midway", "midway", out_of_sync("Healthy", history=[{"revision": "9.1.0"}]), velero="10.0.4"),
        charts("never", "never", out_of_sync("Missing"), velero="10.0.4"),
    )


@pytest.mark.parametrize(
    ("filters", "apps"),
    [
        ({"chart": "loki", "revision": "1.0.0"}, ["b"]),
        ({"chart": "loki", "repo": "https://tempo.example.com"}, []),
        ({"chart": "loki", "revision__not": "1.0.0"}, ["a", "c"]),
        ({"chart__not": "loki", "revision": "1.0.0"}, ["a"]),
        ({"chart__not": "tempo"}, ["c"]),
        ({"chart": "loki", "chart__not": "tempo"}, ["c"]),
    ],
)
def test_filters_on_a_source_hold_for_one_source(stacks, api, filters, apps):
    assert api.column("name", "applications/", **filters) == apps
    assert sum(each["count"] for each in api.json("resources/facets/", **filters)["kind"]) == len(apps)


def test_a_revision_that_is_only_wanted_is_named_with_its_clusters(rollout, api):
    for filters in ({"revision": "10.0.4"}, {"revision__not": "10.0.4"}, {"revision": "10.0.4", "missing": "true"}):
        assert "on midway, never," in message(api.json("clusters/", chart="velero", **filters), "revision-not-deployed")
    assert "revision-not-deployed" in api.warnings("applications/counts/", by="revision,cluster")
    assert api.warnings("clusters/", revision="9.1.0") == []
    assert api.warnings("clusters/", revision="10.0.4", cluster="done") == []


@pytest.mark.parametrize(("was", "warnings"), [("main", []), ("v1", ["revision-not-deployed"])])
def test_a_branch_runs_if_the_last_sync_followed_it(load, api, was, warnings):
    history = [{"revision": OLDER, "source": {"repoURL": REPO, "targetRevision": was}}]
    load(application("web", ["Service"], sync="OutOfSync", status={"history": history}))

    assert api.warnings("applications/", revision="main") == warnings


def test_a_cluster_lacks_an_app_that_was_never_synced(rollout, api):
    reply = api.json("clusters/", chart="velero", missing="true", cluster__not="in-cluster")

    assert [row["name"] for row in reply["results"]] == ["bare", "never"]
    assert message(reply, "never-synced").startswith("On never of default, ")
    assert "never" not in api.column("name", "clusters/", app_health="Missing", missing="true")


def test_an_app_without_a_status_leaves_its_cluster_in_doubt(load, api):
    load(cluster_secret("east"), {**charts("velero", "east", velero="1.0.0"), "status": None})

    assert "On east of default" in message(api.json("clusters/", chart="velero", missing="true"), "never-synced")


@pytest.mark.parametrize(("synced", "warnings"), [(HYDRATED, []), (OLDER, ["revision-not-deployed"])])
def test_the_dry_commit_is_a_revision_of_a_hydrated_app(load, api, synced, warnings):
    hydrator = {
        "drySource": {"repoURL": REPO, "path": "dry", "targetRevision": "main"},
        "syncSource": {"targetBranch": "env/prod", "path": "out"},
    }
    status = {
        "sync": {"status": "Synced", "revision": synced},
        "sourceHydrator": {"lastSuccessfulOperation": {"drySHA": DRY, "hydratedSHA": HYDRATED}},
    }
    load(application("hyd", ["Service"], spec={"sourceHydrator": hydrator}, status=status))

    assert api.column("name", "applications/", revision=DRY[:7]) == ["hyd"]
    assert api.warnings("applications/", revision=DRY[:7]) == warnings


def without_resources(**status):
    app = application("web", status=status)
    del app["status"]["resources"]
    return app


WHOLE = {"reconciledAt": "2026-01-01T00:00:00Z", "sync": {"status": "Synced", "comparedTo": {"source": {"path": "x"}}}}


@pytest.mark.parametrize("status", [{}, WHOLE | {"summary": {"images": ["redis"]}}])
def test_a_list_of_resources_that_was_cut_is_unknown(load, api, status):
    load(application("web", ["Deployment"]))
    load(without_resources(**status))

    assert api.column("compared", "applications/") == [False]
    assert api.warnings("applications/", kind="Service") == ["resources-not-reported"]
    load(application("web", ["Deployment"]))
    assert api.results("history/") == []


def test_an_app_that_has_no_resources_is_compared(load, api):
    load(application("web", ["Deployment"]))
    load(without_resources(**WHOLE))

    assert api.warnings("applications/") == []
    assert api.column("event", "history/") == ["removed"]


def test_without_cluster_secrets_no_cluster_is_called_unregistered(load, api):
    load(application("web", ["Service"], cluster="east"))
    pages = api.page("/clusters/") + api.page("/clusters/default/east/")
    assert "cannot deploy" not in pages
    assert "not registered" not in pages
    assert "clusters-not-read" in api.warnings("clusters/", chart="velero", missing="true")

    load(cluster_secret("west"))
    assert "cannot deploy" in api.page("/clusters/default/east/")
