"""Processes without a port show that they work by touching the file `alive`, which their health checks read."""

from contextlib import suppress
from typing import Any

from django.conf import settings


def beat(**_: Any) -> None:
    with suppress(OSError):
        (settings.ARGOVIEW_HOME / "alive").touch()
