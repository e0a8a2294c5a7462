"""Narrows findings that were made without a viewer to what one viewer may read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from inventory.argocd.finding import Finding, Subject
from inventory.findings.registry import FleetFinding
from inventory.kube.objects import APPLICATION_SET
from inventory.query.fleet import Fleet


def _sees_subject(fleet: Fleet, instance: str, subject: Subject) -> bool:
    access = fleet.access[instance]
    if access.rights is None:
        return True
    if subject.kind == "ApplicationSet":
        return fleet.appset(instance, subject.namespace, subject.name) is not None
    if subject.kind == "Application":
        return fleet.app(instance, subject.namespace, subject.name) is not None
    if subject.kind == "AppProject":
        return access.sees_project(subject.name)
    if subject.kind == "ConfigMap":
        # Argo CD has no right for these, and a finding about one names the ApplicationSets that use it.
        appsets = fleet.instances[instance].contents.of(APPLICATION_SET).values()
        return access.sees_all_clusters and all(map(access.sees_appset, appsets))
    return access.sees_all_clusters


def narrowed(fleet: Fleet, instance: str, findings: Sequence[Finding]) -> Iterator[FleetFinding]:
    """Yields those whose subject the viewer may see, in their guarded wording unless the viewer sees everything."""
    is_guarded = bool(findings) and not fleet.sees_everything(instance)
    for each in findings:
        if _sees_subject(fleet, instance, each.subject):
            others = tuple(str(other) for other in each.also_about if _sees_subject(fleet, instance, other))
            if is_guarded and (each.guarded_message or each.guarded_fix):
                each = replace(each, message=each.guarded_message or each.message, fix=each.guarded_fix or each.fix)
            yield FleetFinding(instance, each, also_about=others)
