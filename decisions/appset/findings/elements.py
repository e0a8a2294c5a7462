"""List elements that the controller refuses."""

from collections.abc import Iterator
from typing import Any

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import TemplateFinding
from decisions.appset.generators.lists import LIST, refusal, refused_values
from decisions.base.errors import path_text
from decisions.languages.templates.go.encoding import to_yaml
from decisions.languages.templates.go.printing import text_of
from decisions.languages.templates.go.values import deep_copy
from inventory.argocd.finding import Finding, finding_code
from inventory.argocd.generators import generators_of, leaves
from inventory.kube.objects import Object, list_at

LIST_VALUE_NOT_STRING = finding_code("list-value-not-string", "error")


def _dotted(prefix: str, value: Any) -> dict[str, str]:
    if not isinstance(value, dict | list):
        return {prefix: "" if value is None else text_of(value)}
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: text for name, item in pairs for key, text in _dotted(f"{prefix}.{name}", item).items()}


def _as_strings(element: Object) -> Object:
    """Quotes an element's values and turns nested keys into dotted ones, so that the template can stay."""
    fixed: Object = {}
    for key, value in element.items():
        if key != "values":
            fixed |= _dotted(key, value)
        elif isinstance(value, dict):
            fixed[key] = {path: text for name, item in value.items() for path, text in _dotted(name, item).items()}
        elif isinstance(value, list):
            fixed |= _dotted(key, value)
    return fixed


def list_values(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    if evaluation.appset.spec.get("goTemplate") or not evaluation.halted:
        return
    spec, faults = deep_copy(evaluation.appset.spec), []
    for path, kind, generator, _ in leaves(generators_of({"spec": spec})):
        elements = list_at(generator, "elements") if kind == LIST.key else []
        for index, element in enumerate(elements):
            if isinstance(element, dict) and (refused := next(refused_values(element), None)):
                elements[index] = _as_strings(element)
                faults.append(((*path, "elements", index), refused[0], refusal(element, *refused), elements[index]))
    if not faults:
        return
    element_path, key, what, fixed = faults[0]
    more = f"; {len(faults)} elements have such a value" if len(faults) > 1 else ""
    message = (
        f"In {path_text(element_path)}, {what}{more}. Without `goTemplate`, an element takes only strings and one "
        "`values` map of strings. Argo CD reports an error and changes none of the ApplicationSet's Applications."
    )
    fix = (
        "# Quote the values and write nested keys with dots; the template can stay as it is.\n"
        f"{to_yaml([fixed])}\n"
        "# Or set `goTemplate: true`, and start every tag with a dot, as in {{.env}}."
    )
    finding = Finding(LIST_VALUE_NOT_STRING, evaluation.appset.subject, message, fix)
    yield TemplateFinding(finding, (*element_path, *key), spec)
