"""Checks that the database is migrated, and migrates it if not."""

import pkgutil
from pathlib import Path

from django.apps import apps
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder


def is_migrated() -> bool:
    """Compares the names of the files with the records. Every command asks, and loading the migrations is slow."""
    shipped = {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
        if module.name[0].isdigit()
    }
    return shipped <= MigrationRecorder(connection).applied_migrations().keys()


def migrate() -> None:
    if not is_migrated():
        from argoview.migrating import apply_pending

        apply_pending()
