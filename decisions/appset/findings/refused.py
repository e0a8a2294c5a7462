"""Generated Applications that the controller leaves alone: repeated names and unknown destinations."""

from collections.abc import Iterator

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import LEFT_ALONE, TemplateFinding
from decisions.appset.generators.flatten import flatten
from inventory.argocd.clusters import UNKNOWN_DESTINATION
from inventory.argocd.finding import Finding, finding_code
from inventory.wording import listed

DUPLICATE_APP_NAME = finding_code("duplicate-app-name", "error")


def duplicates(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    if not evaluation.duplicates:
        return
    name = next(iter(evaluation.duplicates))
    one, other, *_ = (flatten(app.params) for app in evaluation.generation.apps if app.name == name)
    telling = [key for key in one if one[key] != other.get(key)]
    fix = f"Put a parameter that tells them apart into `metadata.name`: {listed(telling)}."
    effect = "This version of Argo CD uses only the first of each name." if name in evaluation.valid else LEFT_ALONE
    finding = Finding(
        DUPLICATE_APP_NAME,
        evaluation.appset.subject,
        f"Several Applications get the name {listed(evaluation.duplicates)}. {effect}",
        fix if telling else "The generators give the same parameter set twice; remove one.",
        guarded_message=f"Several Applications get the same name. {effect}",
        guarded_fix="Put a parameter that tells them apart into `metadata.name`.",
    )
    yield TemplateFinding(finding, ("spec", "template", "metadata", "name"))


def destinations(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    if faults := evaluation.unknown_destinations:
        why = next(iter(faults.values()))
        fix = (
            "Register the cluster (`argocd cluster add`), or give `destination` the name or the server of one that is."
        )
        finding = Finding(
            UNKNOWN_DESTINATION,
            evaluation.appset.subject,
            f"The destination of {listed(faults)} is invalid: {why}. {LEFT_ALONE}",
            fix if "cluster" in why else "Set exactly one of `name` and `server` in `destination`.",
            guarded_message=f"The destination of some Applications is not a registered cluster. {LEFT_ALONE}",
        )
        yield TemplateFinding(finding, ("spec", "template", "spec", "destination"))
