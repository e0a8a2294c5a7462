from django.apps import AppConfig


class DecisionsConfig(AppConfig):
    name = "decisions"

    def ready(self) -> None:
        from decisions import kinds

        # Importing these declares their questions, checks and panels.
        from decisions.chains import examined, panels, questions  # noqa: F401
        from decisions.preview import checks  # noqa: F401
        from decisions.preview import panels as preview_panels  # noqa: F401

        kinds.register()
