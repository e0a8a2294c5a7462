"""Prometheus metrics. `/metrics` needs no sign-in, so it exposes only totals and the names of the instances."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from django.db import Error as DatabaseError
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from inventory.argocd.finding import Severity
from inventory.findings.registry import finding_rows
from inventory.models import InstanceState
from inventory.query.access import OPERATOR
from inventory.query.fleet import Fleet
from inventory.query.selection import select

# Prometheus has its own `instance` label.
_INSTANCE = "argocd_instance"


class _FleetCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"argoview_{name}", meaning, labels=[_INSTANCE, *labels])

        state = gauge("instance_state", "1 for the state that the instance is in.", "state")
        age = gauge("sync_age_seconds", "Time since the last full sync or import that worked; +Inf if none has.")
        duration = gauge("sync_duration_seconds", "How long that full sync took.")
        failures = CounterMetricFamily("argoview_sync_failures", "Full syncs that failed.", labels=[_INSTANCE])
        apps = gauge("applications", "Applications.")
        uncompared = gauge("applications_not_compared", "Applications whose resource lists may be partial or old.")
        resources = gauge("resources", "Resources that Applications manage.")
        clusters = gauge("clusters", "Registered clusters.")
        findings = gauge("findings", "Findings.", "severity")

        fleet = Fleet(OPERATOR)
        found = Counter((row["instance"], row["severity"]) for row in finding_rows(fleet))
        for name, view in fleet.instances.items():
            row, mine = view.row, select(fleet, instance=name)
            for each in get_args(InstanceState):
                state.add_metric([name, each], view.state == each)
            age.add_metric([name], (timezone.now() - row.synced_at).total_seconds() if row.synced_at else float("inf"))
            duration.add_metric([name], row.sync_seconds)
            failures.add_metric([name], row.failure_count)
            apps.add_metric([name], mine.app_count)
            uncompared.add_metric([name], select(fleet, instance=name, compared=False).app_count)
            resources.add_metric([name], mine.total)
            clusters.add_metric([name], len(view.contents.places.registered))
            for severity in get_args(Severity):
                findings.add_metric([name, severity], found[name, severity])
        yield from (state, age, duration, failures, apps, uncompared, resources, clusters, findings)


_registry = CollectorRegistry()
_registry.register(_FleetCollector())
ProcessCollector(registry=_registry)


def metrics_response() -> HttpResponse:
    try:
        return HttpResponse(generate_latest(_registry), content_type=CONTENT_TYPE_LATEST)
    except DatabaseError:
        return HttpResponse("the database cannot be reached\n", content_type="text/plain", status=503)
