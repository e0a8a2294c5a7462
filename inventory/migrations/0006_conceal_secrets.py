"""Replaces the secrets that earlier releases stored."""

import re
from typing import Any

import orjson
from django.db import migrations

from inventory.concealing import conceal_stored

# A long word that has both letters and digits, or a capital letter inside it.
_LIKE_A_PASSWORD = re.compile(r"(?<![^\s\"'`=:])(?=\S*[A-Za-z])(?=\S*(?:[0-9]|[a-z][A-Z]))[^\s\"'`=:]{8,}")
_HISTORY = {"DeployLog": ("events", "status"), "ResourceChange": ("status",)}


def _masked(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _masked(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    return _LIKE_A_PASSWORD.sub("***", value) if key.endswith("message") else value


def _mask_past_messages(apps: Any, instance_id: int) -> None:
    """A past message can repeat a secret that its Application no longer has, so that it cannot be looked for.

    This concerns the Applications that are gone, and those that have secrets now.
    """
    stored = apps.get_model("inventory", "Application").objects.filter(instance_id=instance_id)
    harmless = set(stored.exclude(manifest__contains="hidden-").values_list("namespace", "name"))
    for model, columns in _HISTORY.items():
        rows = apps.get_model("inventory", model).objects.filter(instance_id=instance_id)
        keys = [key for key, *name in rows.values_list("pk", "namespace", "name") if tuple(name) not in harmless]
        for key in keys:
            old = {name: orjson.loads(text) for name, text in rows.values(*columns).get(pk=key).items() if text}
            if (new := _masked(old)) != old:
                rows.filter(pk=key).update(**{name: orjson.dumps(value).decode() for name, value in new.items()})


def conceal(apps: Any, schema_editor: Any) -> None:
    for instance_id in apps.get_model("inventory", "Instance").objects.values_list("pk", flat=True):
        conceal_stored(apps, instance_id)
        _mask_past_messages(apps, instance_id)


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0005_stand_in_key"),
    ]

    operations = [
        migrations.RunPython(conceal, migrations.RunPython.noop),
    ]
