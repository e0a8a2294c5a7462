"""Replica counts that cannot be built, or that the API server refuses."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import TemplateFinding
from decisions.appset.overrides import replicas_of
from decisions.base.snapshot import LiveApplications
from decisions.base.visibility import Visibility
from inventory.argocd.application import sources_of
from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.kube.objects import GroupKind, Object, ObjectName, dig, group_kind, text_at
from inventory.wording import listed

REPLICAS_INVALID = finding_code("replicas-invalid", "error")
REPLICAS_NO_TARGET = finding_code("replicas-no-target", "error")
_WORKLOAD_KINDS = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Rollout")
_BUILT_IN_WORKLOADS = {
    GroupKind("", "ReplicationController"),
    *(GroupKind("apps", kind) for kind in ("Deployment", "StatefulSet", "ReplicaSet")),
}
_REPLICAS_PATH = ("spec", "template", "spec", "source", "kustomize", "replicas")
_MOST_REPLICAS = 2**31 - 1
_COUNT = re.compile(r"[-+]?[0-9]{1,18}")
_APP_FAILS = "The Application is created, but Argo CD cannot build its manifests, so it never syncs."


def is_count(count: Any) -> bool:
    return isinstance(count, int) or _COUNT.fullmatch(count) is not None


def _is_out_of_range(count: Any) -> bool:
    return isinstance(count, int) and not 0 <= count <= _MOST_REPLICAS


def _entries_where(evaluation: Evaluation, is_wrong: Callable[[Any], bool]) -> dict[str, Object]:
    """Gives each Application's last replicas entry with such a count."""
    apps = evaluation.generation.apps
    return {app.name: each for app in apps for each in replicas_of(app.application) if is_wrong(each["count"])}


def _count_finding(appset: Subject, entries: dict[str, Object], fault: str, outcome: str, fix: str) -> TemplateFinding:
    first = next(iter(entries.values()))
    example = f"`{first['name']}` has `{str(first['count'])[:100]}`"
    message = f"In {listed(entries)}, a kustomize replica count is {fault}: {example}. {outcome}"
    guarded = f"A kustomize replica count is {fault}. {outcome}"
    return TemplateFinding(Finding(REPLICAS_INVALID, appset, message, fix, guarded), _REPLICAS_PATH)


def replica_counts(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    if entries := _entries_where(evaluation, lambda count: not is_count(count)):
        fix = "Give every parameter set a whole number for the count."
        if "e+" in next(iter(entries.values()))["count"]:
            fix += " Go prints a large number with an exponent: pipe it through `int`."
        yield _count_finding(evaluation.appset.subject, entries, "not an integer", _APP_FAILS, fix)


def refused_counts(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    """Finds the counts that kustomize writes into a workload, which the API server then refuses."""
    if entries := _entries_where(evaluation, lambda count: is_count(count) and _is_out_of_range(int(count))):
        outcome = "The Application is created, but the API server refuses the workload, so its sync fails."
        fix = f"Give every parameter set a count from 0 to {_MOST_REPLICAS:,}."
        yield _count_finding(evaluation.appset.subject, entries, "out of range", outcome, fix)


def replicas_refusal(obj: Object) -> str:
    """Says why the API server refuses a rendered workload's replica count, if it does."""
    count = dig(obj, "spec", "replicas")
    if group_kind(obj) not in _BUILT_IN_WORKLOADS or not _is_out_of_range(count):
        return ""
    name = text_at(obj, "metadata", "name")
    return f"the API server refuses {obj['kind']} `{name}`, since {count} is not a valid number of replicas"


def no_target_finding(appset: Subject, apps: list[str], name: str, workloads: list[str]) -> TemplateFinding:
    finding = Finding(
        REPLICAS_NO_TARGET,
        appset,
        f"In {listed(apps)}, the kustomize replicas entry `{name}` matches no workload. {_APP_FAILS}",
        f"Name a Deployment or StatefulSet of the source{': ' + listed(workloads) if workloads else ''}.",
        guarded_message=f"A kustomize replicas entry matches no workload. {_APP_FAILS}",
        guarded_fix="Name a Deployment or StatefulSet of the source.",
    )
    return TemplateFinding(finding, _REPLICAS_PATH)


def _origins(application: Object) -> list[list[str]]:
    return [[text_at(each, key) for key in ("repoURL", "path", "targetRevision")] for each in sources_of(application)]


def live_replica_findings(evaluation: Evaluation, live: LiveApplications, access: Visibility) -> list[TemplateFinding]:
    """Finds replica entries that match no workload of the live Application with the same source."""
    namespace = evaluation.appset.name.namespace
    scaled = [ObjectName(namespace, name) for name, app in evaluation.valid.items() if replicas_of(app.application)]
    apps = {name: app for name, app in live.get(scaled).items() if access.application(app)}
    resources = live.resources(apps)
    faults: dict[str, tuple[list[str], list[str]]] = {}
    for name, application in apps.items():
        generated = evaluation.valid[name.name].application
        if not resources.get(name) or _origins(application) != _origins(generated):
            continue
        workloads = [each["name"] for each in resources[name] if each["kind"] in _WORKLOAD_KINDS]
        # kustomize also knows a workload by the name that it had before any prefix or suffix.
        for replica in replicas_of(generated):
            if not any(replica["name"] in workload for workload in workloads):
                faults.setdefault(replica["name"], ([], workloads))[0].append(name.name)
    subject = evaluation.appset.subject
    return [no_target_finding(subject, names, target, workloads) for target, (names, workloads) in faults.items()]
