"""What a real Argo CD 3.6 wrote while `record.py` deployed, broke, rolled back and deleted, read version by version."""

import json
import re
from datetime import datetime, timedelta
from html import unescape
from pathlib import Path

import pytest
from django.utils import timezone

from tests.support.manifests import app_project

STEPS = {step["step"]: step for step in json.loads(Path(__file__).with_name("recorded_deploys.json").read_text())}
FIRST, GOOD, BAD, HOOK = (
    STEPS[name]["commit"] for name in ("first deploy", "good deploy", "bad deploy", "failed hook")
)
ALL_VERSIONS = [app for step in STEPS.values() for app in step["versions"]]


def last_time_in(value):
    return datetime.fromisoformat(max(re.findall(r"\d{4}-[-\d]{5}T[:\d]{8}Z", json.dumps(value))))


@pytest.fixture
def clock(monkeypatch):
    now = [last_time_in(ALL_VERSIONS[0])]
    monkeypatch.setattr(timezone, "now", lambda: now[0])
    return now


@pytest.fixture(params=["watched", "listed after each step"])
def played(request, load, clock):
    load(app_project("default"))
    for step in STEPS.values():
        last = {app["metadata"]["name"]: app for app in step["versions"]}
        for apps in [[app] for app in step["versions"]] if request.param == "watched" else [last.values()]:
            clock[0] = max(clock[0], last_time_in(list(apps)))
            load(*apps)
    clock[0] += timedelta(minutes=11)


def text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def test_each_deploy_has_its_revisions_images_and_the_health_that_followed(played, api):
    rows = api.results("deploys/", app="checkout")

    keys = ("revision", "previous_revision", "direction", "images_added", "images_removed", "health_after")
    assert [tuple(row[key] for key in keys) for row in rows] == [
        (GOOD, BAD, "rollback", [], ["shop/checkout:1.5.0"], "Healthy"),
        (BAD, GOOD, "new", ["shop/checkout:1.5.0"], [], "Degraded"),
        (GOOD, FIRST, "new", ["shop/checkout:1.4.0"], ["shop/checkout:1.3.0"], rows[2]["health_after"]),
        (FIRST, "", "new", ["shop/checkout:1.3.0"], [], "Healthy"),
    ]
    assert rows[2]["health_after"] in ("Healthy", "")  # a list does not see that it was Progressing for a second
    assert {(row["initiated_by"], row["result"]) for row in rows} == {("admin", "Succeeded")}
    history = STEPS["rollback"]["versions"][-1]["status"]["history"]
    assert [row["at"] for row in rows] == [each["deployedAt"] for each in reversed(history)]


def test_a_hook_that_failed_after_a_retry_is_one_failed_deploy_and_self_heal_is_marked(played, api):
    failed, healed, first = api.results("deploys/", app="migrate")

    assert (failed["result"], failed["revision"], failed["previous_revision"]) == ("Failed", HOOK, FIRST)
    assert "PreSync hook Pod db-migrate failed" in failed["message"]
    assert (healed["direction"], healed["partial"], healed["initiated_by"]) == ("same", True, "automatic")
    assert (first["direction"], first["result"], first["initiated_by"]) == ("new", "Succeeded", "automatic")


def test_what_is_stuck_comes_oldest_first_and_is_a_finding(played, api):
    rows = api.results("stuck/")

    assert [(row["app"], row["problem"]) for row in rows] == [
        ("checkout", "out-of-sync"),
        ("migrate", "failing"),
        ("guarded", "confirmation"),
        ("emptied", "failing"),
        ("leaving", "deleting"),
    ]
    assert rows[2]["message"] == "waiting for pruning confirmation of /ConfigMap/old"
    assert "auto-sync will wipe out all resources" in rows[3]["message"]
    assert rows[4]["since"] == ALL_VERSIONS[-1]["metadata"]["deletionTimestamp"]
    assert {(row["code"], row["object"].rpartition("/")[2]) for row in api.results("findings/")} == {
        ("sync-failing", "migrate"),
        ("sync-failing", "emptied"),
        ("sync-needs-confirmation", "guarded"),
        ("app-stuck-deleting", "leaving"),
    }


def test_the_pages_tell_the_same(played, api):
    html = api.page("/applications/default/argocd/checkout/")
    timeline = text_of(api.page("/timeline/"))

    assert f"{BAD[:7]} → {GOOD[:7]} rollback" in text_of(html)
    assert f'href="https://github.com/example/deploy/commit/{BAD}"' in html
    assert f"app-degraded checkout on in-cluster after the deploy of {BAD[:7]}" in timeline
    assert f"app-recovered checkout on in-cluster after the deploy of {GOOD[:7]}" in timeline
    assert f"sync-failed migrate on in-cluster {HOOK[:7]}" in timeline
    assert "5 apps on 1 cluster" in text_of(api.page("/deploys/"))
    assert "leaving Deleting Progressing Synced" in text_of(api.page("/applications/default/argocd/leaving/"))
    assert "Deleting leaving for 11 min" in text_of(api.page("/"))
    assert "db-migrate" in api.page("/stuck/", problem="failing")


def test_the_first_sync_has_the_history_but_does_not_guess_images(load, api, clock):
    clock[0] = last_time_in(ALL_VERSIONS)
    load(*{app["metadata"]["name"]: app for app in ALL_VERSIONS}.values())

    rows = api.results("deploys/", app="checkout")

    assert [(row["revision"], row["previous_revision"]) for row in rows] == [
        (GOOD, BAD),
        (BAD, GOOD),
        (GOOD, FIRST),
        (FIRST, ""),
    ]
    assert not any(row["images_known"] for row in rows)
    assert api.column("since_exact", "stuck/", app="checkout") == [False]


def test_a_deletion_becomes_a_finding_by_the_clock_alone(load, api, clock):
    clock[0] = last_time_in(ALL_VERSIONS[-1])
    load(app_project("default"), ALL_VERSIONS[-1])
    assert api.results("findings/") == api.results("stuck/") == []

    clock[0] += timedelta(minutes=11)

    assert api.column("code", "findings/") == ["app-stuck-deleting"]
