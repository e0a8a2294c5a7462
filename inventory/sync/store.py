"""The only code that writes objects. Full syncs, watches and imports all come through here.

It replaces their secrets first, so no source has to.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from django.db.models import QuerySet
from django.utils import timezone

from inventory.concealing import conceal_again
from inventory.history.journal import Journal
from inventory.index.instances import load_instance
from inventory.index.revisions import next_revision, note_write
from inventory.kube.objects import APPLICATION, APPLICATION_SET, GroupKind, ObjectName
from inventory.models import Application, StoredObject, Tombstone
from inventory.secrets.flows import InstanceConcealer, further_names
from inventory.sync.kinds import Kind
from inventory.sync.lock import writing_to
from inventory.sync.records import Record, stored_record, version_number

BATCH = 250
_TOMBSTONE_LIFETIME = timedelta(hours=1)
T = TypeVar("T")


class LastWrite(NamedTuple):
    """The last write or deletion of an object, as the database has it."""

    version: int
    revision: int
    pk: int | None = None  # None if it was deleted
    uid: str = ""
    digest: str = ""


# Says whether the stored state is newer than an incoming record, and so must be kept.
Precedence = Callable[[LastWrite, Record], bool]
# Makes what is written from an incoming record and the stored one; None for nothing.
Merge = Callable[[Record, Record | None], Record | None]


def watched(stored: LastWrite, record: Record) -> bool:
    """The precedence for a watch event: the higher resourceVersion wins."""
    return stored.version >= record.version


def streamed(stored: LastWrite, record: Record) -> bool:
    """The precedence for Argo CD's stream, whose copy has more than a listed one of the same version."""
    return stored.version > record.version or (stored.pk is None and stored.version == record.version)


def imported(stored: LastWrite, record: Record) -> bool:
    """The precedence for an import. Files may come from any cluster, so versions count only if the uid is equal."""
    return stored.pk is not None and stored.uid == record.uid and stored.version > record.version > 0


def listed_after(revision: int) -> Precedence:
    """Returns the precedence for a list that began at this revision.

    The list replaces everything stored before it began, even if etcd was restored and resourceVersions fell.
    """
    return lambda stored, record: stored.revision > revision and watched(stored, record)


@dataclass
class Tally:
    """Counts what a sync or import did with its objects."""

    written: int = 0
    unchanged: int = 0
    outdated: int = 0
    removed: int = 0


def batched(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


class Store:
    """Writes one kind of one instance. Each batch is a transaction, and a batch with no changes writes nothing.

    A watch gives the path of its listing as `watching`.
    """

    def __init__(
        self, instance_id: int, kind: Kind, tally: Tally | None = None, merge: Merge | None = None, watching: str = ""
    ) -> None:
        self._merge, self._watching = merge, watching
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

    def _last_writes(self, names: Collection[ObjectName]) -> dict[ObjectName, LastWrite]:
        if not names:
            return {}
        among = {"name__in": {each.name for each in names}}
        deleted = Tombstone.objects.filter(**self._tombstone_key, **among).order_by("revision")
        columns = ("namespace", "name", "version", "revision")
        rows = [
            *deleted.values_list(*columns),
            *self._rows().filter(**among).values_list(*columns, "pk", "uid", "digest"),
        ]
        return {ObjectName(*row[:2]): LastWrite(*row[2:]) for row in rows}

    def _whole_rows(self, writes: Iterable[LastWrite | None]) -> dict[ObjectName, Any]:
        keys = [write.pk for write in writes if write and write.pk]
        rows = self._model.objects.filter(pk__in=keys) if keys else ()
        return {ObjectName(row.namespace, row.name): row for row in rows}

    @contextmanager
    def _writing(self) -> Iterator[tuple[Journal, Callable[[int], bool]]]:
        """Opens a transaction. It also gives the test of whether a watch event's version came before the last list.

        A list does not write an object that was changed and changed back, so its row would not stop a late watcher.
        """
        contents = load_instance(self._instance_id).contents
        with writing_to(self._instance_id) as instance:
            journal = Journal(instance, contents, self._kind.group_kind, self._kind.happening)
            listed = next((each["version"] for each in instance.listings if each["path"] == self._watching), "")
            yield journal, lambda version: 0 < version <= version_number(listed)
            if journal.has_changes:
                journal.save()
                note_write(instance, journal.revision, removes_rows=journal.removes_rows, of_objects=not self._is_app)

    def _changed_records(
        self, records: Sequence[Record], wins: Precedence
    ) -> tuple[list[Record], dict[ObjectName, LastWrite]]:
        names = {record.name for record in records}
        writes = self._last_writes(names)
        if merge := self._merge:
            stored = self.records(names)
            records = [merged for record in records if (merged := merge(record, stored.get(record.name)))]
        changed = []
        for record in records:
            write = writes.get(record.name)
            if write and write.digest == record.digest and (record.version >= write.version or wins(write, record)):
                self.tally.unchanged += 1
            elif write and wins(write, record):
                self.tally.outdated += 1
            else:
                changed.append(record)
        return changed, writes

    def put(self, records: Sequence[Record], stored_wins: Precedence) -> None:
        """Add or replace objects."""
        records = list(map(self.concealed, records))
        # Check before taking the lock, so that a sync with no changes never blocks another writer.
        changed, _ = self._changed_records(records, stored_wins)
        if not changed:
            return
        with self._writing() as (journal, is_late):
            # From the records as they came, since what they were merged with may have changed meanwhile.
            names = {record.name for record in changed if not is_late(record.version)}
            changed, writes = self._changed_records([each for each in records if each.name in names], stored_wins)
            old_rows = self._whole_rows(writes.get(record.name) for record in changed)
            rows = []
            for record in changed:
                namespace, name = record.name
                row = self._model(**self._key, **record.columns, namespace=namespace, name=name, uid=record.uid)
                row.version, row.digest, row.revision = record.version, record.digest, journal.revision
                journal.note(old_rows.get(record.name), row, record.syncs)
                rows.append(row)
            identity = ["instance", *([] if self._is_app else ["kind"]), "name", "namespace"]
            others = [each.name for each in self._model._meta.fields if each.name not in ("id", *identity)]
            self._model.objects.bulk_create(rows, update_conflicts=True, unique_fields=identity, update_fields=others)
        self.tally.written += len(rows)
        if self._kind.group_kind == APPLICATION_SET and any(map(self._names_more_secrets, changed)):
            conceal_again(self._instance_id)

    @cached_property
    def _concealers(self) -> InstanceConcealer:
        return load_instance(self._instance_id).contents.concealers

    def concealed(self, record: Record) -> Record:
        concealers = self._concealers
        is_common = concealers.is_common_for(self._kind.group_kind)
        return record.concealed(concealers.common if is_common else concealers.for_object(record.obj))

    def _names_more_secrets(self, appset: Record) -> bool:
        """Whether an ApplicationSet shows that stored clusters or Applications have secrets under further names."""
        old, common = self._concealers.appsets.get(appset.name, {}), self._concealers.common
        return appset.concealer != common and not further_names(appset.obj, common) <= further_names(old, common)

    def names(self) -> set[ObjectName]:
        return {ObjectName(*each) for each in self._rows().values_list("namespace", "name")}

    def versions(self) -> tuple[dict[ObjectName, int], dict[ObjectName, int]]:
        """The versions of the stored objects, and those at which others were deleted."""
        stored, deleted = (
            {ObjectName(*row[:2]): row[2] for row in each.values_list("namespace", "name", "version")}
            for each in (self._rows(), Tombstone.objects.filter(**self._tombstone_key).order_by("revision"))
        )
        return stored, deleted

    def records(self, names: Collection[ObjectName]) -> dict[ObjectName, Record]:
        """Reads those of the named objects that are stored."""
        rows = self._whole_rows(write for name, write in self._last_writes(names).items() if name in names)
        return {name: stored_record(row) for name, row in rows.items()}

    def raise_versions(self, records: Sequence[Record]) -> None:
        """Notes the newer resourceVersion of objects that did not change, so that no copy in between replaces them.

        Only an import needs this: a sync orders its writes by revision, and writes nothing where nothing changed.
        """
        records = [record for record in records if record.version]
        writes = self._last_writes([record.name for record in records])
        rows = [
            self._model(pk=write.pk, version=record.version)
            for record in map(self.concealed, records)
            if (write := writes.get(record.name)) and write.version < record.version and write.digest == record.digest
        ]
        self._model.objects.bulk_update(rows, ["version"])

    def remove(self, names: Sequence[ObjectName], version: int, stored_wins: Precedence) -> None:
        """Delete objects that were gone at this version."""
        for batch in batched(names):
            with self._writing() as (journal, is_late):
                if is_late(version):
                    return
                writes = self._last_writes(batch)
                gone = [
                    name
                    for name in batch
                    if name not in writes or not stored_wins(writes[name], Record(name, "", version, {}, False))
                ]
                rows = self._whole_rows(writes.get(name) for name in gone)
                for row in rows.values():
                    journal.note(row, None)
                self._model.objects.filter(pk__in=[row.pk for row in rows.values()]).delete()
                if version and gone:
                    journal.has_changes = True
                    self._add_tombstones(gone, version, journal.revision)
            self.tally.removed += len(rows)

    def _add_tombstones(self, names: Sequence[ObjectName], version: int, revision: int) -> None:
        now = timezone.now()
        Tombstone.objects.filter(**self._tombstone_key, at__lt=now - _TOMBSTONE_LIFETIME).delete()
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
        gone = sorted(name for name in self.names() if name not in seen and covers(name.namespace))
        self.remove(gone, version, stored_wins)


def drop_kinds_except(instance_id: int, kept: Iterable[GroupKind]) -> None:
    """Forget the objects of kinds that nothing refers to any more."""
    unwanted = StoredObject.objects.filter(instance_id=instance_id).exclude(kind__in=[str(kind) for kind in kept])
    if unwanted.exists():
        with writing_to(instance_id) as instance:
            unwanted.delete()
            note_write(instance, next_revision(instance), removes_rows=True, of_objects=True)
