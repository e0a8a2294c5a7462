"""Replica counts that cannot be built, or that the API server refuses."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from decisions.appset.evaluate import Evaluation
from decisions.appset.findings.base import TemplateFinding
from decisions.appset.overrides import replicas_of
from inventory.argocd.application import sources_of
from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.kube.objects import GroupKind, Object, dig, group_kind, text_at
from inventory.wording import listed

REPLICAS_INVALID = finding_code("replicas-invalid", "error")
REPLICAS_NO_TARGET = finding_code("replicas-no-target", "error")
_WORKLOAD_KINDS = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Rollout")
_BUILT_IN_WORKLOADS = {
    GroupKind("", "ReplicationController"),
    *(GroupKind("apps", kind) for kind in ("Deployment", "StatefulSet", "ReplicaSet")),
}
_MOST_REPLICAS = 2**31 - 1
_COUNT = re.compile(r"[-+]?[0-9]{1,18}")
_APP_FAILS = "The Application is created, but Argo CD cannot build its manifests, so it never syncs."


def is_count(count: Any) -> bool:
    return isinstance(count, int) or _COUNT.fullmatch(count) is not None


def replica_counts(evaluation: Evaluation) -> Iterator[TemplateFinding]:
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


def _is_out_of_range(count: Any) -> bool:
    return isinstance(count, int) and not 0 <= count <= _MOST_REPLICAS


def refused_counts(evaluation: Evaluation) -> Iterator[TemplateFinding]:
    """Finds the counts that kustomize writes into a workload, which the API server then refuses."""
    faults = {
        app.name: each
        for app in evaluation.generation.apps
        for each in replicas_of(app.application)
        if is_count(each["count"]) and _is_out_of_range(int(each["count"]))
    }
    if faults:
        first = next(iter(faults.values()))
        outcome = "The Application is created, but the API server refuses the workload, so its sync fails."
        finding = Finding(
            REPLICAS_INVALID,
            evaluation.appset.subject,
            f"In {listed(faults)}, a kustomize replica count is out of range: `{first['name']}` has "
            f"`{first['count']}`. {outcome}",
            f"Give every parameter set a count from 0 to {_MOST_REPLICAS:,}.",
            guarded_message=f"A kustomize replica count is out of range. {outcome}",
        )
        yield TemplateFinding(finding, ("spec", "template", "spec", "source", "kustomize", "replicas"))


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
