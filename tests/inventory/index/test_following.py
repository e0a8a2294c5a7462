"""The index shows what is stored: after a restore, after a write by an earlier release, and from its cache file."""

import stat

import pytest
from django.db import transaction
from django.db.models import F

from inventory.index import follower
from inventory.index.applications import APPLICATIONS
from inventory.index.table import Table
from inventory.models import Application, Instance
from tests.support.manifests import application, cluster_secret


def test_after_a_restore_every_list_shows_what_is_stored_however_many_writes_follow(load, api):
    def shown():
        events = [event["name"] for row in api.results("timeline/") for event in row["events"]]
        return api.column("kind", "resources/"), api.column("kind", "history/"), api.column("name", "clusters/"), events

    load(application("web", ["Service"]), cluster_secret("east"))
    with transaction.atomic():
        load(application("web", ["Ingress"]), cluster_secret("lost"))
        assert shown() == (["Ingress"], ["Ingress", "Service"], ["east", "in-cluster", "lost"], ["lost"])
        transaction.set_rollback(True)

    for number in range(3):
        load(application(f"new-{number}"), cluster_secret("west"))

    assert shown() == (["Service"], [], ["east", "in-cluster", "west"], ["west", "new-0", "new-1", "new-2"])


def test_a_deletion_by_an_earlier_release_is_noticed(load, api):
    load(application("web"), application("db"))
    assert api.column("name", "applications/") == ["db", "web"]

    Application.objects.filter(name="db").delete()
    Instance.objects.update(revision=F("revision") + 1)
    load(application("new"))

    assert api.column("name", "applications/") == ["new", "web"]


@pytest.fixture
def cache(load, api, settings, tmp_path, monkeypatch):
    """The file that a process saved, before it ended."""
    settings.ARGOVIEW_HOME = tmp_path
    monkeypatch.setattr(follower, "WORTH_SAVING", 3)
    load(*(application(name, ["Service"]) for name in ("a", "b", "c")))
    api.results("resources/")
    APPLICATIONS.release()
    return next((tmp_path / "index").iterdir())


@pytest.fixture
def read(monkeypatch):
    """The names of the Applications that are read from the database."""
    names, add = [], Table.add
    monkeypatch.setattr(Table, "add", lambda self, batch: [names.extend(e.name for e, _ in batch), add(self, batch)])
    return names


def test_a_new_process_reads_only_what_changed_since_the_cache_file(cache, load, api, read):
    load(application("a", ["Service"]), application("b", ["Ingress"]), prune=True)

    assert [(row["app"], row["kind"]) for row in api.results("resources/")] == [("a", "Service"), ("b", "Ingress")]
    assert read == ["b"]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (cache, cache.parent)} == {0}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data.replace(b"Service", b"Ingress"),
        lambda data: data + b"x",
    ],
)
def test_a_damaged_cache_file_is_made_anew(cache, api, read, damage):
    cache.write_bytes(damage(cache.read_bytes()))

    assert api.column("kind", "resources/") == ["Service"] * 3
    APPLICATIONS.release()
    assert api.column("kind", "resources/") == ["Service"] * 3
    assert sorted(read) == ["a", "b", "c"]


def test_the_cache_file_of_another_database_is_not_used(cache, load, api):
    Instance.objects.all().delete()
    load(application("other", ["Job"]))

    assert api.column("app", "resources/") == ["other"]


def test_a_folder_that_cannot_be_written_only_costs_time(cache, api):
    cache.unlink()
    cache.parent.rmdir()
    cache.parent.write_text("in the way")

    assert api.column("app", "resources/") == ["a", "b", "c"]


def test_forgetting_an_instance_removes_the_cache_file(cache, cli):
    assert cli("forget", "default").code == 0
    assert not cache.exists()
