"""Removes what was kept for the first format: the mark of an unknown operation, and defaults for its writers.

Only a sync or an import can bring those operations, so their instance is `partial` until then.
"""

from typing import Any

import orjson
from django.db import migrations, models

import inventory.models

_BATCH = 500
_MARK = "operation_unknown"  # set by 0004
_ERROR = "the deploys and operations of its Applications are not stored yet; sync or import them again"


def _unmarked(status: str) -> str:
    return orjson.dumps({key: value for key, value in orjson.loads(status).items() if key != _MARK}).decode()


def mark_instances(apps: Any, schema_editor: Any) -> None:
    stored = apps.get_model("inventory", "Application").objects
    marked = dict(stored.filter(status__contains=f'"{_MARK}":').values_list("pk", "instance_id"))
    keys = list(marked)
    for start in range(0, len(keys), _BATCH):
        batch = stored.filter(pk__in=keys[start : start + _BATCH]).values_list("pk", "status")
        changes = [(_unmarked(status), pk) for pk, status in batch]
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE inventory_application SET status = %s WHERE id = %s", changes)
    for instance in apps.get_model("inventory", "Instance").objects.filter(pk__in=set(marked.values())):
        instance.state = "failed" if instance.state == "failed" else "partial"
        instance.error = f"{instance.error}\n{_ERROR}".lstrip()
        instance.attempted_at = None  # so that a sync is due
        instance.save(update_fields=["state", "error", "attempted_at"])


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0006_conceal_secrets"),
    ]

    operations = [
        migrations.AlterField("application", "first_seen", inventory.models.JsonText(default="")),
        migrations.AlterField("instance", "argocd_version", models.TextField(default="")),
        migrations.AlterField("instance", "deleted_apps", models.BigIntegerField(default=0)),
        migrations.AlterField("instance", "recent_writes", models.TextField(default="")),
        migrations.AlterField("instance", "removed_resources", inventory.models.JsonText(default="{}")),
        migrations.AlterField("timelineevent", "revision", models.BigIntegerField(default=0)),
        migrations.RunPython(mark_instances, migrations.RunPython.noop),
    ]
