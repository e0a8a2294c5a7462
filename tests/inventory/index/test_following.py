"""The index shows what is stored: after a restore, and from its cache file."""

import copy
import gc
import stat
import weakref
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from inventory.argocd.syncs import time_text
from inventory.history import retention
from inventory.index import cache_file, follower, memory
from inventory.index.applications import APPLICATIONS, HISTORY
from inventory.index.table import Table
from inventory.models import Instance
from tests.support.manifests import application, cluster_secret, resource

STARTED = timezone.now() - timedelta(hours=1)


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


def deployed(*revisions):
    times = [time_text(STARTED + timedelta(minutes=number)) for number in range(len(revisions))]
    history = [
        {"id": number, "revision": revision, "deployStartedAt": at, "deployedAt": at}
        for number, (revision, at) in enumerate(zip(revisions, times, strict=True))
    ]
    return application("web", ["Service"], status={"history": history})


def test_after_a_restore_only_the_stored_deploys_are_shown(load, api):
    load(deployed("a"))
    with transaction.atomic():
        load(deployed("a", "lost"))
        assert set(api.column("revision", "deploys/")) == {"a", "lost"}
        transaction.set_rollback(True)

    assert api.column("revision", "deploys/") == ["a"]
    load(deployed("a", "b"))
    assert set(api.column("revision", "deploys/")) == {"a", "b"}


def test_a_write_that_came_during_a_read_is_forgotten_after_a_restore(load, api, monkeypatch):
    load(application("web", ["Service"]))
    before_the_write = follower.load_instances()
    with transaction.atomic(), monkeypatch.context() as patch:
        load(application("web", ["Ingress"]))
        patch.setattr(follower, "load_instances", lambda: before_the_write)
        assert api.column("kind", "resources/") == ["Ingress"]
        transaction.set_rollback(True)

    assert api.column("kind", "resources/") == ["Service"]


@pytest.fixture
def cache(load, api, settings, tmp_path, monkeypatch):
    """The file that a process saved, before it ended."""
    settings.ARGOVIEW_HOME = tmp_path
    monkeypatch.setattr(follower, "WORTH_SAVING", 3)
    monkeypatch.setattr(cache_file, "SMALLEST_MAPPED_BYTES", 1)
    monkeypatch.setattr(memory, "SMALLEST_SET_ASIDE_BYTES", 1)
    monkeypatch.setattr(follower, "release_unused_memory", lambda: None)  # slow on the heap of a whole test run
    load(*(application(name, ["Service"]) for name in ("a", "b", "c")))
    api.results("resources/")
    APPLICATIONS.release()
    return next((tmp_path / "cache" / "index").iterdir())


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


def test_a_cache_file_that_is_overwritten_while_it_is_mapped_changes_no_answer(cache, api):
    assert api.column("kind", "resources/") == ["Service"] * 3

    with cache.open("r+b") as file:
        file.write(bytes(cache.stat().st_size + 1))

    assert api.column("app", "resources/") == ["a", "b", "c"]


def test_a_process_takes_the_file_that_another_compacted(cache, load, api, read, monkeypatch):
    monkeypatch.setattr(follower, "MOST_UNUSED_ROWS", 0)
    other = copy.copy(APPLICATIONS)
    other.current()
    load(*(application(name, ["Ingress"]) for name in "abc"))
    api.results("resources/")

    _, frame = other.current()

    assert frame["kind"].words == ["Ingress"]
    assert sorted(read) == ["a", "b", "c"]


def test_answers_go_on_while_another_process_saves(cache, load, api, monkeypatch):
    monkeypatch.setattr(follower, "MOST_UNUSED_ROWS", 0)
    api.results("resources/")
    load(*(application(name, ["Ingress"]) for name in "abc"))

    with cache_file.writing(wait=False):
        before = cache_file.version("applications")
        assert api.column("kind", "resources/") == ["Ingress"] * 3
        assert cache_file.version("applications") == before
        assert cache_file.is_being_written()
    assert not cache_file.is_being_written()


@pytest.mark.parametrize("worth_saving", [3, 1000], ids=["mapped", "in memory"])
def test_the_index_stays_as_large_as_the_fleet_while_names_and_labels_come_and_go(
    cache, load, api, monkeypatch, worth_saving
):
    monkeypatch.setattr(follower, "WORTH_SAVING", worth_saving)
    monkeypatch.setattr(follower, "MOST_UNUSED_ROWS", 100)
    monkeypatch.setattr(retention, "MAX_CHANGES", 6)
    sizes, vocabularies = [], []
    for number in range(16):
        name, labels = f"name-{number}", {f"key-{number}": str(number)}
        load(*(application(app, [resource("Job", name)], labels=labels, images=[f"web:{number}"]) for app in "abc"))
        assert api.column("name", "resources/", ordering="name", label=f"key-{number}") == [name] * 3
        assert api.json("history/", q="name")["count"] > 0
        for path in ("findings/", "resources/facets/", "versions/?of=image", "resources/?name__regex=^name"):
            api.json(path)
        for _, frame in (APPLICATIONS.current(), HISTORY.current()):
            sizes.append(len(frame.alive))
            sizes += [len(frame[each].vocabulary) for each in ("name", "label", "image", "image_tag", "at")]
            vocabularies.append(weakref.ref(frame["name"].vocabulary))

    assert max(sizes) <= 12
    gc.collect()
    assert len({id(each()) for each in vocabularies if each() is not None}) <= 4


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
