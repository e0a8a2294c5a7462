"""Applies database migrations, each in one transaction with its record."""

from typing import Any

from django.core.management.sql import emit_post_migrate_signal, emit_pre_migrate_signal
from django.db import connection, transaction
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

from inventory.sync.lock import instance_lock

# Earlier versions could be killed after one of these was committed and before it was recorded. Each is known by the
# tables and columns that it adds. Do not add to the list: `_AtomicExecutor` never leaves that state.
_MAY_BE_UNRECORDED = {
    ("signin", "0001_initial"),
    ("decisions", "0001_initial"),
    ("inventory", "0001_initial"),
    ("inventory", "0002_argocd_version"),
    ("inventory", "0003_deploys"),
}


class _AtomicExecutor(MigrationExecutor):
    """Commits each migration together with its record. Django records one that makes an index only afterwards."""

    def apply_migration(self, state: ProjectState, migration: Migration, *_: Any, **__: Any) -> ProjectState:
        if not migration.atomic:
            return super().apply_migration(state, migration)
        may_be_applied = (migration.app_label, migration.name) in _MAY_BE_UNRECORDED
        if may_be_applied:
            # Django looks only for the tables of an initial one.
            migration.initial = True  # type: ignore[misc]
        # SQLite cannot switch its checks of foreign keys off inside a transaction.
        with connection.constraint_checks_disabled(), transaction.atomic():
            return super().apply_migration(state, migration, fake_initial=may_be_applied)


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
