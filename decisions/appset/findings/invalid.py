"""Applications that the application controller will refuse."""

from collections.abc import Callable, Iterable, Iterator

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import TemplateFinding
from inventory.argocd.finding import Finding, Subject
from inventory.argocd.validation import APP_INVALID, InvalidReason
from inventory.argocd.validator import Validator
from inventory.kube.objects import Object, object_name
from inventory.wording import listed

_REQUIRED = {"spec", "spec.destination", "spec.source", "spec.sources"}


def checkable_apps(evaluation: Evaluation) -> list[Object]:
    """Gives the generated Applications, but for those that another finding explains."""
    erased = (name for name, fields in evaluation.generation.erased.items() if _REQUIRED.intersection(fields))
    explained = {"", *erased, *evaluation.duplicates, *evaluation.unknown_destinations}
    return [app.application for app in evaluation.generation.apps if app.name not in explained]


def invalid_findings(
    subject: Subject, apps: Iterable[Object], reasons_of: Callable[[Object], list[InvalidReason]]
) -> Iterator[TemplateFinding]:
    """Yields one finding for each field at fault, with the cause in the first Application that has it."""
    faults: dict[object, tuple[InvalidReason, list[str]]] = {}
    for app in apps:
        for reason in reasons_of(app):
            faults.setdefault((reason.ground, reason.path), (reason, []))[1].append(object_name(app).name)
    for reason, names in faults.values():
        verb, pronoun = ("is invalid:", "it") if len(names) == 1 else ("are invalid. In the first,", "them")
        message = f"{listed(names)} {verb} {reason.cause}. Argo CD will not sync {pronoun}."
        yield TemplateFinding(Finding(APP_INVALID, subject, message, reason.fix), ("spec", "template", *reason.path))


def invalid_generated(evaluation: Evaluation, validator: Validator) -> Iterator[TemplateFinding]:
    return invalid_findings(evaluation.appset.subject, checkable_apps(evaluation), validator.all_reasons)
