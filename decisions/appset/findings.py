"""Mistakes in an ApplicationSet's elements, template and policy, each with its fix."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from decisions.appset.evaluate import Evaluation
from decisions.appset.generate import Generated
from decisions.appset.generators.flatten import flatten
from decisions.appset.generators.lists import LIST, refusal, refused_values
from decisions.appset.overrides import replicas_of
from decisions.appset.policy import POLICY, POLICY_OVERRIDE
from decisions.base.errors import FieldPath, path_text
from decisions.languages.templates.go.encoding import to_yaml
from decisions.languages.templates.go.printing import text_of
from decisions.languages.templates.go.values import deep_copy
from inventory.argocd.application import sources_of
from inventory.argocd.clusters import UNKNOWN_DESTINATION
from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.argocd.generators import generators_of, leaves
from inventory.kube.objects import Object, list_at, text_at
from inventory.wording import listed

LIST_VALUE_NOT_STRING = finding_code("list-value-not-string", "error")
DUPLICATE_APP_NAME = finding_code("duplicate-app-name", "error")
REPLICAS_INVALID = finding_code("replicas-invalid", "error")
REPLICAS_NO_TARGET = finding_code("replicas-no-target", "error")
TEMPLATE_UNRESOLVED = finding_code("template-unresolved", "warning")
SYNC_POLICY_IGNORED = finding_code("sync-policy-ignored", "warning")

_WORKLOAD_KINDS = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Rollout")
_COUNT = re.compile(r"[-+]?[0-9]{1,18}")
_TAG = re.compile(r"\{\{[^{}]{0,200}\}\}")
_NO_VALUE = "<no value>"
_KEYS_NAMED = 40
_LEFT_ALONE = "Argo CD neither creates, updates nor deletes those Applications; the others proceed."
_APP_FAILS = "The Application is created, but Argo CD cannot build its manifests, so it never syncs."


@dataclass(frozen=True)
class TemplateFinding:
    finding: Finding
    path: FieldPath = ()
    fixed_spec: Object | None = None  # where the fix is mechanical


def template_findings(evaluation: Evaluation) -> list[TemplateFinding]:
    checks = (_list_values, _duplicates, _destinations, _replica_counts, _unresolved, policy_findings)
    return [found for check in checks for found in check(evaluation)]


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


def _list_values(evaluation: Evaluation) -> Iterator[TemplateFinding]:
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


def _duplicates(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    if not evaluation.duplicates:
        return
    name = next(iter(evaluation.duplicates))
    one, other, *_ = (flatten(app.params) for app in evaluation.generation.apps if app.name == name)
    telling = [key for key in one if one[key] != other.get(key)]
    fix = f"Put a parameter that tells them apart into `metadata.name`: {listed(telling)}."
    effect = "This version of Argo CD uses only the first of each name." if name in evaluation.valid else _LEFT_ALONE
    finding = Finding(
        DUPLICATE_APP_NAME,
        evaluation.appset.subject,
        f"Several Applications get the name {listed(evaluation.duplicates)}. {effect}",
        fix if telling else "The generators give the same parameter set twice; remove one.",
        guarded_message=f"Several Applications get the same name. {effect}",
        guarded_fix="Put a parameter that tells them apart into `metadata.name`.",
    )
    yield TemplateFinding(finding, ("spec", "template", "metadata", "name"))


def _destinations(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    if faults := evaluation.unknown_destinations:
        finding = Finding(
            UNKNOWN_DESTINATION,
            evaluation.appset.subject,
            f"The destination of {listed(faults)} is invalid: {next(iter(faults.values()))}. {_LEFT_ALONE}",
            "Register the cluster (`argocd cluster add`), or give `destination` the name or the server of one that is.",
            guarded_message=f"The destination of some Applications is not a registered cluster. {_LEFT_ALONE}",
        )
        yield TemplateFinding(finding, ("spec", "template", "spec", "destination"))


def is_count(count: Any) -> bool:
    return isinstance(count, int) or _COUNT.fullmatch(count) is not None


def _replica_counts(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    faults = {
        app.name: each
        for app in evaluation.generation.apps
        for each in replicas_of(app.application)
        if not is_count(each["count"])
    }
    if faults:
        first = next(iter(faults.values()))
        hint = " Go prints a large number with an exponent: pipe it through `int`." if "e+" in first["count"] else ""
        finding = Finding(
            REPLICAS_INVALID,
            evaluation.appset.subject,
            f"In {listed(faults)}, a kustomize replica count is not an integer: `{first['name']}` has "
            f"`{first['count'][:100]}`. {_APP_FAILS}",
            f"Give every parameter set a whole number for the count.{hint}",
            guarded_message=f"A kustomize replica count is not an integer. {_APP_FAILS}",
        )
        yield TemplateFinding(finding, ("spec", "template", "spec", "source", "kustomize", "replicas"))


def no_target_finding(appset: Subject, apps: list[str], name: str, workloads: list[str]) -> TemplateFinding:
    finding = Finding(
        REPLICAS_NO_TARGET,
        appset,
        f"In {listed(apps)}, the kustomize replicas entry `{name}` matches no workload. {_APP_FAILS}",
        f"Name a Deployment or StatefulSet of the source{': ' + listed(workloads) if workloads else ''}.",
        guarded_message=f"A kustomize replicas entry matches no workload. {_APP_FAILS}",
        guarded_fix="Name a Deployment or StatefulSet of the source.",
    )
    return TemplateFinding(finding, ("spec", "template", "spec", "source", "kustomize", "replicas"))


def replica_targets(
    evaluation: Evaluation, live: Mapping[str, tuple[Object, list[Object]]]
) -> Iterator[TemplateFinding]:
    """Finds replica entries that match no workload of the live Application with the same source.

    `live` maps a name to the Application and its resources.
    """

    def origins(application: Object) -> list[tuple[str, ...]]:
        keys = ("repoURL", "path", "targetRevision")
        return [tuple(text_at(source, key) for key in keys) for source in sources_of(application)]

    faults: dict[str, tuple[list[str], list[str]]] = {}
    for name, (application, resources) in live.items():
        generated = evaluation.valid[name].application
        if not resources or origins(application) != origins(generated):
            continue
        workloads = [each["name"] for each in resources if each["kind"] in _WORKLOAD_KINDS]
        # kustomize also knows a workload by the name that it had before any prefix or suffix.
        for replica in replicas_of(generated):
            if not any(replica["name"] in workload for workload in workloads):
                faults.setdefault(replica["name"], ([], workloads))[0].append(name)
    for target, (apps, workloads) in faults.items():
        yield no_target_finding(evaluation.appset.subject, apps, target, workloads)


def _strings(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(key, (*path, key))
            yield from _strings(item, (*path, key))


def _unresolved(evaluation: Evaluation) -> Iterator[TemplateFinding]:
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
