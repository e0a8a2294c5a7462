"""What work is due, and how it is done. `serve` and `watch` do it on threads; with Redis, Celery does.

The locks, the time of the last sync and the plans that wait are in the database. So a job that is lost, late or started
twice does no harm.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.conf import settings
from django.db import Error as DatabaseError

from decisions.service import drift_reading, plan_runner
from inventory.index.instances import WRITE_FAILURES
from inventory.sources.config import InstanceConfig
from inventory.sources.source import Source
from inventory.sync.full import KnownInstances, is_due, note_write_failure, sync_if_due


class DueJob(NamedTuple):
    lock: str  # which it holds while it runs
    arguments: tuple[str, ...] = ()
    has_failed: bool = False  # the last time


class PeriodicWork(NamedTuple):
    task: str  # its name in Celery
    due: Callable[[KnownInstances], list[DueJob]]  # the one that has waited longest comes first
    run: Callable[..., None]  # takes the configured instances, and then a job's arguments
    threads: int  # without Celery


def connect(config: InstanceConfig) -> Source:
    # Only a process that syncs needs the Kubernetes client, which is large.
    from inventory.sources import connect as sources

    return sources.connect(config)


def _due_syncs(instances: KnownInstances) -> list[DueJob]:
    rows = [row for config, row in instances if is_due(config, row)]
    rows.sort(key=lambda row: row.attempted_at.timestamp() if row.attempted_at else 0)
    return [DueJob(row.name, (row.name,), row.state == "failed") for row in rows]


def _sync(instances: Sequence[InstanceConfig], name: str) -> None:
    try:
        if any(sync_if_due(config, connect) for config in instances if config.name == name):
            WRITE_FAILURES.discard(name)
    except DatabaseError as error:
        note_write_failure(name, error)
        raise


def _due_plans(_: KnownInstances) -> list[DueJob]:
    return [DueJob(plan_runner.PLANS_LOCK)] if plan_runner.has_unfinished_plans() else []


def _due_drift(instances: KnownInstances) -> list[DueJob]:
    return [DueJob(drift_reading.lock_of(name), (name,)) for name in drift_reading.due_instances(instances)]


def _read_drift(instances: Sequence[InstanceConfig], name: str) -> None:
    for config in (each for each in instances if each.name == name):
        drift_reading.read_drift(config)


SYNCS = PeriodicWork("argoview.sync", _due_syncs, _sync, settings.ARGOVIEW_SYNCS)
PLANS = PeriodicWork("argoview.plans", _due_plans, lambda _: plan_runner.run_waiting_plans(), 1)
DRIFT = PeriodicWork("argoview.drift", _due_drift, _read_drift, 2)
PERIODIC_WORK = (PLANS, SYNCS, DRIFT)
