"""The questions that admins ask most, through the API."""

import pytest

from tests.support.manifests import server_of, small_fleet


@pytest.fixture(autouse=True)
def fleet(load):
    load(*small_fleet())


def test_is_a_kind_deployed_and_by_which_apps(api):
    assert api.column("name", "applications/", kind="MyCustomKind") == ["checkout"]
    assert api.json("applications/", kind="Nothing") == {
        "count": 0,
        "next": None,
        "previous": None,
        "results": [],
        "warnings": [],
    }


def test_which_apps_put_a_cluster_role_in_a_cluster(api):
    assert api.column("name", "applications/", kind="clusterrole", cluster="lab") == ["monitoring-lab", "search"]


def test_which_deployments_belong_to_labelled_apps(api):
    assert api.column("name", "resources/", kind="Deployment", label="team=payments") == ["checkout", "ledger"]


def test_what_the_apps_of_a_set_manage(api):
    rows = api.results("resources/", appset="monitoring")
    assert [(row["cluster"], row["kind"]) for row in rows] == [
        ("east", "ClusterRole"),
        ("east", "DaemonSet"),
        ("lab", "ClusterRole"),
        ("lab", "DaemonSet"),
    ]


@pytest.mark.parametrize("cluster", ["east", server_of("east"), server_of("east") + "/"])
def test_a_cluster_counts_apps_that_name_it_either_way(api, cluster):
    rows = api.results("resources/counts/", by="kind", cluster=cluster)
    assert {row["kind"]: row["resources"] for row in rows} == dict.fromkeys(
        ("ClusterRole", "DaemonSet", "Deployment", "MyCustomKind", "Service"), 1
    )


def test_counts_of_all_clusters_come_largest_first(api):
    assert api.results("resources/counts/", by="kind")[:3] == [
        {"kind": "ClusterRole", "group": "rbac.authorization.k8s.io", "resources": 3, "apps": 3},
        {"kind": "Deployment", "group": "apps", "resources": 3, "apps": 3},
        {"kind": "DaemonSet", "group": "apps", "resources": 2, "apps": 2},
    ]


def test_what_is_degraded_in_prod(api):
    assert api.column("name", "resources/", health="Degraded", cluster_label="env=prod") == ["checkout"]


@pytest.mark.parametrize(
    ("image", "apps"),
    [("redis", ["ledger", "search"]), ("redis:7", ["ledger"]), ("docker.io/library/redis:6", ["search"]), ("red", [])],
)
def test_which_apps_run_an_image(api, image, apps):
    assert api.column("name", "applications/", image=image) == apps


def test_which_chart_version_is_where(api):
    rows = api.results("resources/counts/", chart="exporter", by="revision,cluster")
    assert [(row["revision"], row["cluster"]) for row in rows] == [("4.1.0", "east"), ("4.2.0", "lab")]


def test_which_prod_clusters_lack_an_add_on(api):
    assert api.column("name", "clusters/", cluster_label="env=prod", appset="monitoring", missing="true") == ["west"]


def test_a_row_has_the_keys_of_the_contract(api):
    assert api.results("resources/", kind="Service") == [
        {
            "instance": "default",
            "cluster": "east",
            "server": "https://east.example.com:6443",
            "project": "shop",
            "appset": "",
            "app": "checkout",
            "app_namespace": "argocd",
            "app_sync": "Synced",
            "app_health": "Degraded",
            "group": "",
            "version": "v1",
            "kind": "Service",
            "namespace": "shop",
            "name": "checkout",
            "sync": "Synced",
            "health": "",
            "hook": False,
            "requires_pruning": False,
            "argocd_url": "https://argocd.example.com/applications/argocd/checkout?node=%2FService%2Fshop%2Fcheckout%2F0",
        }
    ]
