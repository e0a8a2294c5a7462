"""A `selector` that stands beside `clusters`, where it was meant to stand under it."""

from collections.abc import Iterator

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import TemplateFinding
from decisions.appset.generators.registry import kinds_of
from decisions.base.errors import FieldPath, path_text
from decisions.languages.templates.go.encoding import to_yaml
from decisions.languages.templates.go.values import deep_copy
from inventory.argocd.finding import Finding, finding_code
from inventory.kube.objects import Object, list_at, map_at, text_at
from inventory.wording import listed

SELECTOR_MISPLACED = finding_code("selector-misplaced", "warning")

_PARAMETERS = ("name", "nameNormalized", "server", "project", "clusters")
_PARAMETER_PREFIXES = ("metadata.labels.", "metadata.annotations.", "values.", "clusters.")


def _entries(holder: Object, path: FieldPath) -> Iterator[tuple[FieldPath, Object]]:
    for index, entry in enumerate(list_at(holder, "generators")):
        if isinstance(entry, dict):
            here = (*path, "generators", index)
            yield here, entry
            for kind in ("matrix", "merge"):
                yield from _entries(map_at(entry, kind), (*here, kind))


def _foreign_keys(selector: Object) -> list[str]:
    """Lists the selector's keys that the clusters generator never gives."""
    keys = [*map_at(selector, "matchLabels"), *(text_at(each, "key") for each in list_at(selector, "matchExpressions"))]
    return [
        key
        for key in dict.fromkeys(keys)
        if key not in _PARAMETERS and not key.startswith(_PARAMETER_PREFIXES) and "{{" not in key
    ]


def misplaced_selectors(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    appset = evaluation.appset
    for path, entry in _entries(appset.spec, ("spec",)):
        selector, where = map_at(entry, "selector"), path_text(path)
        kinds = [kind for kind in kinds_of(entry) if entry[kind] is not None]
        # A `clusters:` with nothing under it is null, and is dropped. A misspelt generator has its own warning.
        is_alone = not kinds and not any(each.startswith(f"{where}.") for each in appset.unknown_fields)
        keys = _foreign_keys(selector)
        if not keys or not (is_alone or kinds == ["clusters"]):
            continue
        filters = f"filters parameter sets, not cluster labels, and no parameter set has the key {listed(keys)}"
        if is_alone:
            message = (
                f"In {where}, `selector` is not indented under a generator. A `clusters:` with nothing under it is "
                f"null, so the entry gives no Applications. Even beside `clusters: {{}}`, a selector {filters}."
            )
        else:
            message = f"In {where}, `selector` is indented to sit beside `clusters`, not under it. There it {filters}."
        has_own = bool(map_at(entry, "clusters", "selector"))
        advice = "Merge it into the selector under `clusters`" if has_own else "Indent it under `clusters`"
        fix = f"# {advice}:\n{to_yaml([{'clusters': {'selector': selector}}])}"
        finding = Finding(
            SELECTOR_MISPLACED,
            appset.subject,
            f"{message} Argo CD reports no error, and treats what is not generated as removed.",
            fix,
        )
        yield TemplateFinding(finding, (*path, "selector"), None if has_own else _indented(appset.spec, path))


def _indented(spec: Object, path: FieldPath) -> Object:
    fixed: Object = deep_copy(spec)
    entry = dict(_entries(fixed, ("spec",)))[path]
    entry["clusters"] = {**map_at(entry, "clusters"), "selector": entry.pop("selector")}
    return fixed
