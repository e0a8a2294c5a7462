"""Asks Argo CD which fields differ in the Applications that are OutOfSync, a few at a time, and stores their paths."""

from collections.abc import Iterable
from datetime import timedelta

import orjson
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from decisions.drift.fields import drift_of
from decisions.models import AppDrift, DriftReading
from inventory.argocd.application import has_new_source
from inventory.kube.objects import Object, ObjectName
from inventory.models import Application, Instance
from inventory.sources.config import ApiConfig, InstanceConfig
from inventory.sync.lock import instance_lock
from inventory.sync.store import batched

# So one instance is asked at most 300 times a minute, by however many processes.
APPS_AT_A_TIME, PAUSE = 100, timedelta(seconds=20)
PAUSE_FOR_ONE_APP = timedelta(minutes=2)  # one that flaps must not take the others' turns


def lock_of(instance: str) -> str:
    return f":drift:{instance}"  # no instance can have this name


def due_instances(known: Iterable[tuple[InstanceConfig, Instance]]) -> list[str]:
    """The one that has waited longest comes first."""
    rows = {row.pk: row for config, row in known if config.api and row.synced_at and row.state != "failed"}
    if not rows:
        return []
    readings = DriftReading.objects.filter(pk__in=rows) if len(rows) == 1 else DriftReading.objects.all()
    rested, due = timezone.now() - PAUSE, []
    for pk, at, has_backlog, revision in readings.order_by("at").values_list("pk", "at", "has_backlog", "revision"):
        if (row := rows.pop(pk, None)) and at <= rested and (has_backlog or revision != row.revision):
            due.append(row.name)
    return [*(never_read.name for never_read in rows.values()), *due]


def _note_changes(instance: Instance, since: int) -> None:
    """Marks each OutOfSync app that was written after that revision, and forgets all that no longer are."""
    apps = Application.objects.filter(instance=instance, status__contains='"sync":"OutOfSync"')
    for batch in batched(apps.filter(revision__gt=since).values_list("namespace", "name")):
        AppDrift.objects.bulk_create(
            [AppDrift(instance=instance, namespace=namespace, name=name) for namespace, name in batch],
            update_conflicts=True,
            unique_fields=["instance", "name", "namespace"],
            update_fields=["is_due"],
        )
    its_app = apps.filter(namespace=OuterRef("namespace"), name=OuterRef("name"))
    AppDrift.objects.filter(~Exists(its_app), instance=instance).delete()


def _read(api: ApiConfig, instance: Instance, due: list[AppDrift]) -> None:
    from inventory.sources.argocd_facts import read_comparisons  # only now, since its HTTP client is slow to import

    rows = Application.objects.filter(instance=instance, name__in=[each.name for each in due])
    statuses = {
        ObjectName(namespace, name): status
        for namespace, name, status in rows.values_list("namespace", "name", "status")
    }

    def paths(app: ObjectName, items: list[Object]) -> list[object]:
        found = drift_of(items, app in statuses and has_new_source(orjson.loads(statuses[app])))
        return [[*key, list(map(list, fields))] for key, fields in found.items()]

    now, found = timezone.now(), read_comparisons(api, [ObjectName(each.namespace, each.name) for each in due], paths)
    for row, answer in zip(due, found, strict=True):
        row.asked_at, row.is_due, row.problem = now, isinstance(answer, str), answer if isinstance(answer, str) else ""
        row.fields = row.fields if row.is_due else orjson.dumps(answer).decode()
    AppDrift.objects.bulk_update(due, ["asked_at", "is_due", "problem", "fields"])


def read_drift(config: InstanceConfig) -> None:
    """Takes one turn, if that is due."""
    with instance_lock(lock_of(config.name), wait=False) as taken:
        instance = Instance.objects.filter(name=config.name).first()
        if not (taken and config.api and instance and due_instances([(config, instance)])):
            return
        # Stamped first, so that a turn that fails counts against the limit too.
        reading, _ = DriftReading.objects.update_or_create(
            instance=instance, defaults={"at": timezone.now(), "has_backlog": True}
        )
        _note_changes(instance, reading.revision)
        waiting: QuerySet[AppDrift] = AppDrift.objects.filter(instance=instance, is_due=True)
        rested = waiting.filter(Q(asked_at=None) | Q(asked_at__lte=timezone.now() - PAUSE_FOR_ONE_APP))
        if due := list(rested.order_by(F("asked_at").asc(nulls_first=True))[:APPS_AT_A_TIME]):
            _read(config.api, instance, due)
        reading.revision, reading.has_backlog, reading.turns = instance.revision, waiting.exists(), reading.turns + 1
        reading.save()
