"""A sync policy that the controller overrides."""

from collections.abc import Iterator

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import TemplateFinding
from decisions.appset.policy import POLICY, POLICY_OVERRIDE
from inventory.argocd.finding import Finding, finding_code

SYNC_POLICY_IGNORED = finding_code("sync-policy-ignored", "warning")


def policy_findings(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    policy = evaluation.policy
    if policy.is_ignored:
        finding = Finding(
            SYNC_POLICY_IGNORED,
            evaluation.appset.subject,
            f"The ApplicationSet asks for `applicationsSync: {policy.asked}`, but the controller's own policy, "
            f"`{policy.effective}`, overrides it. Argo CD {'deletes' if policy.deletes else 'keeps'} the Applications "
            "that are no longer generated.",
            f"# In argocd-cmd-params-cm, remove {POLICY} or add this, then restart the controller:\n"
            f'{POLICY_OVERRIDE}: "true"',
        )
        yield TemplateFinding(finding, ("spec", "syncPolicy", "applicationsSync"))
