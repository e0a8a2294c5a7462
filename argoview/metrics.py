"""Prometheus metrics. No viewer's rights apply to them, so they hold only totals and names from the instances file."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from operator import itemgetter
from typing import get_args

import numpy as np
import orjson
from django.db import Error as DatabaseError
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from argoview.exposition import MetricText, labels
from argoview.process_metrics import PROCESSES
from inventory.argocd.finding import SEVERITIES, Severity
from inventory.findings.collection import finding_rows
from inventory.findings.rows import FindingRow
from inventory.formats.documents import InputError
from inventory.index.columns import Bools, Ints
from inventory.kube.data_kinds import CORE_DATA_KINDS, DataKinds
from inventory.kube.objects import GroupKind, parse_kind
from inventory.models import InstanceState
from inventory.query.access import OPERATOR
from inventory.query.fleet import Fleet
from inventory.query.instance_states import instance_state
from inventory.query.selection import select
from inventory.questions.outcomes import QuestionState, outcomes
from inventory.sources.config import current_config


def _of(instance: str) -> str:
    return labels(argocd_instance=instance)  # Prometheus has its own `instance` label


def _age(moment: datetime | None) -> float:
    return (timezone.now() - moment).total_seconds() if moment else float("inf")


def _of_fleet() -> Iterator[MetricText]:
    state = MetricText("instance_state", "1 for the state that the instance is in.")
    age = MetricText("sync_age_seconds", "Time since the last full sync or import that worked; +Inf if none has.")
    data_age = MetricText("data_age_seconds", "Time since the data was last known to be current; +Inf if never.")
    duration = MetricText("sync_duration_seconds", "How long the last full sync that worked took.")
    failures = MetricText("sync_failures_total", "Full syncs that failed.", "counter")
    apps = MetricText("applications", "Applications.")
    uncompared = MetricText("applications_not_compared", "Applications whose resource lists may be partial or old.")
    resources = MetricText("resources", "Resources that Applications manage.")
    clusters = MetricText("clusters", "Registered clusters.")
    findings = MetricText("findings", "Findings.")

    fleet = Fleet(OPERATOR)
    rows = finding_rows(fleet)
    found = Counter((row["instance"], row["severity"]) for row in rows)
    everything = select(fleet)
    app_counts, resource_counts = (_by_instance(fleet, each) for each in (everything.apps, everything.sizes))
    uncompared_counts = _by_instance(fleet, select(fleet, compared=False).apps)
    states, severities = get_args(InstanceState), get_args(Severity)
    for name, view in fleet.instances.items():
        row, own, its_state = view.row, _of(name), instance_state(fleet, view)
        for each in states:
            state.add(its_state == each, own, labels(state=each))
        age.add(_age(row.synced_at), own)
        data_age.add(_age(view.current_at), own)
        duration.add(row.sync_seconds, own)
        failures.add(row.failure_count, own)
        apps.add(app_counts[name], own)
        uncompared.add(uncompared_counts[name], own)
        resources.add(resource_counts[name], own)
        clusters.add(len(view.contents.places.registered), own)
        for severity in severities:
            findings.add(found[name, severity], own, labels(severity=severity))
    yield from (state, age, data_age, duration, failures, apps, uncompared, resources, clusters, findings)
    yield _findings_by_code(fleet, rows)
    yield from _deletions(fleet)
    yield from _questions(fleet)


def _by_instance(fleet: Fleet, amounts: Ints | Bools) -> Counter[str]:
    """Sums an amount of each app, for all instances in one pass."""
    instances = fleet.frame["instance"]
    totals = np.bincount(instances.codes(np.arange(len(amounts))), amounts, instances.size)
    return Counter(dict(zip(instances.words, map(int, totals), strict=True)))


def _findings_by_code(fleet: Fleet, rows: list[FindingRow]) -> MetricText:
    """A metric of its own, since a further label on `argoview_findings` would split the series that alerts rely on."""
    metric = MetricText("findings_by_code", "Findings of each code.")
    zeros = {labels(code=code, severity=severity): 0 for code, severity in sorted(SEVERITIES.items())}
    found: dict[str, dict[str, int]] = {name: dict(zeros) for name in fleet.instances}
    for (name, code, severity), count in Counter(map(itemgetter("instance", "code", "severity"), rows)).items():
        found.setdefault(name, {})[labels(code=code, severity=severity)] = count
    for name, counts in found.items():
        own = _of(name)
        for code, count in counts.items():
            metric.add(count, own, code)
    return metric


def _data_kinds() -> DataKinds:
    try:
        return current_config().data_kinds
    except InputError:
        return DataKinds()  # `argoview_question_state` reports the broken file


def _kinds_in_use(fleet: Fleet, kinds: DataKinds) -> dict[str, set[GroupKind]]:
    """The kinds with data that each instance has, beyond the core ones."""
    held = select(fleet).where("group_kind", lambda each: each not in CORE_DATA_KINDS and kinds.holds_data(each))
    found: dict[str, set[GroupKind]] = {name: set() for name in fleet.instances}
    for name, kind in zip(fleet.frame["instance"].values(held.owners), held.values("group_kind"), strict=True):
        found[name].add(kind)
    return found


def _deletions(fleet: Fleet) -> Iterator[MetricText]:
    apps = MetricText("deleted_applications_total", "Applications that were deleted.", "counter")
    data = MetricText("removed_data_total", "Objects that hold data and left their Application.", "counter")
    kinds = _data_kinds()
    in_use = _kinds_in_use(fleet, kinds)
    for name, view in fleet.instances.items():
        apps.add(view.row.deleted_apps, _of(name))
        removed = orjson.loads(view.row.removed_resources)
        # Zeros too, or `increase()` would miss the first removal. But not for the many kinds that are not in use.
        seen = sorted(in_use[name].union(filter(kinds.holds_data, map(parse_kind, removed))))
        for kind in dict.fromkeys(map(str, (*CORE_DATA_KINDS, *kinds.with_data, *seen))):
            data.add(removed.get(kind, 0), _of(name), labels(kind=kind))
    yield from (apps, data)


def _questions(fleet: Fleet) -> Iterator[MetricText]:
    rows = MetricText("question_rows", "Rows of a saved question; NaN if it is not known to have any.")
    state = MetricText("question_state", "1 for the state that the saved question is in.")
    for outcome in outcomes(fleet):
        own = labels(question=outcome.name)
        rows.add(outcome.count or (0 if outcome.state == "ok" else float("nan")), own)
        for each in get_args(QuestionState):
            state.add(outcome.state == each, own, labels(state=each))
    yield from (rows, state)


_registry = CollectorRegistry()
_registry.register(PROCESSES)


def metrics_response() -> HttpResponse:
    try:
        text = "".join(chain.from_iterable(metric.lines for metric in _of_fleet()))
    except DatabaseError:
        return HttpResponse("the database cannot be reached\n", content_type="text/plain", status=503)
    body = text.encode() + generate_latest(_registry)
    return HttpResponse(body, CONTENT_TYPE_LATEST, headers={"Cache-Control": "no-store"})
