"""A finding as a row of the list."""

from inventory.argocd.finding import MistakeRow, finding_row
from inventory.findings.registry import FleetFinding


class FindingRow(MistakeRow):
    removed_in: str
    also_about: list[str]


def row_of(found: FleetFinding) -> FindingRow:
    instance, finding, removed_in, also_about = found
    return {**finding_row(instance, finding), "removed_in": removed_in, "also_about": list(also_about)}
