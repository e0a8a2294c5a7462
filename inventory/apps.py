from typing import Any

from django.apps import AppConfig
from django.db import connections
from django.db.models.signals import pre_migrate

from inventory.discovery import extend
from inventory.folders import drop_old_caches
from inventory.system.lifetime import clear_abandoned_scratch


def _use_write_ahead_log(using: str, **_: Any) -> None:
    """Switches SQLite to WAL mode before a migration. The database file keeps the setting."""
    if connections[using].vendor == "sqlite":
        with connections[using].cursor() as cursor:
            cursor.execute("PRAGMA journal_mode=WAL")


class InventoryConfig(AppConfig):
    name = "inventory"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        drop_old_caches()
        clear_abandoned_scratch()
        pre_migrate.connect(_use_write_ahead_log, sender=self)
        extend("lists", "inventory.lists", "inventory.findings")
