"""The `argoview` command. Results go to standard output, and all else to standard error."""

import gc
import io
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.db import Error as DatabaseError

from argoview.cli.escaping import escape_standard_streams
from argoview.logs import redact_tracebacks
from inventory.secrets.free_text import redacted
from inventory.system.lifetime import stop_programs_on_ctrl_c


def main() -> None:
    redact_tracebacks()
    os.environ["DJANGO_SETTINGS_MODULE"] = "argoview.settings"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a thread for each core, and use none
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are UTF-8, whatever the locale or a Windows pipe says
        sys.stdout.reconfigure(encoding="utf-8")
    escape_standard_streams()
    stop_programs_on_ctrl_c()
    # Parsing makes millions of short-lived objects and no cycles; the default would spend half the time collecting.
    gc.set_threshold(100_000, 20, 100)
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.stderr.write(redacted(f"argoview: {error}\n"))
        sys.exit(2)

    from argoview.cli.app import build_app
    from argoview.cli.console import fail
    from inventory.formats.documents import InputError
    from inventory.query.filters import BadQuery

    try:
        build_app(sys.argv[1:])(prog_name="argoview")
    except (InputError, BadQuery, ImproperlyConfigured) as error:
        fail(str(error))
    except DatabaseError as error:
        fail(f"the database cannot be used: {' '.join(str(error).split())}", 1)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error), 1)
    finally:
        redact_tracebacks()  # Typer has set a hook of its own
        gc.freeze()  # or the interpreter would search the whole index for cycles as it exits
