"""Which deploy a change of health is blamed on."""

from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import orjson
import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from inventory.argocd import deploys
from inventory.argocd.syncs import time_text
from inventory.models import DeployLog
from tests.inventory.history.test_recorded_deploys import text_of
from tests.support.manifests import application

SOME = [{"kind": "Service", "name": "web"}]


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)


def ago(minutes):
    return time_text(timezone.now() - timedelta(minutes=minutes))


def web(syncs, health="Healthy", since=9000, images=(), **status):
    """Each sync is a revision and its age in minutes."""
    history = [
        {"id": number, "revision": revision, "deployStartedAt": ago(age), "deployedAt": ago(age)}
        for number, (revision, age) in enumerate(syncs)
    ]
    status |= {"history": history, "health": {"status": health, "lastTransitionTime": ago(since)}}
    return application("web", images=images, status=status)


def operation(revision, age, phase="Succeeded", automated=False, **asked):
    asked = {"initiatedBy": {"automated": automated}, "sync": {"revision": revision, **asked}}
    return {"phase": phase, "startedAt": ago(age), "operation": asked}


def blamed_on_the_timeline(api):
    events = (event for row in api.results("timeline/") for event in row["events"])
    return [event["detail"]["deploy_at"] for event in events if event["type"] == "app-degraded"]


def test_a_crash_loop_does_not_erase_the_verdict(load, api, monkeypatch):
    monkeypatch.setattr(deploys, "MOST_EVENTS", 2)
    for health, since in (("Degraded", 290), ("Healthy", 280), ("Degraded", 90), ("Healthy", 80), ("Degraded", 70)):
        load(web([("a", 300)], health, since))

    assert api.column("health_after", "deploys/") == ["Degraded"]
    assert api.column("degraded", "deploys/revisions/") == [1]


@pytest.mark.parametrize(
    ("later", "syncs", "verdicts"),
    [
        ({"automated": True, "resources": SOME}, [], ["", "Degraded"]),
        ({"resources": SOME}, [], ["", "Degraded"]),
        ({}, [("a", 290)], ["", "Degraded"]),
        ({"revision": "b", "resources": SOME}, [], ["Degraded", "Degraded"]),
        ({"revision": "b", "phase": "Failed"}, [], ["Degraded", "Degraded"]),
    ],
    ids=["self-heal", "partial", "again", "partial of a new commit", "failed"],
)
def test_a_sync_that_does_not_replace_a_deploy_leaves_it_the_blame(load, api, later, syncs, verdicts):
    load(web([("a", 300), *syncs], "Degraded", 280, operationState=operation(**{"revision": "a", "age": 290} | later)))

    assert api.column("health_after", "deploys/") == verdicts
    assert blamed_on_the_timeline(api) == [ago(300)]


def test_a_sync_hours_after_a_bad_deploy_is_blamed_only_if_it_brings_an_image(load, api):
    syncs = [("a", 300), ("a", 100), ("a", 10)]
    load(web(syncs[:1], "Degraded", 290, ["web:1"]))
    load(web(syncs[:2], "Degraded", 95, ["web:1"]))
    load(web(syncs, "Degraded", 5, ["web:2"]))

    assert api.column("health_after", "deploys/") == ["Degraded", "", "Degraded"]


def test_a_self_heal_does_not_take_the_images_of_a_rollout(load, api):
    syncs = [("a", 300), ("b", 3)]
    load(web(syncs[:1], images=["web:1"]))
    load(web(syncs, images=["web:1"]))
    load(web(syncs, images=["web:2"], operationState=operation("b", 2, automated=True, resources=SOME)))

    assert api.column("images_added", "deploys/") == [[], ["web:2"], []]


def test_a_deploy_of_two_weeks_ago_is_not_blamed(load, api):
    load(web([("a", 14 * 1440)], "Degraded", 5))

    assert blamed_on_the_timeline(api) == [""]
    assert "after the deploy" not in api.page("/timeline/")
    assert "Succeeded no change blamed on it" in text_of(api.page("/deploys/", view="each"))


def test_a_deploy_is_listed_under_each_source_that_it_changed(load, api):
    sources = [
        {"repoURL": "https://git.example.com/values.git"},
        {"repoURL": "https://charts.example.com", "chart": "loki"},
    ]
    history = [
        {"id": number, "deployedAt": ago(50 - 20 * number), "sources": sources, "revisions": revisions}
        for number, revisions in enumerate((["a", "6.0.0"], ["b", "6.1.0"], ["c", "6.1.0"]))
    ]
    load(application("loki", spec={"sources": sources}, status={"history": history}))

    rows = {row["revision"]: row for row in api.results("deploys/revisions/")}

    assert {revision: row["deploys"] for revision, row in rows.items()} == dict.fromkeys([*"abc", "6.0.0", "6.1.0"], 1)
    assert rows["6.1.0"]["chart"] == "loki"
    assert api.column("at", "deploys/", change=rows["6.1.0"]["change"]) == [ago(30)]
    assert api.column("revision", "deploys/", change__not=rows["6.1.0"]["change"]) == ["c", "a"]
    assert [row["counts"] for row in api.results("timeline/")] == [{"app-deployed": 1}] * 3
    assert "b + 6.1.0" in text_of(api.page("/timeline/"))


def test_the_migration_corrects_the_verdicts_that_were_stored(load, api):
    load(web([("a", 300)], "Degraded", 290))
    load(web([("a", 300)], "Healthy", 280))
    keys = orjson.loads(DeployLog.objects.get().keys)
    keys[deploys.EventKey._fields.index("health_after")] = ["Healthy"] * 3
    DeployLog.objects.update(keys=orjson.dumps(keys).decode())
    assert api.column("degraded", "deploys/revisions/") == [0]

    import_module("inventory.migrations.0008_blame").renew_keys(apps, SimpleNamespace(connection=connection))

    assert api.column("degraded", "deploys/revisions/") == [1]
