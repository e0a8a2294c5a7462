"""Starts the server: loads what its processes share, and gives each its job."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module

from django.conf import settings
from django.db import connection
from django.urls import get_resolver

from argoview import middleware
from argoview.background.scheduler import Scheduler
from argoview.process_metrics import PROCESSES
from argoview.server.background import start_background
from argoview.server.capacity import raise_open_file_limit, worker_count
from argoview.server.children import Children
from argoview.server.turns import Turns
from argoview.server.worker import GRACE_SECONDS, Listeners, Worker, load_index
from inventory.index.memory import return_freed_memory
from inventory.system.lifetime import exit_on_signal

Job = Callable[[], None]


def run(listeners: Listeners, scheduler: Scheduler | None, prepare: Job = lambda: None) -> None:
    """Serves until a signal. `/readyz` fails until `prepare` has ended and the index is loaded.

    A process that ends is started again. `prepare` must leave no thread behind.
    """
    middleware.starting.set()
    return_freed_memory()
    raise_open_file_limit()
    _ = get_resolver().url_patterns
    if settings.ARGOVIEW_AUTH == "oidc":
        import_module("authlib.integrations.django_client")  # or each worker would load a copy of its own
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, exit_on_signal)
    # The modules stay. The collector need not walk them, which would also copy their pages after a fork.
    gc.freeze()
    if (workers := worker_count()) == 1:
        _run_alone(listeners, scheduler, prepare)
    else:
        _run_forked(listeners, scheduler, prepare, workers)


def _load(prepare: Job) -> None:
    prepare()
    while not load_index():
        time.sleep(1)
    connection.close()


def _run_alone(listeners: Listeners, scheduler: Scheduler | None, prepare: Job) -> None:
    worker = Worker(listeners, Turns(is_shared=False))

    def load() -> None:
        _load(prepare)
        middleware.starting.clear()
        worker.start_warming()

    threading.Thread(target=load, daemon=True).start()
    if scheduler:
        threading.Thread(target=lambda: scheduler.run(keeps_index=True), daemon=True).start()
    worker.run()


def _run_forked(listeners: Listeners, scheduler: Scheduler | None, prepare: Job, workers: int) -> None:
    children, turns = Children(), Turns(is_shared=True)
    PROCESSES.parent = os.getpid()

    def answer() -> None:
        load_index()  # from the cache file
        connection.close()
        worker = Worker(listeners, turns)
        worker.start_warming()
        worker.run()

    try:
        # It answers the probes, and whoever comes early, while the cache file is made.
        first = children.start("first worker", lambda: Worker(listeners, turns, is_temporary=True).run())
        if not children.run("loader", lambda: _load(prepare)):
            sys.exit(1)
        middleware.starting.clear()
        children.retire(first)
        for _ in range(workers):
            children.start("worker", answer)
        if scheduler:
            start_background(children, scheduler, listeners.sockets)
        children.keep_alive()
    finally:
        children.stop(GRACE_SECONDS + 2)
