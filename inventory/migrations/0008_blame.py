"""Works out again, from each stored log's events, which deploy a change of health is blamed on."""

import uuid
from typing import Any

from django.db import migrations

from inventory.argocd.deploys import AppEvents

_BATCH = 500


def renew_keys(apps: Any, schema_editor: Any) -> None:
    logs = apps.get_model("inventory", "DeployLog").objects
    everything = list(logs.values_list("pk", flat=True))
    for start in range(0, len(everything), _BATCH):
        batch = logs.filter(pk__in=everything[start : start + _BATCH]).values_list("pk", "events")
        changes = [(AppEvents.read(events).packed_keys(), pk) for pk, events in batch]
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany('UPDATE inventory_deploylog SET "keys" = %s WHERE id = %s', changes)
    instances = apps.get_model("inventory", "Instance").objects
    for pk in list(instances.values_list("pk", flat=True)):
        instances.filter(pk=pk).update(token=uuid.uuid4())  # so that every process reads the instance anew


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0007_one_format"),
    ]

    operations = [
        migrations.RunPython(renew_keys, migrations.RunPython.noop),
    ]
