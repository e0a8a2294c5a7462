"""Applies database migrations, each in one transaction with its record."""

from typing import Any

from django.core.management.sql import emit_post_migrate_signal, emit_pre_migrate_signal
from django.db import connection, transaction
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

from inventory.sync.lock import instance_lock


class _AtomicExecutor(MigrationExecutor):
    """Commits each migration together with its record. Django records one that makes an index only afterwards."""

    def apply_migration(self, state: ProjectState, migration: Migration, *_: Any, **__: Any) -> ProjectState:
        if not migration.atomic:
            return super().apply_migration(state, migration)
        # SQLite cannot switch its checks of foreign keys off inside a transaction.
        with connection.constraint_checks_disabled(), transaction.atomic():
            return super().apply_migration(state, migration)


def apply_pending() -> None:
    """Takes a lock, so that several processes can start together."""
    # No instance can have this name.
    with instance_lock(":migrate", wait=True):
        executor = _AtomicExecutor(connection)
        executor.loader.check_consistent_history(connection)
        targets = executor.loader.graph.leaf_nodes()
        plan = executor.migration_plan(targets)
        emit_pre_migrate_signal(0, False, connection.alias, plan=plan)
        executor.migrate(targets, plan)
        emit_post_migrate_signal(0, False, connection.alias, plan=plan)
