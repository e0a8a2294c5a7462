from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from inventory.argocd import deploys
from inventory.argocd.deploys import AppEvents
from inventory.argocd.repositories import commit_url
from inventory.argocd.syncs import syncs_of, time_text
from inventory.history import retention
from inventory.models import DeployLog, Instance
from tests.support.manifests import app_project, application, cluster_secret, policy

NOW = timezone.now()


@pytest.fixture(autouse=True)
def now_is_now(monkeypatch):
    """A test may run many minutes after this module was imported."""
    monkeypatch.setitem(globals(), "NOW", timezone.now())


def ago(minutes):
    return time_text(NOW - timedelta(minutes=minutes))


def history(*syncs, first_id=0):
    """Each sync is a revision and its age in minutes."""
    return [
        {"id": number, "revision": revision, "deployStartedAt": ago(age + 1), "deployedAt": ago(age)}
        for number, (revision, age) in enumerate(syncs, first_id)
    ]


def deployed(name, *syncs, status=None, **options):
    return application(name, ["Deployment"], status={"history": history(*syncs), **(status or {})}, **options)


def operation(phase, revision, age, **asked):
    state = {"phase": phase, "startedAt": ago(age), "operation": {"sync": {"revision": revision, **asked}}}
    return {"operationState": state}


def test_one_commit_on_many_clusters_is_one_entry_that_opens_its_deploys(load, api):
    names = [f"c{number}" for number in range(30)]
    load(*map(cluster_secret, names), *(deployed(f"web-{name}", ("a", 900), ("b", 5), cluster=name) for name in names))

    rows = api.results("deploys/revisions/")

    assert [(row["revision"], row["apps"], row["clusters"]) for row in rows] == [("b", 30, 30), ("a", 30, 30)]
    assert set(api.column("revision", "deploys/", change=rows[0]["change"])) == {"b"}
    assert api.json("deploys/", since="1h")["count"] == api.json("deploys/", until="1h")["count"] == 30
    assert api.json("deploys/", revision__regex="^[ac]", result__regex="ceed")["count"] == 30
    assert api.column("revision", "deploys/", app="web-c1", ordering="at") == ["a", "b"]
    assert api.column("app", "deploys/", revision="a", ordering="-app", limit=1) == ["web-c9"]


def test_deploys_outlive_their_app_and_keep_the_rights_that_it_had(load, api):
    rules = policy("p, ana, applications, get, shop/*, allow")
    load(rules, deployed("moved", ("a", 90), project="secret"), deployed("gone", ("a", 80), project="shop"))
    load(rules, deployed("moved", ("a", 90), ("b", 5), project="shop"), prune=True)

    assert api.column("project", "deploys/", app="moved") == ["shop", "secret"]
    assert api.column("app", "deploys/", kind="Deployment", project="shop") == ["moved", "gone"]
    ana = api.as_user("ana")
    assert [(row["app"], row["revision"]) for row in ana.results("deploys/")] == [("moved", "b"), ("gone", "a")]
    assert ana.column("apps", "deploys/revisions/") == [1, 1]
    assert sum(row["counts"].get("app-deployed", 0) for row in ana.results("timeline/")) == 2
    assert api.as_user("bob").results("deploys/") == api.as_user("bob").results("timeline/") == []


def test_a_dry_run_is_no_deploy_and_a_sync_whose_end_was_missed_is_unknown(load, api):
    load(deployed("web", ("a", 90), status=operation("Running", "b", 20)))
    assert api.column("result", "deploys/") == ["Running", "Succeeded"]

    load(deployed("web", ("a", 90), status=operation("Succeeded", "b", 10, dryRun=True)))

    assert api.column("result", "deploys/") == ["Unknown", "Succeeded"]


def test_what_ran_before_is_unknown_across_syncs_that_argo_cd_has_forgotten(load, api):
    load(deployed("web", ("a", 90)))
    load(application("web", status={"history": history(("x", 20), ("y", 10), first_id=7)}))

    assert api.column("previous_revision", "deploys/") == ["x", "", ""]


def test_a_deploy_of_several_sources_leads_with_the_one_that_changed(load, api):
    sources = [
        {"repoURL": "https://charts.example.com", "chart": "loki"},
        {"repoURL": "git@github.com:acme/values.git"},
    ]
    records = [
        {"id": number, "deployedAt": ago(50 - number), "sources": sources, "revisions": ["6.0.0", commit * 40]}
        for number, commit in enumerate("ab")
    ]
    load(application("loki", spec={"sources": sources}, status={"history": records}))

    row = api.results("deploys/")[0]

    assert (row["revision"], row["previous_revision"]) == ("b" * 40, "a" * 40)
    assert row["commit_url"] == f"https://github.com/acme/values/commit/{'b' * 40}"
    assert api.json("deploys/", revision="6.0.0")["count"] == 2


def test_self_heal_and_flapping_health_displace_nothing_else(load, api, monkeypatch):
    monkeypatch.setattr(deploys, "MOST_EVENTS", 3)
    load(deployed("calm", ("a", 90)), deployed("web", ("a", 90), ("b", 80)))
    for age in range(40, 30, -1):
        healed = operation("Succeeded", "b", age, resources=[{"kind": "Service", "name": "web"}])
        load(deployed("web", ("a", 90), ("b", 80), status=healed, health=("Healthy", "Degraded")[age % 2]))

    assert api.column("direction", "deploys/", app="web") == ["same", "new", "new"]
    assert api.json("deploys/", app="calm")["count"] == 1
    # The last three, and the one that a sync is blamed for.
    assert len(AppEvents.read(DeployLog.objects.get(name="web").events).health_changes) == 4


def test_an_app_that_comes_and_goes_displaces_only_its_own_history(load, api, monkeypatch):
    for limit in ("MAX_CHANGES", "MAX_TIMELINE_EVENTS"):
        monkeypatch.setattr(retention, limit, 4)
    stays, calm = application("stays"), application("calm", ["Service"])
    load(stays)
    load(calm)
    for _ in range(6):
        load(application("flapping", ["Job"]))
        load(stays, calm, prune=True)

    assert api.column("app", "history/") == ["flapping"] * 3 + ["calm"]
    assert "calm" in [event["name"] for row in api.results("timeline/") for event in row["events"]]
    assert "history-shortened" in api.warnings("timeline/")


def test_deploys_expire(load, api, settings):
    apps = deployed("web", ("a", 3 * 1440), ("b", 5)), deployed("old", ("a", 3 * 1440))
    load(*apps)
    assert api.json("deploys/")["count"] == 3

    settings.ARGOVIEW_HISTORY_DAYS = 2
    load(*apps)

    assert [(row["revision"], row["previous_revision"]) for row in api.results("deploys/")] == [("b", "a")]
    assert DeployLog.objects.count() == 1


def test_a_new_reconciled_at_costs_no_write(load):
    load(deployed("web", ("a", 5), status={"reconciledAt": ago(3)}))
    revision = Instance.objects.get().revision

    load(deployed("web", ("a", 5), status={"reconciledAt": ago(1)}))

    assert Instance.objects.get().revision == revision


def test_an_incident_between_two_imports_is_seen(load, api, cli):
    before = deployed("checkout", ("a", 900), images=["shop/checkout:1.4.0"])
    degraded = {"health": {"status": "Degraded", "lastTransitionTime": ago(7)}}
    after = deployed("checkout", ("a", 900), ("b", 8), images=["shop/checkout:1.5.0"], status=degraded)
    leaving = application("leaving", ["Service"])
    leaving["metadata"]["deletionTimestamp"] = ago(24 * 1440)
    load(app_project("default"), before, leaving)
    load(after)

    assert "App checkout deployed, app checkout degraded" in cli("timeline").out
    assert api.results("deploys/")[0]["images_removed"] == ["shop/checkout:1.4.0"]
    assert api.column("health_since", "applications/") == [ago(7), ""]
    assert cli("applications", "--deleting").out.split()[-1] == "deleting"
    doctor = cli("doctor")
    assert (doctor.code, "app-stuck-deleting" in doctor.out) == (0, True)


def test_failing_lasts_from_the_first_of_the_syncs_that_failed_in_a_row(load, api):
    for phase, age in (("Failed", 50), ("Running", 30), ("Error", 30)):
        load(deployed("web", ("a", 90), status=operation(phase, "b", age)))

    assert api.column("since", "stuck/") == [ago(50)]
    assert api.column("name", "applications/", operation="error") == ["web"]


def test_a_deletion_that_waits_for_a_person_says_so_until_it_is_approved(load, api):
    claim = {"kind": "PersistentVolumeClaim", "version": "v1", "name": "data", "requiresDeletionConfirmation": True}
    app = application("db", [claim])
    app["metadata"] |= {"deletionTimestamp": ago(2), "finalizers": ["resources-finalizer.argocd.argoproj.io"]}
    load(app_project("default"), app)
    assert api.column("code", "findings/") == ["sync-needs-confirmation"]

    app["metadata"]["annotations"] = {"argocd.argoproj.io/deletion-approved": ago(1)}
    load(app)

    assert api.results("findings/") == []


@pytest.mark.parametrize(
    ("repository", "page"),
    [
        ("https://github.com/acme/app.git", "https://github.com/acme/app/commit/"),
        ("ssh://git@gitlab.example.com:2222/a/b/c.git", "https://gitlab.example.com/a/b/c/-/commit/"),
        ("https://me@bitbucket.org/acme/app/", "https://bitbucket.org/acme/app/commits/"),
        ("git@ssh.dev.azure.com:v3/acme/shop/app", "https://dev.azure.com/acme/shop/_git/app/commit/"),
        ("https://git.example.com/app.git", ""),
        ("javascript://github.com/%0aalert(1)", ""),
    ],
)
def test_a_commit_links_to_its_forge(repository, page):
    assert commit_url(repository, "a" * 40) == (page and page + "a" * 40)
    assert commit_url(repository, "1.2.3") == ""


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans(), st.booleans(), st.booleans()), max_size=12))
def test_whichever_statuses_are_seen_each_sync_is_recorded_once(syncs):
    events, records, expected = AppEvents(), [], []
    for number, (revision, succeeds, seen_running, seen_ended) in enumerate(syncs):
        age, is_last = 100 - 5 * number, number == len(syncs) - 1
        if seen_running:
            events.add_syncs(syncs_of({"history": records, **operation("Running", revision, age + 1)}, []))
        records = records + (history((revision, age), first_id=len(records)) if succeeds else [])
        if seen_ended or is_last:
            ended = operation("Succeeded" if succeeds else "Failed", revision, age + 1)
            events.add_syncs(syncs_of({"history": records, **ended}, []))
        if succeeds or seen_ended or seen_running or is_last:
            expected.append((revision, "Succeeded" if succeeds else "Failed" if seen_ended or is_last else "Unknown"))

    assert [(each["sources"][0][2], each["result"]) for each in events.deploys] == expected
