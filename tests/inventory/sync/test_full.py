"""A full sync needs nothing but the `Source` protocol."""

import threading
from contextlib import closing, suppress
from dataclasses import dataclass

from django.db import connection, transaction
from filelock import FileLock, Timeout

from inventory.kube.objects import ApiResource, ObjectName, guess_plural
from inventory.models import Instance
from inventory.sources.config import InstanceConfig
from inventory.sources.source import Page, Unreachable
from inventory.sync import store
from inventory.sync.full import is_due, request_sync, sync_instance
from inventory.sync.kinds import APPLICATIONS
from inventory.sync.lock import writing_to
from inventory.sync.records import to_record
from tests.support.manifests import application, cluster_secret
from tests.support.processes import eventually


@dataclass
class InMemory:
    objects: list
    breaks_off: bool = False
    address: str = "memory"

    def _of(self, api_version):
        return [each for each in self.objects if each["apiVersion"] == api_version]

    def discover(self, api_version):
        return {guess_plural(each["kind"]): ApiResource(each["kind"], True) for each in self._of(api_version)}

    def lacks_namespace(self, name):
        return False

    def pages(self, objects):
        yield Page(
            [each for each in self._of(objects.api_version) if guess_plural(each["kind"]) == objects.plural], "1"
        )
        if self.breaks_off and objects.plural == "applications":
            raise Unreachable("the list broke off")

    def watch(self, objects, version):
        return iter(())

    def close(self):
        pass


def sync(source):
    return sync_instance(InstanceConfig("hub"), lambda instance: source)


def test_any_source_fills_the_inventory(api):
    assert sync(InMemory([cluster_secret("east"), application("cart"), application("search")])).state == "ok"

    assert api.column("name", "applications/") == ["cart", "search"]
    assert "east" in api.column("name", "clusters/")


def test_only_a_whole_list_removes_objects(api):
    sync(InMemory([application("cart"), application("search")]))

    assert sync(InMemory([application("cart")], breaks_off=True)).state == "failed"
    assert api.column("name", "applications/") == ["cart", "search"]

    sync(InMemory([application("cart")]))
    assert api.column("name", "applications/") == ["cart"]


def test_a_request_during_a_sync_brings_another(db):
    def connect(config):
        request_sync(config.name)
        return InMemory([])

    sync_instance(InstanceConfig("hub"), connect)
    assert is_due(InstanceConfig("hub"), Instance.objects.get())

    sync(InMemory([]))
    assert not is_due(InstanceConfig("hub"), Instance.objects.get())


def test_a_watcher_that_is_late_cannot_bring_back_what_a_list_did_not_have(api):
    sync(InMemory([application("cart")]))
    row = Instance.objects.get()
    late = store.Store(
        row.pk, APPLICATIONS, watching=next(each["path"] for each in row.listings if each["kind"] == "Application")
    )
    apps = [application("short-lived"), application("new")]
    for version, app in enumerate(apps, 1):
        app["metadata"]["resourceVersion"] = str(version)

    late.put([to_record(APPLICATIONS, app) for app in apps], store.watched)
    late.remove([ObjectName("argocd", "cart")], 1, store.watched)

    assert api.column("name", "applications/") == ["cart", "new"]


def test_who_waits_for_sqlites_lock_keeps_other_writers_from_passing(transactional_db, settings):
    pk = Instance.objects.create(name="hub").pk

    def write():
        with closing(connection), writing_to(pk):
            pass

    def is_turn_taken():
        with suppress(Timeout), FileLock(settings.ARGOVIEW_HOME / "locks" / "next-writer", blocking=False):
            return False
        return True

    waiting = threading.Thread(target=write)
    with transaction.atomic():
        waiting.start()
        eventually(is_turn_taken)
    waiting.join()
    assert not is_turn_taken()
