"""Makes the database ready: migrates it, or puts one in memory in its place."""

import pkgutil
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.migrations.recorder import MigrationRecorder

from inventory.models import is_in_memory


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
    if not is_in_memory() and not is_migrated():
        from argoview.migrating import apply_pending

        apply_pending()


@contextmanager
def in_memory() -> Iterator[None]:
    """Puts an empty database and a new secret key in place of the configured ones, which are not opened."""
    # With a shared cache, the connections of other threads find the same database.
    own = {"ENGINE": "django.db.backends.sqlite3", "NAME": f"file:{secrets.token_hex()}?mode=memory&cache=shared"}
    configured = connections.settings, connections[DEFAULT_DB_ALIAS]
    connections.settings = connections.configure_settings({DEFAULT_DB_ALIAS: own})
    del connections[DEFAULT_DB_ALIAS]
    # Django tests the key as it hands it out, which would make the key's file.
    key, settings.SECRET_KEY = settings._wrapped.SECRET_KEY, secrets.token_urlsafe(50)
    try:
        # The migrations lead to the same tables, but take forty times as long.
        with connection.schema_editor() as editor:
            for model in apps.get_models():
                editor.create_model(model)
        yield
    finally:
        connections.settings, connections[DEFAULT_DB_ALIAS] = configured
        settings.SECRET_KEY = key
