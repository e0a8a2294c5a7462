"""Watches on a real API server. Full syncs are an hour apart, so only a watch can bring a change."""

import json
import sys
import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from argoview.background.scheduler import Scheduler
from inventory.models import Instance
from inventory.sources import apiserver as transport
from inventory.sources.config import InstanceConfig
from inventory.sources.connect import connect
from inventory.sync.full import sync_instance
from tests.inventory.history.stuck_apps import VERSIONS
from tests.inventory.history.test_recorded_deploys import last_time_in
from tests.support.manifests import application, cluster_secret, config_map, manifest
from tests.support.processes import eventually

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def watch(hub, relay, api, monkeypatch):
    monkeypatch.setattr("argoview.background.scheduler._LONGEST_TICK_SECONDS", 0.05)
    running = []

    def start(kubeconfig=relay.kubeconfig):
        hub.apply(application("first", ["Service"]))
        config = InstanceConfig(**hub.instance(kubeconfig=kubeconfig, interval=3600))
        scheduler = Scheduler(lambda: [config])
        running.append((scheduler, threading.Thread(target=scheduler.run)))
        running[0][1].start()
        eventually(lambda: bool(relay.seen("applications", watch=True)))
        return config

    yield start
    for scheduler, thread in running:
        scheduler.stop()
        thread.join()
    relay.intercept = lambda call: True
    relay.released.set()
    relay.drop_connections()
    eventually(lambda: not any(each.name.startswith(("watch ", "argoview.sync")) for each in threading.enumerate()))


def shows(api, *names):
    eventually(lambda: api.column("name", "applications/") == list(names))


def test_changes_of_every_kind_arrive_without_another_list(watch, hub, relay, api):
    watch()
    hub.apply(cluster_secret("east", {"env": "prod"}), application("second", ["Job"], cluster="east"))
    eventually(lambda: api.column("kind", "resources/", cluster_label="env=prod") == ["Job"])
    hub.delete(application("first"))

    shows(api, "second")
    assert len(relay.seen("applications")) == 1
    assert [(row["event"], row["kind"]) for row in api.results("history/")] == [
        ("removed", "Service"),
        ("added", "Job"),
    ]


def test_an_app_that_stays_progressing_one_that_flaps_and_one_that_heals_itself(watch, hub, relay, api, monkeypatch):
    """Replays each status that a real Argo CD wrote for them, at the time when it did."""
    clock = [last_time_in(VERSIONS[0])]
    monkeypatch.setattr(timezone, "now", lambda: clock[0])
    watch()
    for app in VERSIONS:
        name, health = app["metadata"]["name"], app["status"]["health"].get("status")
        if name in ("stuck-slow", "stuck-flaps", "stuck-heals") and health:
            clock[0] = max(clock[0], last_time_in(app))
            hub.apply(application(name) | {key: app[key] for key in ("spec", "status")})
            eventually(lambda name=name, health=health: api.column("health", "applications/", app=name) == [health])
    clock[0] += timedelta(minutes=11)

    assert [(row["app"], row["problem"], row["reason"]) for row in api.results("stuck/")] == [
        ("stuck-slow", "progressing", "Caused by apps/Deployment:stuck-apps/web"),
        ("stuck-heals", "degraded", "Caused by Pod:stuck-apps/heals"),
    ]
    flapped = api.results("deploys/", app="stuck-flaps")[0]
    assert [each["health"] for each in flapped["blamed_changes"]] == ["Degraded", "Healthy"] * 2
    assert flapped["health_after"] == "Degraded"
    healed = [(row["partial"], row["health_after"]) for row in api.results("deploys/", app="stuck-heals")]
    assert healed == [(True, ""), (True, ""), (False, "Degraded"), (False, "Healthy")]
    assert len(relay.seen("applications")) == 1


def test_a_status_write_that_changes_nothing_kept_costs_no_write(watch, hub, api):
    watch()
    revision = Instance.objects.get().revision
    for second in range(5):
        hub.apply(application("first", ["Service"], status={"reconciledAt": f"2026-01-01T00:00:0{second}Z"}))
    hub.apply(application("marker"))

    shows(api, "first", "marker")
    assert Instance.objects.get().recent_writes.split()[-2] == str(revision)


def test_a_dropped_watch_goes_on_where_it_was(watch, hub, relay, api):
    watch()
    held = relay.hold(lambda call: True)
    relay.drop_connections()
    eventually(lambda: bool(held))
    hub.apply(application("second"))
    hub.delete(application("first"))
    # No list may bring the news.
    relay.intercept = lambda call: not call.is_watch and call.resource == "applications"
    relay.released.set()

    shows(api, "second")


def test_a_bookmark_is_where_the_next_watch_starts(watch, relay):
    bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "987654321"}}}
    relay.intercept = lambda call: call.is_watch and call.resource == "applications" and call.reply(200, bookmark)
    watch()

    query = eventually(lambda: relay.seen("applications", watch=True)[1].query, errors=IndexError)
    assert (query["resourceVersion"], query["allowWatchBookmarks"]) == ("987654321", "true")


def test_a_version_that_is_gone_leads_to_a_new_list(watch, hub, relay, api):
    def expire(call):
        if call.is_watch and call.resource == "applications" and len(relay.seen("applications")) == 1:
            relay.released.wait()
            return call.reply(200, {"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}})
        return False

    relay.intercept = expire
    watch()
    hub.apply(application("second"))
    hub.delete(application("first"))
    relay.released.set()
    shows(api, "second")

    hub.apply(application("third"))
    shows(api, "second", "third")


def test_a_throttled_watch_waits_as_it_is_told(watch, hub, relay, api, monkeypatch):
    slept, refusals = [], iter([True] * 2)
    monkeypatch.setattr(transport, "sleep", slept.append)
    relay.intercept = lambda call: call.is_watch and next(refusals, False) and call.refuse(429, Retry_After=3)
    watch()
    hub.apply(application("second"))

    shows(api, "first", "second")
    eventually(lambda: slept == [3, 3])


def test_a_watch_that_falls_silent_is_started_again(watch, hub, relay, api, monkeypatch):
    monkeypatch.setattr(transport, "WATCH_SECONDS", 1)
    monkeypatch.setattr(transport, "CONNECT_SECONDS", 1)
    relay.hold(lambda call: call in relay.seen("applications", watch=True)[:1])
    watch()
    hub.apply(application("second"))

    shows(api, "first", "second")
    eventually(lambda: len(relay.seen("applications", watch=True)) > 1)


def test_credentials_are_renewed_when_they_expire(watch, hub, relay, api, tmp_path):
    token, issued = hub.server.tokens["admin"], tmp_path / "credential.json"
    issued.write_text(json.dumps({"status": {"token": "short-lived"}}))
    script = f"print(open({str(issued)!r}).read())"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", script]}
    relay.intercept = lambda call: call.headers.replace_header("Authorization", f"Bearer {token}")
    watch(hub.server.kubeconfig(server=relay.url, credentials={"exec": plugin}))

    issued.write_text(json.dumps({"status": {"token": token}}))
    relay.intercept = lambda call: False
    relay.drop_connections()
    hub.apply(application("second"))

    shows(api, "first", "second")
    eventually(lambda: api.column("state", "instances/") == ["ok"])


def test_a_slow_list_undoes_nothing_that_a_watch_brought(watch, hub, relay, api):
    hub.apply(application("doomed", ["Job"]))
    config, listed = watch(), threading.Event()
    hub.apply(application("first", ["Service", "Secret"]), application("doomed", ["Job", "Secret"]))
    eventually(lambda: api.json("resources/")["count"] == 4)

    def delay(call):
        if call.resource == "applications" and not call.is_watch:
            listed.set()
            relay.released.wait()

    relay.before_sending = delay
    slow = threading.Thread(target=sync_instance, args=[config, connect])
    slow.start()
    assert listed.wait(60)
    hub.delete(application("doomed"))
    hub.apply(application("first", ["ConfigMap"]), application("new", ["Ingress"]))
    shows(api, "first", "new")
    relay.released.set()
    slow.join()

    assert [(row["app"], row["kind"]) for row in api.results("resources/")] == [
        ("first", "ConfigMap"),
        ("new", "Ingress"),
    ]


def test_a_newly_served_namespace_is_read_at_once(watch, hub, api):
    team = f"team-{hub.namespace}"
    hub.apply(manifest("v1", "Namespace", team, ""), application("theirs", namespace=team))
    watch()
    hub.apply(config_map("argocd-cmd-params-cm", {"application.namespaces": team}))

    shows(api, "first", "theirs")


def test_the_watch_is_back_as_soon_as_the_instance_is(watch, hub, relay, api, monkeypatch):
    monkeypatch.setattr("inventory.sync.watch._FIRST_PAUSE", 3600)
    config = watch()
    relay.intercept = lambda call: call.refuse(503)
    relay.drop_connections()
    assert sync_instance(config, connect).state == "failed"
    eventually(lambda: api.column("state", "instances/") == ["failed"])

    relay.intercept = lambda call: False
    sync_instance(config, connect)
    relay.intercept = lambda call: not call.is_watch and call.resource == "applications"
    hub.apply(application("second"))

    shows(api, "first", "second")


def test_a_watch_from_a_future_version_goes_back_to_the_last_list(watch, hub, relay, api, monkeypatch):
    """As after a restore of etcd. The real API server takes such a watch, and sends nothing."""
    monkeypatch.setattr(transport, "WATCH_SECONDS", 1)
    bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "987654321"}}}
    relay.intercept = lambda call: call in relay.seen("applications", watch=True)[:1] and call.reply(200, bookmark)
    config = watch()
    eventually(lambda: len(relay.seen("applications", watch=True)) > 1)
    hub.apply(application("second"))
    sync_instance(config, connect)
    relay.intercept = lambda call: not call.is_watch and call.resource == "applications"

    hub.apply(application("third"))

    shows(api, "first", "second", "third")
