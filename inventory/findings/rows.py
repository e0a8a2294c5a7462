"""A finding as a row of the list."""

from typing import TypedDict

from inventory.argocd.finding import Severity
from inventory.findings.registry import FleetFinding


class FindingRow(TypedDict):
    instance: str
    code: str
    severity: Severity
    object: str
    message: str
    fix: str
    removed_in: str
    also_about: list[str]


def row_of(found: FleetFinding) -> FindingRow:
    instance, finding, removed_in, also_about = found
    return {
        "instance": instance,
        "code": finding.code,
        "severity": finding.severity,
        "object": str(finding.subject),
        "message": finding.message,
        "fix": finding.fix,
        "removed_in": removed_in,
        "also_about": list(also_about),
    }
