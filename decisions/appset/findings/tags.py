"""Template tags that survive rendering."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

import orjson

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import TemplateFinding
from decisions.appset.generate import Generated
from decisions.appset.generators.flatten import flatten
from decisions.base.errors import FieldPath, path_text
from inventory.argocd.finding import Finding, finding_code
from inventory.wording import listed

TEMPLATE_UNRESOLVED = finding_code("template-unresolved", "warning")
_TAG = re.compile(r"\{\{[^{}]{0,200}\}\}")
_NO_VALUE = "<no value>"
_KEYS_NAMED = 40


def _strings(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(key, (*path, key))
            yield from _strings(item, (*path, key))


def unresolved(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    spec = evaluation.appset.spec
    mark = _NO_VALUE if spec.get("goTemplate") else "{{"
    pattern = re.compile(_NO_VALUE) if spec.get("goTemplate") else _TAG
    apps = [app for app in evaluation.generation.apps if mark.encode() in orjson.dumps(app.application)]
    for app in apps[:100]:
        left = {tag: path for path, text in _strings(app.application, ()) for tag in pattern.findall(text)}
        if left:
            yield _unresolved_finding(evaluation, apps, app, left)
            return


def _unresolved_finding(
    evaluation: Evaluation, apps: list[Generated], app: Generated, left: dict[str, FieldPath]
) -> TemplateFinding:
    spec = evaluation.appset.spec
    tag, path = next(iter(left.items()))
    keys = sorted(flatten(app.params) if spec.get("goTemplate") else app.params)
    named = ", ".join(f"`{key}`" for key in keys[:_KEYS_NAMED]) + (", ..." if len(keys) > _KEYS_NAMED else "")
    effect = "Argo CD reports no error and uses the text as it stands."
    fixed_spec, inner = None, tag.strip("{}- ")
    if tag == _NO_VALUE:
        fix = "Correct the key, or give it a `default`. To make a missing key an error:\n"
        fix += 'goTemplateOptions: ["missingkey=error"]'
    elif inner.startswith(".") and inner[1:] in keys:
        fix, fixed_spec = "# The tag is written in Go's language.\ngoTemplate: true", {**spec, "goTemplate": True}
    elif inner in keys:
        fix = f"Without `goTemplate`, a tag takes only a string that holds no tag itself; see what `{inner}` holds."
    else:
        close = difflib.get_close_matches(inner, keys[:1000], 1)
        fix = f"Did you mean `{{{{{close[0]}}}}}`? " if close else ""
        fix += "Use a key that exists, or add this one to every parameter set."
    finding = Finding(
        TEMPLATE_UNRESOLVED,
        evaluation.appset.subject,
        f"{listed(left)} survives rendering, first in `{path_text(path)}`, in {listed(each.name for each in apps)}. "
        f"{effect} The keys that exist: {named or 'none'}.",
        fix,
        guarded_message=f"A tag or `{_NO_VALUE}` survives rendering. {effect}",
        guarded_fix="Use a key that the generators give.",
    )
    return TemplateFinding(finding, ("spec", "template", *path), fixed_spec)
