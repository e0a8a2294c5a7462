"""Mistakes in an ApplicationSet's generators, template and policy, each with its fix."""

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import TemplateFinding
from decisions.appset.findings.elements import list_values
from decisions.appset.findings.patches import PATCH_ERASES_FIELD, erasing_patches
from decisions.appset.findings.policy import policy_findings
from decisions.appset.findings.refused import destinations, duplicates
from decisions.appset.findings.replicas import refused_counts, replica_counts
from decisions.appset.findings.rollout import missing_steps
from decisions.appset.findings.selectors import SELECTOR_MISPLACED, misplaced_selectors
from decisions.appset.findings.tags import unresolved
from inventory.argocd.finding import Finding

# These mistakes give no error that names them, so a what-if reports them too.
SILENT_MISTAKES = (replica_counts, refused_counts, misplaced_selectors, erasing_patches, missing_steps)


def template_findings(evaluation: Evaluation) -> list[TemplateFinding]:
    checks = (list_values, duplicates, destinations, unresolved, policy_findings, *SILENT_MISTAKES)
    return [found for check in checks for found in check(evaluation)]


def explains_error(finding: Finding) -> bool:
    """Tells whether the finding accounts for an error that the ApplicationSet's controller reports."""
    return finding.severity == "error" or finding.code == PATCH_ERASES_FIELD


def explains_outcome(finding: Finding) -> bool:
    """Tells whether the finding says why the live Applications are not the generated ones."""
    return explains_error(finding) or finding.code == SELECTOR_MISPLACED
