"""What a change to the hub does to the decisions."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple, TypedDict

from decisions import ocm
from decisions.base.errors import Unknown
from decisions.base.snapshot import Snapshot, changed_names
from decisions.ocm.engine import Scheduling
from decisions.ocm.groups import decision_objects
from decisions.ocm.hub import Hub, RealDecisions, decided_names, parse_time
from inventory.kube.objects import Object, ObjectName, dig, labels_of, list_at, map_at, object_name

DEFAULT_SET = "default"
_EXPIRIES_DECIDED = 5  # each costs as much as the change itself


class DecisionMove(TypedDict):
    """The clusters that a Placement gains and loses."""

    placement: str
    added: list[str]
    removed: list[str]


class PostponedRemoval(TypedDict):
    """A cluster that a Placement keeps only until a toleration runs out."""

    placement: str
    cluster: str
    at: str


class Expiry(NamedTuple):
    """The moment at which some tolerations run out, if the taints are still there."""

    seconds: int  # from now
    removals: list[PostponedRemoval]
    snapshot: Snapshot | None = None  # the hub at that moment, if it shows all these removals


@dataclass
class Redecision:
    snapshot: Snapshot
    moves: list[DecisionMove] = field(default_factory=list)
    unknown: dict[ObjectName, Unknown] = field(default_factory=dict)  # by Placement
    later: list[PostponedRemoval] = field(default_factory=list)
    expiries: list[Expiry] = field(default_factory=list)  # `later` by its moments, the soonest first


def _admitted(before: Snapshot, cluster: Object) -> Object:
    """The ManagedCluster as OCM's webhook would store it."""

    def identity(taint: Object) -> tuple[str, ...]:
        return tuple(taint.get(key) or "" for key in ("key", "value", "effect"))

    stored = before.of(ocm.MANAGED_CLUSTER)
    stamps = {
        identity(taint): {"timeAdded": taint["timeAdded"]}
        for taint in list_at(stored.get(object_name(cluster)), "spec", "taints")
        if taint.get("timeAdded")
    }
    taints = [{**stamps.get(identity(taint), {}), **taint} for taint in list_at(cluster, "spec", "taints")]
    labels = labels_of(cluster)
    # The default set is a feature gate that we cannot read, but it leaves a set and a label on every cluster.
    if (
        not labels.get(ocm.CLUSTER_SET_LABEL)
        and before.get(ocm.CLUSTER_SET, "", DEFAULT_SET)
        and all(labels_of(each).get(ocm.CLUSTER_SET_LABEL) for each in stored.values())
    ):
        labels = {**labels, ocm.CLUSTER_SET_LABEL: DEFAULT_SET}
    return {
        **cluster,
        "metadata": {**map_at(cluster, "metadata"), "labels": labels},
        "spec": {**map_at(cluster, "spec"), "taints": taints},
    }


def redecide(before: Snapshot, after: Snapshot, now: datetime) -> Redecision:
    """Rewrite `after`'s PlacementDecisions as the controller would, as far as the change is the cause.

    A decision object that the change itself sets or removes is taken as it is.
    """
    result = _decide(before, after, now)
    by_delay: dict[int, list[PostponedRemoval]] = defaultdict(list)
    for each in result.later:
        by_delay[math.ceil((datetime.fromisoformat(each["at"]) - now).total_seconds())].append(each)
    tainted = {ObjectName("", each["cluster"]) for each in result.later}
    for seconds, removals in sorted(by_delay.items()):
        snapshot = None
        if len(result.expiries) < _EXPIRIES_DECIDED:
            old, new = (_with_older_taints(before, side, tainted, now, seconds) for side in (before, after))
            then = _decide(old, new, now)
            if then.unknown.keys() <= result.unknown.keys() and _shows(then.snapshot, removals):
                snapshot = then.snapshot
        result.expiries.append(Expiry(seconds, removals, snapshot))
    return result


def _with_older_taints(
    before: Snapshot, side: Snapshot, names: set[ObjectName], now: datetime, seconds: int
) -> Snapshot:
    """Ages some clusters' taints. To move the clock instead would also expire the scores, which are renewed."""

    def older(taint: Object) -> Object:
        added = parse_time(taint.get("timeAdded")) or now
        try:
            return {**taint, "timeAdded": (added - timedelta(seconds=seconds)).isoformat()}
        except OverflowError:
            return taint

    stored = side.of(ocm.MANAGED_CLUSTER)
    clusters = (_admitted(before, stored[name]) for name in names & stored.keys())
    return side.changed(
        {**each, "spec": {**each["spec"], "taints": list(map(older, each["spec"]["taints"]))}} for each in clusters
    )


def _shows(snapshot: Snapshot, removals: list[PostponedRemoval]) -> bool:
    decisions = RealDecisions(snapshot)
    return not any(each["cluster"] in decisions.clusters(placement_name(each)) for each in removals)


def placement_name(removal: PostponedRemoval) -> ObjectName:
    return ObjectName(*removal["placement"].split("/", 1))


def _decide(before: Snapshot, after: Snapshot, now: datetime) -> Redecision:
    changed = {kind: changed_names(before, after, kind) for kind in ocm.API_VERSIONS}
    if not any(changed.values()):
        return Redecision(after)
    clusters = after.of(ocm.MANAGED_CLUSTER)
    after = after.changed(_admitted(before, clusters[name]) for name in changed[ocm.MANAGED_CLUSTER] & clusters.keys())
    old_hub = Hub(before, now)
    new_hub = Hub(after, now, earlier=old_hub)
    given = RealDecisions(after).objects
    touched = {name.name for name in changed[ocm.MANAGED_CLUSTER]} | {
        name.namespace for name in changed[ocm.ADD_ON_SCORE]
    }
    membership_changed = bool(touched or changed[ocm.CLUSTER_SET] or changed[ocm.CLUSTER_SET_BINDING])

    result = Redecision(after)
    put: list[Object] = []
    remove: list[Object] = []
    old_placements, new_placements = before.of(ocm.PLACEMENT), after.of(ocm.PLACEMENT)
    for name in sorted({*old_placements, *new_placements, *old_hub.real.objects, *given}):
        if not name.name:
            continue
        real, is_edited = old_hub.real.objects.get(name, []), name in changed[ocm.PLACEMENT]
        had = set(decided_names(real))
        written: list[Object] | None = None
        if given.get(name, []) != real:
            written = given.get(name, [])
        elif name not in new_placements:
            if is_edited:
                written = []  # the garbage collector takes them with their owner
            elif membership_changed and (before.imported or ocm.PLACEMENT in before.unreadable):
                result.unknown[name] = Unknown("its decisions are stored, but the Placement is not")
        elif is_edited or membership_changed:
            old = Scheduling(old_hub, old_placements[name]) if name in old_placements else None
            new = Scheduling(new_hub, new_placements[name])
            written = _rewrite(old, new, None if is_edited else touched, result)
            if written is not None and old and not real and not old.unknown:
                had = set(old.chosen)
        if written is None:
            continue
        remove += real
        put += written
        has = set(decided_names(written))
        if has != had:
            result.moves.append({"placement": str(name), "added": sorted(has - had), "removed": sorted(had - has)})
    result.snapshot = after.changed(put, [(ocm.PLACEMENT_DECISION, object_name(each)) for each in remove])
    return result


def _rewrite(
    old: Scheduling | None, new: Scheduling, touched: set[str] | None, result: Redecision
) -> list[Object] | None:
    """The Placement's new decision objects, or None where they stay. `touched` is None if it was edited itself."""
    if new.frozen:
        return None
    if new.missing_input:
        result.unknown[new.name] = new.missing_input
        return None
    if old is None or old.frozen or old.missing_input:
        old, affected = None, set(new.candidates | new.real)
    elif touched is None:
        affected = set(old.candidates | new.candidates | new.real)
    else:
        affected = (touched & (old.candidates | new.candidates | new.real)) | (old.candidates ^ new.candidates)
        if not affected:
            return None

    for name in sorted(affected):
        screening = new.screen(name)
        if screening.unknown and not (old and touched is None and _selects_alike(old, new)):
            result.unknown.setdefault(new.name, screening.unknown)
    if old and touched is not None and not new.is_per_cluster:
        new.screenings.update({name: old.screen(name) for name in new.candidates - affected})
    chosen = _new_choice(old, new, affected, result)

    for name in sorted(affected & chosen):
        deadline = new.screen(name).tolerated_until
        if deadline and not (old and old.screen(name).tolerated_until == deadline):
            result.later.append({"placement": str(new.name), "cluster": name, "at": deadline.isoformat()})
    if new.name in result.unknown and not new.real - chosen:
        return None
    if old and chosen == _baseline(old) and not _may_regroup(old, new, affected & chosen):
        return None
    return decision_objects(new.placement, chosen, new.hub)


def _selects_alike(old: Scheduling, new: Scheduling) -> bool:
    return old.placement.get("spec") == new.placement.get("spec") and old.hub.clusters == new.hub.clusters


def _baseline(old: Scheduling) -> frozenset[str]:
    """The real decision; where no controller has made one, what it would make."""
    return old.real if old.name in old.hub.real.objects else old.chosen


def _may_regroup(old: Scheduling, new: Scheduling, affected: set[str]) -> bool:
    strategy = dig(new.placement, "spec", "decisionStrategy")
    if strategy != dig(old.placement, "spec", "decisionStrategy"):
        return True
    if not affected or not dig(strategy, "groupStrategy", "decisionGroups"):
        return False
    names = _baseline(old)
    return decision_objects(old.placement, names, old.hub) != decision_objects(new.placement, names, new.hub)


def _new_choice(old: Scheduling | None, new: Scheduling, affected: set[str], result: Redecision) -> set[str]:
    if old is None:
        if new.unknown:
            return {name for name in new.real if new.screen(name).passes is not False}
        return set(new.chosen)
    baseline = _baseline(old)
    # A new obstacle removes a cluster even if we thought it was out already: our engine may be the one that is wrong.
    barred = {name for name in affected & baseline if new.screen(name).causes - old.screen(name).causes}
    if new.is_per_cluster and old.is_per_cluster:
        admitted = {name for name in affected if new.screen(name).passes and not old.screen(name).passes}
        return (set(baseline) - barred) | admitted
    if unknown := new.unknown or old.unknown:
        result.unknown.setdefault(new.name, unknown)
        return set(baseline) - barred
    if not barred and new.chosen == old.chosen:
        return set(baseline)
    overdue = {name for name in baseline - barred if not old.screen(name).passes and not new.screen(name).passes}
    return set(new.chosen) | overdue
