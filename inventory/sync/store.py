"""The only code that writes objects. Full syncs, watches and imports all come through here."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import orjson
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from inventory.history.journal import Journal
from inventory.index.instances import load_instance
from inventory.kube.objects import APPLICATION, GroupKind, ObjectName
from inventory.kube.trim import to_json
from inventory.models import Application, Instance, StoredObject, Tombstone
from inventory.sync.kinds import Kind
from inventory.sync.records import Record

BATCH = 250
_TOMBSTONES_LAST = timedelta(hours=1)
T = TypeVar("T")


class Mark(NamedTuple):
    """What the database knows of an object's last write or deletion."""

    version: int
    revision: int
    pk: int | None = None  # none: it was deleted
    uid: str = ""
    digest: str = ""


# Says whether what is stored must be believed over a record.
Precedence = Callable[[Mark, Record], bool]


def watched(stored: Mark, record: Record) -> bool:
    return stored.version >= record.version


def imported(stored: Mark, record: Record) -> bool:
    """Files may come from any cluster, so versions compare only where it is the same object."""
    return stored.pk is not None and stored.uid == record.uid and stored.version > record.version > 0


def listed_after(revision: int) -> Precedence:
    """A list is newer than all that was stored before it began, even if etcd was restored and versions fell."""
    return lambda stored, record: stored.revision > revision and watched(stored, record)


@dataclass
class Tally:
    written: int = 0
    unchanged: int = 0
    outdated: int = 0
    removed: int = 0


def batched(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


class Store:
    """One kind of one instance. Each batch is a transaction, and a batch that changes nothing writes nothing."""

    def __init__(self, instance_id: int, kind: Kind, tally: Tally | None = None) -> None:
        self.tally = tally or Tally()
        self._instance_id = instance_id
        self._kind = kind
        self._is_app = kind.group_kind == APPLICATION
        self._model: Any = Application if self._is_app else StoredObject
        self._tombstone_key = {"instance_id": instance_id, "kind": str(kind.group_kind)}
        self._key = {"instance_id": instance_id} if self._is_app else self._tombstone_key

    def _rows(self) -> QuerySet[Any]:
        rows: QuerySet[Any] = self._model.objects.filter(**self._key)
        return rows

    def _marks(self, names: Collection[ObjectName] | None = None) -> dict[ObjectName, Mark]:
        among = {} if names is None else {"name__in": {each.name for each in names}}
        deleted = Tombstone.objects.filter(**self._tombstone_key, **among).order_by("revision")
        columns = ("namespace", "name", "version", "revision")
        rows = [
            *deleted.values_list(*columns),
            *self._rows().filter(**among).values_list(*columns, "pk", "uid", "digest"),
        ]
        return {ObjectName(*row[:2]): Mark(*row[2:]) for row in rows}

    def _whole_rows(self, marks: Iterable[Mark | None]) -> dict[ObjectName, Any]:
        rows = self._model.objects.filter(pk__in=[mark.pk for mark in marks if mark and mark.pk])
        return {ObjectName(row.namespace, row.name): row for row in rows}

    @contextmanager
    def _writing(self) -> Iterator[Journal]:
        """Writers of one instance take turns, so its revisions rise in the order of their commits."""
        contents = load_instance(self._instance_id).contents
        with transaction.atomic():
            instance = Instance.objects.select_for_update().get(pk=self._instance_id)
            journal = Journal(instance, contents, self._kind.group_kind, self._kind.happening)
            yield journal
            if journal.has_changes:
                journal.save()
                counters = ["revision"] if self._is_app else ["revision", "objects_revision"]
                Instance.objects.filter(pk=instance.pk).update(**dict.fromkeys(counters, journal.revision))

    def _news(self, records: Sequence[Record], wins: Precedence) -> tuple[list[Record], dict[ObjectName, Mark]]:
        marks = self._marks([record.name for record in records])
        news = []
        for record in records:
            mark = marks.get(record.name)
            if mark and mark.digest == record.digest and (record.version >= mark.version or wins(mark, record)):
                self.tally.unchanged += 1
            elif mark and wins(mark, record):
                self.tally.outdated += 1
            else:
                news.append(record)
        return news, marks

    def put(self, records: Sequence[Record], stored_wins: Precedence, keep_status: bool = False) -> None:
        """Add or replace objects. With `keep_status`, one that has no status keeps the stored one."""
        if keep_status:
            records = self._with_stored_status(records)
        # Looking before locking keeps a sync in which nothing changed out of every other writer's way.
        news, _ = self._news(records, stored_wins)
        if not news:
            return
        with self._writing() as journal:
            news, marks = self._news(news, stored_wins)
            old_rows = self._whole_rows(marks.get(record.name) for record in news)
            rows = []
            for record in news:
                namespace, name = record.name
                row = self._model(**self._key, **record.columns, namespace=namespace, name=name, uid=record.uid)
                row.version, row.digest, row.revision = record.version, record.digest, journal.revision
                journal.note(old_rows.get(record.name), row)
                rows.append(row)
            identity = ["instance", *([] if self._is_app else ["kind"]), "name", "namespace"]
            others = [each.name for each in self._model._meta.fields if each.name not in ("id", *identity)]
            self._model.objects.bulk_create(rows, update_conflicts=True, unique_fields=identity, update_fields=others)
        self.tally.written += len(rows)

    def _with_stored_status(self, records: Sequence[Record]) -> Sequence[Record]:
        names = {record.name for record in records if not record.has_status}
        if not names:
            return records
        stored = self._whole_rows(mark for name, mark in self._marks(names).items() if name in names)

        def completed(record: Record, row: Any) -> Record:
            if self._is_app:
                return record._replace(columns={**record.columns, "status": row.status, "resources": row.resources})
            status = {key: value for key, value in orjson.loads(row.body).items() if key == "status"}
            return record._replace(columns={"body": to_json({**orjson.loads(record.columns["body"]), **status})})

        return [completed(record, stored[record.name]) if record.name in stored else record for record in records]

    def remove(self, names: Sequence[ObjectName], version: int, stored_wins: Precedence) -> None:
        """Delete objects that were gone at this version."""
        for batch in batched(names):
            with self._writing() as journal:
                marks = self._marks(batch)
                gone = [
                    name
                    for name in batch
                    if name not in marks or not stored_wins(marks[name], Record(name, "", version, {}, False))
                ]
                rows = self._whole_rows(marks.get(name) for name in gone)
                for row in rows.values():
                    journal.note(row, None)
                self._model.objects.filter(pk__in=[row.pk for row in rows.values()]).delete()
                if version and gone:
                    journal.has_changes = True
                    self._bury(gone, version, journal.revision)
            self.tally.removed += len(rows)

    def _bury(self, names: Sequence[ObjectName], version: int, revision: int) -> None:
        now = timezone.now()
        Tombstone.objects.filter(**self._tombstone_key, at__lt=now - _TOMBSTONES_LAST).delete()
        Tombstone.objects.bulk_create(
            Tombstone(**self._tombstone_key, **name._asdict(), version=version, revision=revision, at=now)
            for name in names
        )

    def prune(
        self,
        seen: Collection[ObjectName],
        version: int,
        stored_wins: Precedence,
        covers: Callable[[str], bool] = lambda namespace: True,
    ) -> None:
        """Delete what a complete list of the covered namespaces did not have."""
        stored = (name for name, mark in self._marks().items() if mark.pk is not None)
        self.remove([name for name in stored if name not in seen and covers(name.namespace)], version, stored_wins)


def drop_kinds_except(instance_id: int, kept: Iterable[GroupKind]) -> None:
    """Forget the objects of kinds that nothing refers to any more."""
    unwanted = StoredObject.objects.filter(instance_id=instance_id).exclude(kind__in=[str(kind) for kind in kept])
    if unwanted.exists():
        with transaction.atomic():
            revision = Instance.objects.select_for_update().get(pk=instance_id).revision + 1
            unwanted.delete()
            Instance.objects.filter(pk=instance_id).update(revision=revision, objects_revision=revision)
