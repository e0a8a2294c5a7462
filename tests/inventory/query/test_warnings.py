"""An answer that may be incomplete says so, in the API, the CSV, the pages and the CLI."""

from datetime import timedelta

import pytest
from django.utils import timezone

from inventory.models import Instance
from tests.support.manifests import application, cluster_secret, server_of

ARGO_CD_3 = application("web", ["Deployment"], health="Degraded", status={"resourceHealthSource": "appTree"})


def test_health_on_argo_cd_3_points_to_app_health_everywhere(load, api, cli):
    load(ARGO_CD_3)

    (warning,) = api.json("resources/", health="Degraded")["warnings"]
    assert warning["code"] == "health-not-reported"
    assert "`app_health`" in warning["message"]
    assert api.get("resources/", health="Degraded", format="csv")["X-Argoview-Warnings"] == "health-not-reported"
    assert "<code>app_health</code>" in api.page("/resources/", health="Degraded")
    assert "health-not-reported" in cli("resources", "--health", "Degraded").err
    assert api.column("name", "resources/", app_health="Degraded") == ["web"]


@pytest.mark.parametrize(
    ("path", "params", "warns"),
    [
        ("resources/", {"health__not": "Healthy"}, True),
        ("resources/", {"ordering": "health"}, True),
        ("resources/counts/", {"by": "health"}, True),
        ("applications/", {"health": "Degraded"}, True),
        ("clusters/", {"health": "Degraded"}, True),
        ("resources/", {"health": "Degraded", "project": "other"}, False),
        ("resources/", {}, False),
    ],
)
def test_health_is_warned_of_only_where_it_matters(load, api, path, params, warns):
    load(ARGO_CD_3)
    assert api.warnings(path, **params) == ["health-not-reported"] * warns


@pytest.mark.parametrize(
    "status",
    [
        {"conditions": [{"type": "ComparisonError", "message": "no repository"}]},
        {"conditions": [{"type": "InvalidSpecError", "message": "no project"}]},
        {"sync": {"status": "Unknown"}},
        {"sync": {}},
    ],
)
def test_an_app_that_was_not_compared_may_hide_any_kind(load, api, status):
    load(application("broken", status=status), application("fine", ["Service"]))

    assert api.warnings("resources/", kind="Secret") == ["apps-not-compared"]
    assert api.warnings("resources/", app="fine") == []
    assert api.column("name", "applications/", compared="false") == ["broken"]


def test_a_workload_without_reported_images_may_run_any(load, api):
    load(application("quiet", ["Deployment"]), application("config", ["ConfigMap"]))

    assert api.warnings("applications/", image="redis") == ["images-not-reported"]
    assert api.warnings("applications/", image="redis", app="config") == []


@pytest.mark.parametrize(("minutes", "state"), [(59, "ok"), (61, "stale")])
def test_an_import_is_fresh_for_an_hour(load, api, minutes, state):
    load(cluster_secret("east"))
    Instance.objects.update(synced_at=timezone.now() - timedelta(minutes=minutes))

    assert api.column("state", "instances/") == [state]
    assert api.warnings("resources/") == ["instance-not-ok"] * (state == "stale")


def test_no_data_at_all_is_not_an_empty_fleet(api):
    assert api.warnings("resources/") == ["no-instances"]


def test_without_cluster_secrets_cluster_questions_are_doubtful(load, api):
    load(application("a", cluster="east"))
    assert api.warnings("applications/", cluster_label="env=prod") == ["clusters-not-read"]
    assert api.warnings("clusters/", kind="Job", missing="true") == ["clusters-not-read"]
    assert api.warnings("applications/", cluster="east") == []

    load(application("b", cluster=server_of("east")))
    assert api.warnings("applications/", cluster="east") == ["clusters-not-read"]
    load(cluster_secret("east"))
    assert api.warnings("applications/", cluster="east", cluster_label="env=prod") == []


def test_a_cluster_may_get_its_add_on_from_another_instance(load, api):
    load(cluster_secret("east"), application("agent", ["DaemonSet"], cluster="east"), instance="platform")
    load(cluster_secret("shop", {"env": "prod"}, server_of("east")), cluster_secret("west", {"env": "prod"}))

    reply = api.json("clusters/", kind="DaemonSet", cluster_label="env=prod", missing="true")
    assert [row["name"] for row in reply["results"]] == ["shop", "west"]
    assert reply["warnings"][0]["message"].startswith("shop of default may lack nothing")


def test_history_waits_for_apps_that_are_not_compared(load, api):
    load(application("broken", sync="Unknown"))
    assert api.warnings("history/", kind="Job", since="7d") == ["apps-not-compared"]


def test_a_list_with_commas_is_pointed_out(load, api):
    load(ARGO_CD_3)
    assert api.warnings("resources/", kind="Service,Deployment") == ["comma-in-filter"]
    assert api.column("name", "applications/", app_health="degraded") == ["web"]
