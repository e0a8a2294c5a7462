from typing import Any

from django.apps import AppConfig
from django.core import checks

from argoview.auth.config import problems


def _check_sign_in(**_: Any) -> list[checks.CheckMessage]:
    return [checks.Error(problem, id="argoview.E001") for problem in problems()]


class AuthConfig(AppConfig):
    name = "argoview.auth"
    label = "signin"

    def ready(self) -> None:
        # Only for --deploy: a sync worker shares the mode, but need not hold the provider's secret.
        checks.register(_check_sign_in, checks.Tags.security, deploy=True)
