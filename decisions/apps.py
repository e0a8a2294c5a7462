from django.apps import AppConfig

from inventory.discovery import LEFT_OUT, extend

_WITH_PANELS = ("decision_panels", "decision_subjects", "diffs", "preview_panels")


class DecisionsConfig(AppConfig):
    name = "decisions"

    def ready(self) -> None:
        extend("panels", *(f"decisions.pages.{each}" for each in _WITH_PANELS))
        extend("lists", "decisions.lists", "decisions.service")
        if "kinds" not in LEFT_OUT:
            from decisions.sync import kinds

            kinds.register()
