"""The application server: one process, with the scheduler's threads beside the request threads."""

import gc
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable
from itertools import count
from typing import Any

import waitress.server
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.urls import get_resolver

from argoview import middleware
from argoview.wsgi import application
from inventory.index.memory import return_freed_memory
from inventory.query.access import OPERATOR
from inventory.query.fleet import Fleet
from inventory.sources.transport import is_loopback

log = logging.getLogger(__name__)

THREADS = 8
_WARM_EVERY_SECONDS = 1
_ROUNDS_BETWEEN_FULL_COLLECTIONS = 10


def create_server(bind: str, port: int) -> Any:
    """Creates the server and binds its port, so that a port in use is an error before any work starts."""
    if is_loopback(bind):
        settings.ALLOWED_HOSTS.append(bind)
    return waitress.server.create_server(
        application,
        host="127.0.0.1" if bind == "localhost" else bind,
        port=port,
        threads=THREADS,
        ident="argoview",
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        # A slow reader of a large export makes the export wait, rather than fill memory or disk.
        outbuf_high_watermark=4 * 1024 * 1024,
        asyncore_use_poll=True,
        # `public_address` asks whether a proxy's headers are there, and never what they say.
        clear_untrusted_proxy_headers=False,
    )


def _keep_index_warm(prepare: Callable[[], None]) -> None:
    """Keeps the index up to date in the background, so that no request has to load it after a large sync."""
    try:
        prepare()
    except Exception:
        log.exception("the data to serve could not be loaded")
        return
    for round_number in count():
        # Each finished request leaves a cycle that holds its view of the index, with too few objects to set off
        # the collector.
        gc.collect(1 if round_number % _ROUNDS_BETWEEN_FULL_COLLECTIONS else 2)
        try:
            Fleet(OPERATOR).frame["name"].vocabulary.ranks()
            if middleware.starting.is_set():
                # What is loaded by now stays, and the collector need not walk it on every full pass.
                gc.freeze()
                middleware.starting.clear()
        except DatabaseError:
            connection.close()
        time.sleep(_WARM_EVERY_SECONDS)


def run(server: Any, background: Callable[[], None] | None, prepare: Callable[[], None] = lambda: None) -> None:
    """Serve until a signal. `/readyz` fails until `prepare` has ended and the index is loaded."""
    middleware.starting.set()
    return_freed_memory()
    _ = get_resolver().url_patterns
    # numpy gives up the interpreter lock in every call, and a busy sync would keep it for 5 ms each time.
    sys.setswitchinterval(0.0005)
    threading.Thread(target=_keep_index_warm, args=[prepare], name="warm the index", daemon=True).start()
    if background:
        threading.Thread(target=background, name="scheduler", daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    server.run()
