"""Rewrites the database's files once the secrets are out of its rows, so that free pages and the journal hold none."""

from typing import Any

from django.db import migrations

from inventory.concealing import erase_old_rows


def erase(apps: Any, schema_editor: Any) -> None:
    models = (*apps.get_app_config("inventory").get_models(), *apps.get_app_config("decisions").get_models())
    erase_old_rows([model._meta.db_table for model in models])


class Migration(migrations.Migration):
    atomic = False  # VACUUM cannot run in a transaction

    dependencies = [
        ("decisions", "0002_conceal_plans"),
        ("inventory", "0006_conceal_secrets"),
    ]

    operations = [
        migrations.RunPython(erase, migrations.RunPython.noop),
    ]
