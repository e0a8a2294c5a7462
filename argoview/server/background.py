"""Gives the watches a process of their own, so that no full sync or plan holds the interpreter lock against them."""

import socket
from collections.abc import Iterable
from importlib import import_module

from django.conf import settings

from argoview.background.scheduler import Scheduler
from argoview.server.capacity import worker_count
from argoview.server.children import Children

_STOP_SECONDS = 2


def start_background(children: Children, scheduler: Scheduler, inherited: Iterable[socket.socket] = ()) -> None:
    def run(*, watches: bool) -> None:
        for each in inherited:
            each.close()
        scheduler.run(watches=watches, works=not watches)

    if scheduler.instances():
        import_module("inventory.sources.connect")  # or each of the two would load a copy of its own
    children.start("background process", lambda: run(watches=False))
    children.start("watch process", lambda: run(watches=True))


def run_background(scheduler: Scheduler) -> None:
    """For a command that does not serve. It forks where `serve` would, unless Celery leaves it only the watches."""
    if settings.REDIS_URL or worker_count() == 1:
        scheduler.run()
        return
    children = Children()
    try:
        start_background(children, scheduler)
        children.keep_alive()
    finally:
        children.stop(_STOP_SECONDS)
