from django.apps import AppConfig

from inventory.discovery import import_modules_of


class DecisionsConfig(AppConfig):
    name = "decisions"

    def ready(self) -> None:
        from decisions.pages import decision_panels, decision_subjects, diffs, preview_panels  # noqa: F401
        from decisions.sync import kinds

        import_modules_of("decisions.lists", "decisions.service")
        kinds.register()
