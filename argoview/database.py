"""Checks and applies database migrations."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from inventory.sync.lock import instance_lock


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    """Applies pending migrations, under a lock so that several processes can start together."""
    if is_migrated():
        return
    # No instance can have this name.
    with instance_lock(":migrate", wait=True):
        call_command("migrate", verbosity=0, interactive=False)
