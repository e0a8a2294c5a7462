"""When watches may stand in for full syncs. The test moves the clock, and no full sync runs unless it says so."""

import json
from contextlib import closing
from datetime import timedelta
from select import select

import pytest
from django.utils import timezone

from inventory.models import Application, Instance, WatchProgress
from inventory.sources import apiserver as transport
from inventory.sources.config import InstanceConfig
from inventory.sources.connect import connect
from inventory.sources.source import ObjectList, Refused
from inventory.sync import watches
from inventory.sync.full import is_due, known_instances, sync_instance
from tests.support.manifests import application, config_map
from tests.support.processes import eventually
from tests.support.questions import series

pytestmark = pytest.mark.django_db(transaction=True)


class Watched:
    def __init__(self, config):
        self.config, self.ahead, self.watches = config, timedelta(), watches.Watches(connect)

    def until(self, check):
        eventually(lambda: self.watches.update(known_instances([self.config])) or bool(check()))

    def is_due(self):
        return is_due(*known_instances([self.config])[0])

    def is_current_after(self, **time):
        self.ahead += timedelta(**time)
        now = timezone.now()
        self.until(WatchProgress.objects.filter(current_at__gte=now).exists)


@pytest.fixture
def watched(hub, relay, monkeypatch):
    monkeypatch.setattr(transport, "WATCH_SECONDS", 1)
    monkeypatch.setattr(transport, "FIRST_WATCH_SECONDS", 1)
    monkeypatch.setattr(watches, "REPORT_SECONDS", 0)
    hub.apply(config_map("argocd-cm", {}), application("first"))
    started, now = Watched(InstanceConfig(**hub.instance(kubeconfig=relay.kubeconfig))), timezone.now
    monkeypatch.setattr(timezone, "now", lambda: now() + started.ahead)
    sync_instance(started.config, connect)
    yield started
    started.watches.close()


def test_healthy_watches_keep_an_instance_fresh_until_the_rare_sync_is_due(watched, api):
    watched.is_current_after(minutes=5)

    (row,) = api.results("instances/")
    assert (row["state"], watched.is_due()) == ("ok", False)
    assert row["current_at"] > row["synced_at"]
    ages = [series(api, f"argoview_{of}_age_seconds", "argocd_instance")["hub"] for of in ("data", "sync")]
    assert ages[0] < 300 < ages[1]

    # From here on, nobody reports.
    watched.ahead += timedelta(minutes=2)
    assert (api.column("state", "instances/"), watched.is_due()) == (["stale"], True)

    Instance.objects.update(interval=800)
    assert api.column("state", "instances/") == ["ok"]
    watched.ahead += timedelta(minutes=9)
    assert api.column("state", "instances/") == ["stale"]


def test_one_watch_that_a_proxy_ends_early_leaves_the_interval_in_force(watched, relay, api):
    relay.intercept = lambda call: call.is_watch and call.resource == "secrets" and call.reply(200)
    watched.ahead = timedelta(minutes=5)

    watched.until(lambda: len(relay.seen("applications")) == 2)  # the check
    watched.until(lambda: len(relay.seen("appprojects", watch=True)) > 1 and len(relay.seen("applications", True)) > 2)

    assert Instance.objects.get().syncs_asked == 0
    assert (api.column("state", "instances/"), watched.is_due()) == (["stale"], True)


@pytest.mark.parametrize("change", ["a new kind", "a restored etcd", "another server"])
def test_what_no_watch_shows_brings_a_full_sync(watched, hub, relay, change):
    def intercept(call):
        if change == "a new kind":
            return call.resource == "v1alpha1" and call.reply(200, {"resources": [{"name": "news", "kind": "New"}]})
        return call.query.get("limit") == "1" and call.reply(200, {"items": [], "metadata": {"resourceVersion": "1"}})

    watched.is_current_after(seconds=43)
    confirmed = timezone.now()
    if change == "another server":
        relay.kubeconfig.write_text(hub.server.kubeconfig().read_text())
    else:
        relay.intercept = intercept
    watched.ahead += timedelta(seconds=43)

    watched.until(lambda: Instance.objects.get().syncs_asked)

    assert watched.is_due()
    assert not WatchProgress.objects.filter(current_at__gt=confirmed).exists()


def test_an_instance_with_a_refused_list_is_synced_at_each_interval(watched, relay):
    assert Instance.objects.get().is_watchable
    relay.intercept = lambda call: call.resource == "clusterroles" and call.refuse(403)

    assert sync_instance(watched.config, connect).state == "ok"
    assert not Instance.objects.get().is_watchable


def furthest_reported():
    versions = json.loads(WatchProgress.objects.get().versions)
    return next(int(version) for path, version in versions.items() if path.endswith("/applications"))


def test_the_next_watcher_goes_on_where_the_last_one_was(watched, hub, relay):
    hub.apply(application("second"))
    second = Application.objects.filter(name="second")
    watched.until(
        lambda: second.exists() and WatchProgress.objects.exists() and furthest_reported() >= second.get().version
    )
    watched.watches.close()
    watched.watches, earlier = watches.Watches(connect), len(relay.seen("applications", watch=True))

    watched.until(lambda: relay.seen("applications", watch=True)[earlier:])

    assert int(relay.seen("applications", watch=True)[-1].query["resourceVersion"]) >= second.get().version


def test_what_a_restore_of_the_database_lost_is_watched_again(watched, hub):
    hub.apply(application("second"))
    second = Application.objects.filter(name="second")
    watched.until(lambda: second.exists() and WatchProgress.objects.exists())

    WatchProgress.objects.all().delete()
    second.delete()

    watched.until(second.exists)


def batches_of(watch):
    for batch in watch:
        if isinstance(batch, list):
            yield batch
        else:
            select([batch.socket], [], [], batch.seconds)


def test_a_watch_renews_itself_from_its_last_event_until_it_is_refused(hub, monkeypatch):
    monkeypatch.setattr(transport, "WATCH_SECONDS", 1)
    hub.grant({"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["list", "watch"]})
    config = InstanceConfig(**hub.instance(kubeconfig=hub.server.kubeconfig("reader")))
    apps, names, batch = ObjectList("argoproj.io/v1alpha1", "applications", hub.namespace), [], None
    with closing(connect(config)) as source:
        batches = batches_of(source.watch(apps, eventually(lambda: source.survey((), apps).version, errors=Refused)))
        for name in ("before", "after"):
            hub.apply(application(name))
            while name not in names or batch != [{"type": "BOOKMARK"}]:
                batch = next(batches)
                names += [each["object"]["metadata"]["name"] for each in batch if each["type"] == "ADDED"]
        assert names == ["before", "after"]

        hub.grant()
        assert all(each["type"] == "BOOKMARK" for batch in batches for each in batch)
        with pytest.raises(Refused, match="403"):
            next(source.watch(apps, "1"))
