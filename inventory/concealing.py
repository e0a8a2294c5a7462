"""Conceals what is already stored: after an upgrade, and when an instance gets a further name for secrets."""

import uuid
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import orjson
from django.apps import apps as installed_apps
from django.db import connection, transaction

from inventory.kube.objects import APPLICATION_SET, ObjectName
from inventory.models import Instance
from inventory.secrets.concealer import Concealer
from inventory.secrets.flows import InstanceConcealer
from inventory.secrets.names import SecretNames

_BATCH = 250
_HISTORY = {
    "DeployLog": ("events", "outline", "status", "cluster"),
    "ResourceChange": ("outline", "status", "cluster"),
    "TimelineEvent": ("body",),
}


def concealer_of(instance: Any) -> Concealer:
    return Concealer(instance.stand_in_key, SecretNames(tuple(instance.secret_names)))


def use_names(instance: Instance, names: Iterable[str]) -> None:
    """Gives an instance the operator's names for secrets, and applies new ones to what it has stored."""
    if instance.secret_names != (wanted := list(names)):
        instance.secret_names = wanted
        conceal_again(instance.pk, secret_names=wanted)


def conceal_again(instance_id: int, **settings: Any) -> None:
    with transaction.atomic():
        Instance.objects.filter(pk=instance_id).update(**settings)
        tables = conceal_stored(installed_apps, instance_id)
    if tables and not connection.in_atomic_block:
        erase_old_rows(tables)


def conceal_stored(apps: Any, instance_id: int) -> set[str]:
    """Gives the tables that it changed. Call it in a transaction. `apps` has the models, perhaps a migration's."""
    instances = apps.get_model("inventory", "Instance").objects.filter(pk=instance_id)
    instance, changed = instances.select_for_update().get(), set()

    def rows(model: str, *columns: str) -> Iterator[Any]:
        stored = apps.get_model("inventory", model).objects.filter(instance_id=instance_id)
        keys = list(stored.values_list("pk", flat=True))
        for start in range(0, len(keys), _BATCH):
            yield from stored.filter(pk__in=keys[start : start + _BATCH]).only(*columns)

    def write(row: Any, columns: dict[str, str], **also: str) -> None:
        if any(getattr(row, name) != text for name, text in columns.items()):
            type(row).objects.filter(pk=row.pk).update(**columns, **also)
            changed.add(row._meta.db_table)

    objects = {row: orjson.loads(row.body) for row in rows("StoredObject", "kind", "namespace", "name", "body")}
    appsets = {
        ObjectName(row.namespace, row.name): obj for row, obj in objects.items() if row.kind == str(APPLICATION_SET)
    }
    concealers = InstanceConcealer(concealer_of(instance), appsets)
    # A digest was made from the secret, so it goes too.
    for row, obj in objects.items():
        write(row, concealers.for_object(obj).columns({"body": row.body}), digest="")
    secrets: dict[tuple[str, str], set[str]] = {}
    for row in rows("Application", "namespace", "name", "outline", "status", "manifest", "last_compared"):
        manifest = orjson.loads(row.manifest)
        concealer = concealers.for_object(manifest)
        known = concealer.secrets_in(manifest) if concealer.may_hold_secret(row.manifest) else set()
        columns = concealer.columns({name: getattr(row, name) for name in ("outline", "status", "manifest")})
        if row.last_compared:
            outline, status, resources = orjson.loads(row.last_compared)
            earlier = concealer.columns({"outline": outline, "status": status}, known)
            columns["last_compared"] = orjson.dumps([*earlier.values(), resources]).decode()
        write(row, columns, digest="")
        secrets[row.namespace, row.name] = known
    for model, names in _HISTORY.items():
        is_of_app = "status" in names
        for row in rows(model, *names, *(("namespace", "name") if is_of_app else ())):
            known = secrets.get((row.namespace, row.name), set()) if is_of_app else set()
            write(row, concealers.common.columns({name: getattr(row, name) for name in names}, known))
    if changed:
        instances.update(token=uuid.uuid4())  # so that every process reads the instance anew
    return changed


def erase_old_rows(tables: Collection[str]) -> None:
    """Rewrites the database's files, where a changed row would otherwise stay. Call it outside a transaction."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        else:
            # ANALYZE replaces the samples of rows that the planner keeps.
            cursor.execute(f"VACUUM (FULL, ANALYZE) {', '.join(map(connection.ops.quote_name, sorted(tables)))}")
            cursor.execute("VACUUM FULL pg_statistic")
