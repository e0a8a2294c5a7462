"""Touches the file `alive`, which is the health check of processes that listen on no port."""

from contextlib import suppress
from typing import Any

from django.conf import settings


def beat(**_: Any) -> None:
    with suppress(OSError):
        (settings.ARGOVIEW_HOME / "alive").touch()
