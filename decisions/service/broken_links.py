"""Finds broken decision chains. All viewers share the result, so callers must narrow it to theirs."""

from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone

from decisions.appset.findings import explains_error
from decisions.doctor.examination import Examination
from decisions.service.stored_state import snapshot_of
from decisions.service.template_findings import template_findings_of
from inventory.argocd.finding import Finding
from inventory.caching import remembered
from inventory.findings.narrowing import narrowed
from inventory.findings.registry import FleetFinding, instance_check
from inventory.index.instances import InstanceView
from inventory.query.fleet import Fleet

_CLOCK_STEP = timedelta(seconds=30)


@remembered(lambda instance: instance.objects_stamp)
def _examine(instance: InstanceView, earlier: Examination | None = None) -> Examination:
    return Examination(snapshot_of(instance), timezone.now(), earlier)


def examination_of(instance: InstanceView) -> Examination:
    examination, now = _examine(instance), timezone.now()
    if abs(now - examination.hub.now) > _CLOCK_STEP:
        examination.advance_clock(now)
    return examination


@remembered(lambda instance: instance.objects_stamp)
def _findings(instance: InstanceView) -> list[Finding]:
    examination, of_templates = examination_of(instance), template_findings_of(instance)
    explained = {each.subject for each in of_templates if explains_error(each)}
    of_chains = [each.finding for each in examination.diagnoses]
    return [*of_templates, *of_chains, *examination.unexplained_errors(explained)]


@instance_check
def broken_links_and_templates(fleet: Fleet, instance: InstanceView) -> Iterator[FleetFinding]:
    return narrowed(fleet, instance.name, _findings(instance))
