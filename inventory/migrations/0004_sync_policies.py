"""Copies each stored Application's sync policy from its manifest to its outline, where filters read it.

The last operation was not stored, so it is marked as unknown until the next sync or import.
"""

import re
from typing import Any

import orjson
from django.db import migrations

_BATCH = 500
_FINALIZERS = {f"resources-finalizer.argocd.argoproj.io{way}" for way in ("", "/foreground", "/background")}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


def _policy(manifest: dict[str, Any]) -> dict[str, Any]:
    metadata, policy = manifest["metadata"], manifest["spec"].get("syncPolicy")
    automated = policy.get("automated") if isinstance(policy, dict) else None
    is_on = isinstance(automated, dict) and automated.get("enabled") is not False
    options = automated if automated and is_on else {}
    found: dict[str, Any] = {
        "auto_sync": is_on,
        "auto_prune": options.get("prune") is True,
        "self_heal": options.get("selfHeal") is True,
        "cascades": not _FINALIZERS.isdisjoint(metadata.get("finalizers", [])),
    }
    if _TIME.fullmatch(since := metadata.get("deletionTimestamp", "")):
        found["deleting_since"] = since
    return found


def _text(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def add_policies(apps: Any, schema_editor: Any) -> None:
    stored = apps.get_model("inventory", "Application").objects
    keys = list(stored.values_list("pk", flat=True))
    for start in range(0, len(keys), _BATCH):
        batch = stored.filter(pk__in=keys[start : start + _BATCH])
        changes = []
        for pk, manifest, outline, status in batch.values_list("pk", "manifest", "outline", "status"):
            summary = orjson.loads(status)
            if summary["sync"] or summary["health"]:
                summary["operation_unknown"] = True
            changes.append((_text(orjson.loads(outline) | _policy(orjson.loads(manifest))), _text(summary), pk))
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE inventory_application SET outline = %s, status = %s WHERE id = %s", changes)


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0003_deploys"),
    ]

    operations = [
        migrations.RunPython(add_policies, migrations.RunPython.noop),
    ]
