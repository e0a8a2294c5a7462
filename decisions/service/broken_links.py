"""Finds broken decision chains. All viewers share the result, so callers must narrow it to theirs."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from django.utils import timezone

from decisions.appset.findings import explains_error
from decisions.doctor.examination import Examination
from decisions.service.stored_state import snapshot_of
from decisions.service.template_findings import template_findings_of
from inventory.argocd.finding import Finding
from inventory.findings.registry import object_check
from inventory.index.instances import InstanceMemo, InstanceView

_CLOCK_STEP = timedelta(seconds=30)
_examinations: InstanceMemo[Examination] = InstanceMemo()


def examination_of(instance: InstanceView) -> Examination:
    snapshot, now = snapshot_of(instance), timezone.now()
    examination = _examinations.update(
        instance, (instance.contents, instance.facts), partial(Examination, snapshot, now)
    )
    if abs(now - examination.hub.now) > _CLOCK_STEP:
        examination.advance_clock(now)
    return examination


@object_check
def broken_links(instance: InstanceView) -> Iterator[Finding]:
    examination = examination_of(instance)
    yield from (each.finding for each in examination.diagnoses)
    explained = {each.subject for each in template_findings_of(instance) if explains_error(each)}
    yield from examination.unexplained_errors(explained)
