"""Replaces the secrets that earlier releases stored."""

from typing import Any

from django.db import migrations

from inventory.concealing import conceal_stored


def conceal(apps: Any, schema_editor: Any) -> None:
    for instance_id in apps.get_model("inventory", "Instance").objects.values_list("pk", flat=True):
        conceal_stored(apps, instance_id)


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0005_stand_in_key"),
    ]

    operations = [
        migrations.RunPython(conceal, migrations.RunPython.noop),
    ]
