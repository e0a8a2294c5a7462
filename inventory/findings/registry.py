"""The registry of checks. They run on demand, and their results are cached until the data changes."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypedDict

from django.utils import timezone

from inventory.argocd.finding import Finding, Severity, Subject
from inventory.caching import Memo
from inventory.index.instances import InstanceView
from inventory.kube.objects import APPLICATION_SET
from inventory.query.fleet import Fleet

# Reads one instance's objects other than Applications, for no viewer in particular.
ObjectCheck = Callable[[InstanceView], Iterable[Finding]]


class FleetFinding(NamedTuple):
    instance: str
    finding: Finding
    removed_in: str = ""  # the Kubernetes release, for `deprecated-api`
    also_about: tuple[str, ...] = ()  # further objects of this instance


class FindingRow(TypedDict):
    instance: str
    code: str
    severity: Severity
    object: str
    message: str
    fix: str
    removed_in: str
    also_about: list[str]


# Reads the apps that one viewer may see, and names nothing else.
FleetCheck = Callable[[Fleet], Iterable[FleetFinding]]

OBJECT_CHECKS: list[ObjectCheck] = []
FLEET_CHECKS: list[FleetCheck] = []
UNCACHED_CHECKS: list[FleetCheck] = []

_object_findings: Memo[list[Finding]] = Memo(1024)
_fleet_findings: Memo[list[FindingRow]] = Memo(8)


def object_check(check: ObjectCheck) -> ObjectCheck:
    """Registers a check on one instance's objects. A viewer gets the findings whose subject they may see."""
    OBJECT_CHECKS.append(check)
    return check


def fleet_check(check: FleetCheck) -> FleetCheck:
    """Registers a check on the apps that one viewer may see. Its findings must name nothing else."""
    FLEET_CHECKS.append(check)
    return check


def uncached_check(check: FleetCheck) -> FleetCheck:
    """Registers a fleet check whose result can change while the data does not. It runs on every request."""
    UNCACHED_CHECKS.append(check)
    return check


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


def _row(found: FleetFinding, guarded: bool = False) -> FindingRow:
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


def _rows_of_objects(fleet: Fleet, view: InstanceView) -> Iterator[FindingRow]:
    row, guarded = view.row, not fleet.sees_everything(view.name)
    stamp = (view.contents, row.unreadable, row.baseline_kinds, row.api_resources)
    for check in OBJECT_CHECKS:
        for finding in _object_findings.get((row.token, check), stamp, lambda check=check: list(check(view))):  # type: ignore[misc]
            if _sees_subject(fleet, view.name, finding.subject):
                yield _row(FleetFinding(view.name, finding), guarded)


def _order(row: FindingRow) -> tuple[str, ...]:
    return row["severity"], row["code"], row["instance"], row["object"], row["message"]


def finding_rows(fleet: Fleet) -> list[FindingRow]:
    """Returns the viewer's findings, errors first. The list is cached, so do not change it."""

    def collect() -> list[FindingRow]:
        rows = [row for view in fleet.instances.values() for row in _rows_of_objects(fleet, view)]
        rows += [_row(found) for check in FLEET_CHECKS for found in check(fleet)]
        return sorted(rows, key=_order)

    # Some findings depend on how long a state has lasted.
    minute = int(timezone.now().timestamp()) // 60
    cached = _fleet_findings.get(fleet.viewer, (fleet.stamp, minute), collect)
    # Outside the cache's lock, since a saved question may itself ask for the findings.
    fresh = [_row(found) for check in UNCACHED_CHECKS for found in check(fleet)]
    return sorted([*cached, *fresh], key=_order) if fresh else cached
