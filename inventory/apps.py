from django.apps import AppConfig


class InventoryConfig(AppConfig):
    name = "inventory"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        # Importing these declares their questions and checks.
        from inventory.findings import deprecated, destinations, listing, shared  # noqa: F401
        from inventory.query import applications, counts, objects, resources, rights, search, timeline  # noqa: F401
