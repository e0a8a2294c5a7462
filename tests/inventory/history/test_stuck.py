"""States that do not end by themselves. The `stuck-…` apps are what a real Argo CD 3.6 wrote for `record_stuck.py`."""

from copy import deepcopy
from datetime import timedelta

import pytest
from django.utils import timezone

from inventory.argocd.syncs import time_text
from tests.inventory.history.stuck_apps import LAST, RECORDED_AT
from tests.inventory.history.test_recorded_deploys import text_of
from tests.support.manifests import app_project, application, policy, resource


@pytest.fixture
def clock(monkeypatch):
    now = [RECORDED_AT + timedelta(minutes=11)]
    monkeypatch.setattr(timezone, "now", lambda: now[0])
    return now


def ago(minutes):
    return time_text(timezone.now() - timedelta(minutes=minutes))


def having(name, health, minutes, resources=(), **status):
    return application(
        name, resources, status={"health": {"status": health, "lastTransitionTime": ago(minutes)}, **status}
    )


def failing(name, message, minutes=20, **options):
    condition = {"type": "ComparisonError", "message": message, "lastTransitionTime": ago(minutes)}
    return application(name, sync="Unknown", status={"conditions": [condition]}, **options)


def test_apps_with_one_cause_are_one_line_that_leads_to_them(load, api, cli, clock):
    load(app_project("default"), *LAST.values())

    rows = {row["app"].removeprefix("stuck-"): row for row in api.results("stuck/causes/")}

    closed = rows["cluster-a"]["message"].split('"')[1].removeprefix("https://")
    assert {name: (row["problem"], row["apps"], row["reason"]) for name, row in rows.items()} == {
        "cluster-a": ("comparison-error", 2, f"Argo CD cannot read the cluster https://{closed}: connection refused"),
        "repo-a": ("comparison-error", 3, f"Argo CD cannot reach the repositories on {closed}: connection refused"),
        "path-a": ("comparison-error", 2, "ComparisonError: gone/a: app path does not exist"),
        "nowhere-a": ("comparison-error", 2, "InvalidSpecError: there are no clusters with this name: stuck-nowhere"),
        "project-a": (
            "comparison-error",
            2,
            "InvalidSpecError: Application referencing project stuck-none which does not exist",
        ),
        "missing": ("missing", 1, "It has never been synced, and has no automatic sync"),
        "slow": ("progressing", 1, "Caused by apps/Deployment:stuck-apps/web"),
        "heals": ("degraded", 1, "Caused by Pod:stuck-apps/heals"),
    }
    cause, members = rows["repo-a"]["cause"], ["stuck-repo-a", "stuck-repo-b", "stuck-repo-other"]
    assert api.column("app", "stuck/", cause=cause) == members
    assert api.json("stuck/")["count"] == 14
    table = cli("stuck")
    assert (len(table.out.splitlines()), "14 Applications, 8 causes" in table.err) == (9, True)
    assert [line.split()[2] for line in cli("stuck", "--cause", cause).out.splitlines()[1:]] == members
    assert f'href="/stuck/?cause={cause}">3 apps' in api.page("/stuck/")
    assert "stuck-repo-other" in api.page("/stuck/", cause=cause)
    assert "Cannot compare 3 apps Argo CD cannot reach the repositories" in text_of(api.page("/"))
    assert "Progressing for 11 min Caused by apps" in text_of(api.page("/applications/default/argocd/stuck-slow/"))
    findings = api.results("findings/", code="comparison-failing")
    assert sorted(len(row["also_about"]) for row in findings) == [1, 1, 2]


def test_what_a_rollout_passes_through_counts_only_after_ten_minutes(load, api, clock):
    clock[0] = RECORDED_AT + timedelta(minutes=9)
    load(*LAST.values())

    assert [(row["app"], row["problem"]) for row in api.results("stuck/")] == [
        ("stuck-heals", "degraded"),
        ("stuck-missing", "out-of-sync"),
    ]


def test_a_cause_counts_no_app_that_the_viewer_may_not_see(load, api, clock):
    load(policy("p, ana, applications, get, default/stuck-repo-b, allow"), *LAST.values())
    ana = api.as_user("ana")

    assert [(row["app"], row["apps"]) for row in ana.results("stuck/causes/")] == [("stuck-repo-b", 1)]
    assert [row["also_about"] for row in ana.results("findings/", code="comparison-failing")] == [[]]


def test_one_message_about_two_repositories_is_two_causes(load, api):
    start, _, _ = LAST["stuck-repo-a"]["status"]["conditions"][0]["message"].partition("Get ")
    sources = {name: {"repoURL": f"https://git.example.com/{name[0]}.git", "path": name} for name in ("a1", "a2", "b1")}
    load(*(failing(name, f"{start}authentication required", spec={"source": each}) for name, each in sources.items()))

    rows = api.results("stuck/causes/")

    assert [row["apps"] for row in rows] == [2, 1]
    assert rows[1]["reason"].startswith("Argo CD cannot fetch https://git.example.com/b: ")


def test_an_error_keeps_its_age_when_its_message_changes(load, api, clock):
    load(failing("web", "read tcp 10.0.0.1:40001: connection reset", 20))
    load(failing("web", "read tcp 10.0.0.1:40002: connection reset", 1))

    assert api.column("since", "stuck/") == [ago(20)]


def test_a_crash_loop_stays_listed_between_its_crashes(load, api, clock):
    for health, minutes in (("Degraded", 30), ("Progressing", 20), ("Degraded", 10), ("Progressing", 1)):
        load(having("web", health, minutes))
    assert [(row["problem"], row["since"]) for row in api.results("stuck/")] == [("progressing", ago(30))]

    load(having("web", "Progressing", 1, sync={"status": "Synced", "revision": "the fix"}))

    assert api.results("stuck/") == []


def test_the_resource_is_named_or_said_to_be_unknown(load, api, clock):
    load(
        having("named", "Progressing", 50, [resource("Ingress", "web", health="Progressing"), "Service"]),
        *(having(name, "Progressing", 40, ["Deployment"], resourceHealthSource="appTree") for name in "ab"),
        having("odd", "Unknown", 30),
        having("paused", "Suspended", 20, [resource("CronJob", "report", health="Suspended")]),
        application("timeless", health="Progressing"),
    )

    rows = api.results("stuck/causes/")

    assert [(row["app"], row["problem"], row["reason"].partition(":")[0]) for row in rows] == [
        ("named", "progressing", "Ingress web is Progressing"),
        ("a", "progressing", "The resource is not known"),
        ("b", "progressing", "The resource is not known"),
        ("odd", "health-unknown", "Argo CD names no resource"),
        ("paused", "suspended", "CronJob report is Suspended"),
        ("timeless", "progressing", "Argo CD names no resource"),
    ]


def test_an_app_that_no_controller_looks_at_is_stuck_but_a_manifest_from_git_is_not(load, api, clock):
    ignored, edited, from_git = deepcopy(LAST["stuck-slow"]), deepcopy(LAST["stuck-flaps"]), application("from-git")
    del ignored["status"], from_git["status"]
    edited["spec"]["source"]["path"] = "elsewhere"
    load(ignored, edited, from_git)
    assert api.column("app", "stuck/") == ["stuck-slow"]

    clock[0] += timedelta(minutes=11)

    assert [(row["problem"], row["apps"]) for row in api.results("stuck/causes/")] == [("not-reconciled", 2)]
