"""A `templatePatch` whose empty key erases part of the template."""

from collections.abc import Iterator

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import TemplateFinding
from inventory.argocd.finding import Finding, finding_code
from inventory.wording import listed

PATCH_ERASES_FIELD = finding_code("patch-erases-field", "warning")


def erasing_patches(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    by_field: dict[str, list[str]] = {}
    for app, fields in evaluation.generation.erased.items():
        for field in fields:
            by_field.setdefault(field, []).append(app)
    for field, apps in by_field.items():
        key = field.rpartition(".")[2]
        cause = (
            f"`templatePatch` renders `{key}:` with nothing under it. That is null, and erases the template's `{field}`"
        )
        finding = Finding(
            PATCH_ERASES_FIELD,
            evaluation.appset.subject,
            f"For {listed(filter(None, apps)) or 'some Applications'}, {cause}.",
            f"Move the line `{key}:` inside the condition that fills it. To erase the field, write `{key}: null`.",
            guarded_message=f"For some Applications, {cause}.",
        )
        yield TemplateFinding(finding, ("spec", "templatePatch"))
