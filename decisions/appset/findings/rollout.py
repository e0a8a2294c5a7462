"""Applications that no step of a RollingSync selects."""

from collections.abc import Iterator, Mapping

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import TemplateFinding
from inventory.argocd.finding import Finding, finding_code
from inventory.kube.objects import Object, labels_of, list_at, text_at
from inventory.wording import listed

ROLLOUT_STEP_MISSING = finding_code("rollout-step-missing", "warning")


def _holds(expression: Object, labels: Mapping[str, str]) -> bool:
    """Tests one expression of a step. Any operator but `In` lets an Application without the label through."""
    key, operator = text_at(expression, "key"), text_at(expression, "operator")
    if key not in labels:
        return operator != "In"
    return operator == ("In" if labels[key] in list_at(expression, "values") else "NotIn")


def missing_steps(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    written = list_at(evaluation.appset.spec, "strategy", "rollingSync", "steps")
    if evaluation.is_rolling is False or not written:
        return
    steps = [list_at(step, "matchExpressions") for step in written]
    left_out = [
        name
        for name, app in evaluation.valid.items()
        if not any(all(_holds(each, labels_of(app.application)) for each in step) for step in steps)
    ]
    if left_out:
        opening = "Argo CD" if evaluation.is_rolling else "If progressive syncs are enabled, Argo CD"
        effect = f"{opening} turns automatic sync off, so such an Application must be synced by hand."
        finding = Finding(
            ROLLOUT_STEP_MISSING,
            evaluation.appset.subject,
            f"No step of the RollingSync selects {listed(left_out)}. {effect}",
            "Add a step to `strategy.rollingSync.steps` whose `matchExpressions` match its labels, or give it the "
            "labels of a step in the template.",
            guarded_message=f"No step of the RollingSync selects some of the Applications. {effect}",
        )
        yield TemplateFinding(finding, ("spec", "strategy", "rollingSync", "steps"))
