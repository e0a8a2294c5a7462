from datetime import timedelta

import pytest
from django.db.models import F

from inventory.history import retention
from inventory.models import ResourceChange, TimelineEvent
from tests.support.manifests import application, cluster_secret, policy, resource

FAILED = {"conditions": [{"type": "ComparisonError", "message": "the cluster is unreachable"}]}
KEPT = application("kept", ["Service"])


def events(api, **params):
    return sorted((row["event"], row["kind"], row["cluster"]) for row in api.results("history/", **params))


def grow_older(**span):
    for model in (ResourceChange, TimelineEvent):
        model.objects.update(at=F("at") - timedelta(**span))


@pytest.fixture(autouse=True)
def baseline(load):
    load(cluster_secret("east", {"env": "prod"}), cluster_secret("west"), KEPT)
    load(application("queue", ["MyCustomKind", "Service"], cluster="east", project="data", labels={"team": "data"}))
    ResourceChange.objects.all().delete()
    TimelineEvent.objects.all().delete()


def test_a_first_import_is_a_baseline(load, api):
    load(application("a", ["Job"]), instance="new")
    assert (api.results("history/"), api.results("timeline/")) == ([], [])


def test_history_outlives_the_app_and_its_cluster_and_takes_every_filter(load, api):
    load(cluster_secret("west"), KEPT, prune=True)

    filters = {
        "kind": "mycustomkind",
        "label": "team=data",
        "cluster_label": "env=prod",
        "project": "data",
        "app": "queue",
    }
    assert events(api, **filters) == [("removed", "MyCustomKind", "east")]
    assert events(api, since="2999-01-01") == events(api, until="1h") == []
    for path in ("/resources/", "/applications/"):
        assert "1 matching event" in api.page(path, kind="MyCustomKind")
    assert "1 matching event" in api.page("/search/", q="MyCustomKind")


def test_a_failed_comparison_invents_nothing_and_hides_nothing(load, api):
    load(application("queue", [], cluster="east", status=FAILED))
    assert events(api) == []

    load(application("queue", ["Service", "Job"], cluster="east"))
    assert events(api) == [("added", "Job", "east"), ("removed", "MyCustomKind", "east")]


def test_health_and_api_versions_are_no_events(load, api):
    load(application("kept", [resource("Service", "kept", health="Degraded", version="v2")]))
    assert events(api) == []


def test_a_move_to_another_cluster_removes_and_adds(load, api):
    load(application("kept", ["Service"], cluster="west"))
    assert events(api) == [("added", "Service", "west"), ("removed", "Service", "in-cluster")]


def test_a_viewer_sees_history_under_the_name_the_app_had(load, api):
    load(policy("p, ana, applications, get, data/*, allow"), application("secret", ["Job"]), KEPT, prune=True)

    ana = api.as_user("ana")
    assert {row["app"] for row in ana.results("history/")} == {"queue"}
    assert ana.column("summary", "timeline/") == ["App queue deleted, 2 resources removed"]


def test_one_incident_is_one_entry_with_its_cause_first(load, api):
    load(application("earlier", ["Job"]))
    grow_older(hours=1)
    load(cluster_secret("east", {"env": "prd"}))
    load(KEPT, application("earlier", ["Job"]), prune=True)

    incident, earlier = api.results("timeline/")
    assert incident["summary"] == "Cluster east changed, app queue deleted, 2 resources removed"
    assert incident["events"][0]["detail"]["changes"] == {"label env": ["prod", "prd"]}
    assert earlier["summary"] == "App earlier created, 1 resource added"


def test_history_expires_after_its_retention(load, api):
    load(application("old", ["Job"]))
    grow_older(days=91)
    load(application("new", ["Secret"]))

    assert events(api) == [("added", "Secret", "in-cluster")]
    assert len(api.results("timeline/")) == 1


def test_history_that_outgrew_its_limit_says_so(load, api, monkeypatch):
    monkeypatch.setattr(retention, "MAX_RESOURCE_EVENTS", 2)
    load(application("old", ["Job", "Secret"]))
    load(application("new", ["Ingress"]))

    assert events(api) == [("added", "Ingress", "in-cluster")]
    assert api.warnings("history/") == ["history-shortened"]


def test_counts_take_an_app_once_however_often_it_changed(load, api):
    for name, kinds in (("a", ["Job"]), ("b", ["Job", "Secret"]), ("a", ["Secret"]), ("a", ["Job"])):
        load(application(name, kinds))

    rows = api.results("history/counts/", by="kind")
    assert [(row["kind"], row["resources"], row["apps"]) for row in rows] == [("Job", 4, 2), ("Secret", 3, 2)]
    assert api.results("history/counts/", by="kind,image", app="none") == []
