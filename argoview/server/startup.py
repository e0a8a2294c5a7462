"""Starts the server: loads what its processes share, and gives each its job."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from importlib import import_module

from django.conf import settings
from django.db import connection
from django.urls import get_resolver

from argoview import middleware
from argoview.process_metrics import PROCESSES
from argoview.server.capacity import raise_open_file_limit, worker_count
from argoview.server.children import Children
from argoview.server.turns import Turns
from argoview.server.worker import GRACE_SECONDS, Listeners, Worker, load_index
from decisions.service import plan_runner
from inventory.index.applications import APPLICATIONS
from inventory.index.memory import return_freed_memory

Job = Callable[[], None]


def run(listeners: Listeners, jobs: Sequence[Job], prepare: Job = lambda: None) -> None:
    """Serves until a signal. `/readyz` fails until `prepare` has ended and the index is loaded.

    Each job runs for ever, in one thread of one process. `prepare` must leave no thread behind.
    """
    middleware.starting.set()
    return_freed_memory()
    raise_open_file_limit()
    _ = get_resolver().url_patterns
    if settings.ARGOVIEW_AUTH == "oidc":
        import_module("authlib.integrations.django_client")  # or each worker would load a copy of its own
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    # The modules stay. The collector need not walk them, which would also copy their pages after a fork.
    gc.freeze()
    if (workers := worker_count()) == 1:
        _run_alone(listeners, jobs, prepare)
    else:
        _run_forked(listeners, jobs, prepare, workers)


def _load(prepare: Job) -> None:
    prepare()
    while not load_index():
        time.sleep(1)
    connection.close()


def _run_alone(listeners: Listeners, jobs: Sequence[Job], prepare: Job) -> None:
    worker = Worker(listeners, Turns(is_shared=False))

    def load() -> None:
        _load(prepare)
        middleware.starting.clear()
        worker.start_warming()

    for job in (load, *jobs):
        threading.Thread(target=job, daemon=True).start()
    worker.run()


def _run_forked(listeners: Listeners, jobs: Sequence[Job], prepare: Job, workers: int) -> None:
    children, turns = Children(), Turns(is_shared=True)
    PROCESSES.parent = os.getpid()
    if not settings.REDIS_URL:
        plan_runner.has_own_thread.set()
        jobs = [*jobs, plan_runner.run_plans_for_ever]

    def answer() -> None:
        load_index()  # from the cache file
        connection.close()
        worker = Worker(listeners, turns)
        worker.start_warming()
        worker.run()

    def work_in_background() -> None:
        for each in listeners.sockets:
            each.close()
        _run_until_one_ends(jobs)

    try:
        # It answers the probes, and whoever comes early, while the cache file is made.
        first = children.start("first worker", lambda: Worker(listeners, turns, is_temporary=True).run())
        if not children.run("loader", lambda: _load(prepare)):
            sys.exit(1)
        middleware.starting.clear()
        children.retire(first)
        for _ in range(workers):
            children.start("worker", answer)
        if jobs:
            children.start("background process", work_in_background)
        children.keep_alive()
    finally:
        children.stop(GRACE_SECONDS + 2)


def _run_until_one_ends(jobs: Sequence[Job]) -> None:
    """A job ends only on an error. The process then ends too, and is started again."""
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    while all(thread.is_alive() for thread in threads):
        time.sleep(1)
        APPLICATIONS.release()  # which a plan may have loaded
