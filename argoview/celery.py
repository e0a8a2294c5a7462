"""Full syncs and plans on Celery workers: `celery -A argoview worker` and `celery -A argoview beat`.

A message holds at most an instance's name. The locks, the time of the last sync and the plans that wait are in the
database, so a lost, late or doubled message does no harm.
"""

import logging
import os
from typing import Any

from celery import Celery, signals
from django.conf import settings

from argoview import heartbeat

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "argoview.settings")

log = logging.getLogger(__name__)

TICK_SECONDS = 3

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


@signals.setup_logging.connect
def _keep_our_logging(**_: Any) -> None:
    """Stops Celery from configuring logging, which it skips when this signal has a receiver."""


@app.task(name="argoview.dispatch")
def dispatch() -> None:
    from argoview.database import is_migrated
    from decisions.service.plan_runner import is_runner_needed
    from inventory.sources.config import current_config
    from inventory.sync.full import is_due
    from inventory.sync.lock import is_locked

    if not is_migrated():
        log.warning("the database is not migrated yet; `argoview serve` or `argoview migrate` does that")
        return
    if is_runner_needed():
        make_plans.apply_async(expires=60)
    for instance in current_config().instances:
        if is_due(instance) and not is_locked(instance.name):
            sync.apply_async([instance.name], expires=60)


@app.task(name="argoview.sync")
def sync(name: str) -> None:
    from inventory.sources.config import current_config
    from inventory.sources.connect import connect
    from inventory.sync.full import sync_if_due

    for instance in current_config().instances:
        if instance.name == name:
            sync_if_due(instance, connect)


@app.task(name="argoview.plans")
def make_plans() -> None:
    from decisions.service.plan_runner import run_waiting_plans

    run_waiting_plans()
