"""A finding as a row of the list, in the wording that one viewer may read."""

from collections.abc import Iterator
from typing import TypedDict

from inventory.argocd.finding import Finding, Severity, Subject
from inventory.findings.registry import OBJECT_CHECKS, FleetFinding
from inventory.index.instances import InstanceMemo, InstanceView
from inventory.kube.objects import APPLICATION_SET
from inventory.query.fleet import Fleet

_object_findings: InstanceMemo[list[Finding]] = InstanceMemo()


class FindingRow(TypedDict):
    instance: str
    code: str
    severity: Severity
    object: str
    message: str
    fix: str
    removed_in: str
    also_about: list[str]


def row_of(found: FleetFinding, guarded: bool = False) -> FindingRow:
    instance, finding, removed_in, also_about = found
    hidden = guarded and bool(finding.guarded_message or finding.guarded_fix)
    return {
        "instance": instance,
        "code": finding.code,
        "severity": finding.severity,
        "object": str(finding.subject),
        "message": finding.guarded_message or finding.message if hidden else finding.message,
        "fix": finding.guarded_fix or finding.fix if hidden else finding.fix,
        "removed_in": removed_in,
        "also_about": list(also_about),
    }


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


def rows_of_objects(fleet: Fleet, view: InstanceView) -> Iterator[FindingRow]:
    """Narrows the findings of the object checks, which all viewers share, to this viewer."""
    stamp = (view.contents, view.facts)
    findings = _object_findings.get(view, stamp, lambda: [each for check in OBJECT_CHECKS for each in check(view)])
    guarded = bool(findings) and not fleet.sees_everything(view.name)
    for finding in findings:
        if _sees_subject(fleet, view.name, finding.subject):
            others = tuple(str(each) for each in finding.also_about if _sees_subject(fleet, view.name, each))
            yield row_of(FleetFinding(view.name, finding, also_about=others), guarded)
