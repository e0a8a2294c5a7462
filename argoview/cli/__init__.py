"""The `argoview` command. Results go to standard output, and all else to standard error.

Imports are most of a short command's time, so each command loads only what it needs; see `front.py`.
"""

import gc
import io
import os
import sys

from argoview.cli.escaping import escape_standard_streams
from argoview.logs import redact_tracebacks


def _explain(error: Exception) -> None:
    """Exits with a message, if the error is the user's or the machine's."""
    from django.core.exceptions import ImproperlyConfigured
    from django.db import Error as DatabaseError

    from argoview.cli.console import fail
    from inventory.formats.documents import InputError
    from inventory.query.errors import BadQuery

    if isinstance(error, InputError | BadQuery | ImproperlyConfigured):
        fail(str(error))
    if isinstance(error, DatabaseError):
        fail(f"the database cannot be used: {' '.join(str(error).split())}", 1)
    if isinstance(error, OSError):
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error), 1)


def main() -> None:
    # Parsing makes millions of short-lived objects and no cycles; the default would spend half the time collecting.
    gc.set_threshold(100_000, 20, 100)
    redact_tracebacks()
    os.environ["DJANGO_SETTINGS_MODULE"] = "argoview.settings"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a thread for each core, and use none
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are UTF-8, whatever the locale or a Windows pipe says
        sys.stdout.reconfigure(encoding="utf-8")
    escape_standard_streams()

    from argoview.cli import front

    try:
        front.run(sys.argv[1:])
    except Exception as error:
        _explain(error)
        raise
    finally:
        redact_tracebacks()  # Typer has set a hook of its own
        gc.freeze()  # or the interpreter would search the whole index for cycles as it exits
