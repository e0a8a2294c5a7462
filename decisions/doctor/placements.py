"""Findings about Placements. They name no ApplicationSet, since whoever sees a Placement may not see those."""

from collections.abc import Iterable

from decisions import ocm
from decisions.doctor import fixes
from decisions.doctor.diagnosis import ChainLink, Diagnosis
from decisions.ocm.engine import Scheduling
from decisions.ocm.filters import covers
from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.kube.objects import ObjectName, dig, list_at, text_at
from inventory.wording import listed

PLACEMENT_MISCONFIGURED = finding_code("placement-misconfigured", "error")
CLUSTERSET_UNBOUND = finding_code("clusterset-unbound", "error")
PLACEMENT_NO_OUTAGE_TOLERATION = finding_code("placement-no-outage-toleration", "warning")

_EMPTIED = "OCM empties its decisions, and Argo CD deletes the Applications made from them"


def _finding(code: str, scheduling: Scheduling, message: str, fix: str, sets: Iterable[str] = ()) -> Finding:
    stored = (name for name in sets if scheduling.hub.snapshot.get(ocm.CLUSTER_SET, "", name))
    others = tuple(Subject(ocm.CLUSTER_SET.kind, "", name) for name in stored)
    return Finding(code, Subject(ocm.PLACEMENT.kind, *scheduling.name), message, fix, also_about=others)


def diagnose_placement(scheduling: Scheduling) -> list[Diagnosis]:
    if scheduling.paused:
        return []
    return [each for each in (_misconfigured(scheduling), _unbound(scheduling)) if each]


def _refused_cel(scheduling: Scheduling) -> str:
    """Gives the controller's own error about one of the present CEL expressions, if it reports one."""
    for condition in list_at(scheduling.placement, "status", "conditions"):
        message = text_at(condition, "message")
        if (condition.get("type"), condition.get("status")) == ("PlacementMisconfigured", "True") and any(
            f"| {source}\n" in message for each in scheduling.predicates for source in each.expressions
        ):
            return message.splitlines()[0]
    return ""


def _misconfigured(scheduling: Scheduling) -> Diagnosis | None:
    problem = scheduling.misconfigured or scheduling.invalid_group
    if scheduling.stuck:
        message = f"{scheduling.stuck}. OCM leaves its decisions as they are, so its Applications follow no change."
        if broken_set := scheduling.hub.first_invalid_set(scheduling.placement):
            fix = fixes.kubectl_on("edit", ocm.CLUSTER_SET, ObjectName("", broken_set))
            finding = _finding(PLACEMENT_MISCONFIGURED, scheduling, message, fix, [broken_set])
            return Diagnosis(finding, ChainLink.CLUSTER_SET)
    elif scheduling.misconfigured:
        message = f"{problem}. {_EMPTIED}."
    elif problem:
        message = (
            f"{problem}. OCM drops the decisions from that group on, and Argo CD deletes their Applications; "
            "with no decision left, it freezes them."
        )
    elif refusal := _refused_cel(scheduling):
        message = f"OCM cannot compile a CEL expression ({refusal}). {_EMPTIED}."
    else:
        return None
    fix = fixes.kubectl_on("edit", ocm.PLACEMENT, scheduling.name, comment=f"correct {problem.path}" if problem else "")
    return Diagnosis(_finding(PLACEMENT_MISCONFIGURED, scheduling, message, fix), ChainLink.PLACEMENT)


def _unbound(scheduling: Scheduling) -> Diagnosis | None:
    hub, namespace = scheduling.hub, scheduling.name.namespace
    snapshot, needed = hub.snapshot, {ocm.CLUSTER_SET, ocm.CLUSTER_SET_BINDING}
    left_out = needed & hub.left_out
    if needed & snapshot.unreadable.keys() or (left_out and (scheduling.real or left_out == needed)):
        return None
    eligible, unbound = hub.eligible_sets(scheduling.placement), hub.unbound_sets(scheduling.placement)
    if eligible and not unbound:
        return None
    existing = sorted(name.name for name in snapshot.of(ocm.CLUSTER_SET))
    absent = [name for name in unbound if name not in existing]
    have_bindings = all(snapshot.get(ocm.CLUSTER_SET_BINDING, namespace, name) for name in absent)
    if absent and have_bindings and ocm.CLUSTER_SET in left_out:
        return None

    effect = "OCM leaves those clusters out, and Argo CD deletes their Applications" if eligible else _EMPTIED
    if not unbound:
        cause = f"No ManagedClusterSet is bound to `{namespace}`, so the Placement has no cluster to choose from"
        objects = [fixes.binding(namespace, existing[0] if existing else "YOUR-CLUSTER-SET")]
    elif absent:
        cause = f"The Placement names cluster set {listed(absent)}, which does not exist and so cannot be bound"
        objects = [*map(fixes.cluster_set, absent), *(fixes.binding(namespace, name) for name in unbound)]
    else:
        cause = f"The Placement names cluster set {listed(unbound)}, which is not bound to `{namespace}`"
        objects = [fixes.binding(namespace, name) for name in unbound]
        bindings = snapshot.in_namespace(ocm.CLUSTER_SET_BINDING, namespace)
        if any(dig(each, "spec", "clusterSet") in unbound for each in bindings):
            cause += " (a binding counts only if it has the set's own name)"
    is_mechanical = not absent and (bool(unbound) or len(existing) == 1)
    comment = (
        "" if is_mechanical or not existing else f"or use another of the sets that exist: {', '.join(existing[:20])}"
    )
    finding = _finding(CLUSTERSET_UNBOUND, scheduling, f"{cause}. {effect}.", fixes.as_yaml(objects, comment), unbound)
    return Diagnosis(finding, ChainLink.CLUSTER_SET if absent else ChainLink.BINDING, objects if is_mechanical else [])


def diagnose_outage(scheduling: Scheduling) -> Diagnosis | None:
    """Reports a Placement that drops unreachable clusters. Call it only where Argo CD may delete their apps."""
    lasting = [each for each in scheduling.tolerations if each.get("tolerationSeconds", 1) > 0]
    missing = [
        key
        for key in ocm.OUTAGE_TAINTS
        if not any(covers(each, {"key": key, "effect": "NoSelect"}) for each in lasting)
    ]
    if not missing or scheduling.paused:
        return None
    message = (
        f"The Placement does not tolerate the taint {' or '.join(f'`{key}`' for key in missing)}, so OCM drops a "
        "cluster as soon as it loses contact with it. Argo CD then deletes that cluster's Applications."
    )
    fix = fixes.tolerate(scheduling.placement, missing)
    return Diagnosis(_finding(PLACEMENT_NO_OUTAGE_TOLERATION, scheduling, message, fix), ChainLink.PLACEMENT)
