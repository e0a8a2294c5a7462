"""Sets Django up, for the commands that need it."""

import gc
from collections.abc import Collection

from inventory import discovery


def start_django(left_out: Collection[discovery.Extension] = ()) -> None:
    """`left_out` is what this command never asks for, and so need not import."""
    import django
    from django.apps import apps

    if not apps.ready:
        discovery.LEFT_OUT.update(left_out)
        django.setup()
        gc.freeze()  # modules stay, so the collector need not search them
