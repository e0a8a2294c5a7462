"""Runs the periodic work on Celery: `celery -A argoview worker` and `celery -A argoview beat`."""

import logging
import os
import signal
import threading
from contextlib import suppress
from itertools import islice
from typing import Any

from billiard import active_children
from celery import Celery, signals
from django.conf import settings

from argoview import heartbeat
from argoview.background.sessions import limit_sessions

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "argoview.settings")

log = logging.getLogger(__name__)

TICK_SECONDS = 3
GRACE_SECONDS = 3  # for running tasks, once a worker is told to stop
# What is still due is sent again at each tick, so the queue would otherwise fill with copies.
_SENT_AT_ONCE = 100

app = Celery("argoview", broker=settings.REDIS_URL or "redis://127.0.0.1:6379/0")
app.conf.update(
    task_ignore_result=True,
    task_default_queue="argoview",
    # A sync mostly waits, and one that hangs must leave room for the others.
    worker_concurrency=8,
    # A plan may load the index. The process is replaced afterwards, or each of the eight would keep a copy.
    worker_max_memory_per_child=250 * 1024,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=True,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 5, "socket_keepalive": True},
    # There is one entry and nothing to remember, so beat needs no file.
    beat_scheduler="celery.beat:Scheduler",
    beat_schedule={
        "dispatch": {"task": "argoview.dispatch", "schedule": TICK_SECONDS, "options": {"expires": 3 * TICK_SECONDS}}
    },
)


signals.heartbeat_sent.connect(heartbeat.beat)
signals.after_task_publish.connect(heartbeat.beat)
signals.worker_init.connect(limit_sessions)


@signals.setup_logging.connect
def _keep_our_logging(**_: Any) -> None:
    """Stops Celery from configuring logging, which it skips when this signal has a receiver."""


@signals.worker_shutting_down.connect
def _limit_the_wait_for_tasks(**_: Any) -> None:
    """Celery would wait for a plan to its end. A task that is cut off does no harm, and its programs end with it."""

    def kill_pool() -> None:
        for child in active_children():
            with suppress(ProcessLookupError):
                os.kill(child.pid, signal.SIGKILL)

    timer = threading.Timer(GRACE_SECONDS, kill_pool)
    timer.daemon = True
    timer.start()


# The tasks import what they need as they run, since Celery loads this module before Django is set up.
@app.task(name="argoview.dispatch")
def dispatch() -> None:
    from argoview.background.periodic import PERIODIC_WORK
    from argoview.database import is_migrated
    from inventory.sources.config import current_config
    from inventory.sync.full import known_instances
    from inventory.sync.lock import is_locked

    if not is_migrated():
        log.warning("the database is not migrated yet; `argoview serve` or `argoview migrate` does that")
        return
    known = known_instances(current_config().instances)
    for work in PERIODIC_WORK:
        for job in islice((each for each in work.due(known) if not is_locked(each.lock)), _SENT_AT_ONCE):
            app.tasks[work.task].apply_async(job.arguments, expires=60)


@app.task(name="argoview.sync")
def sync(name: str) -> None:
    from argoview.background.periodic import SYNCS
    from inventory.sources.config import current_config

    SYNCS.run(current_config().instances, name)


@app.task(name="argoview.plans")
def make_plans() -> None:
    from argoview.background.periodic import PLANS

    PLANS.run(())


@app.task(name="argoview.drift")
def read_drift(name: str) -> None:
    from argoview.background.periodic import DRIFT
    from inventory.sources.config import current_config

    DRIFT.run(current_config().instances, name)
