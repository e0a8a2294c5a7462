"""An OCM hub's objects, indexed for deciding Placements."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from decisions import ocm
from decisions.base.errors import Unknown
from decisions.base.memo import memoized
from decisions.base.snapshot import Snapshot
from inventory.kube.objects import GroupKind, Object, ObjectName, dig, labels_of, list_at, map_at, object_name, text_at
from inventory.kube.selectors import SelectorError, from_label_selector

MEMBERSHIP_KINDS = (ocm.MANAGED_CLUSTER, ocm.CLUSTER_SET, ocm.CLUSTER_SET_BINDING)


def parse_time(text: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def decided_names(decision_objects: Iterable[Object]) -> list[str]:
    entries = (entry for obj in decision_objects for entry in list_at(obj, "status", "decisions"))
    return [name for entry in entries if (name := text_at(entry, "clusterName"))]


def placement_of(decision: Object) -> ObjectName:
    return ObjectName(object_name(decision).namespace, text_at(labels_of(decision), ocm.PLACEMENT_LABEL))


def selector_type(cluster_set: Object) -> str:
    return text_at(cluster_set, "spec", "clusterSelector", "selectorType") or "ExclusiveClusterSetLabel"


@dataclass(frozen=True)
class ManagedCluster:
    name: str
    obj: Object
    labels: dict[str, str]
    claims: dict[str, str]
    taints: list[Object]
    is_deleting: bool
    cel_view: Object = field(default_factory=dict)  # filled on first use

    @classmethod
    def read(cls, obj: Object) -> "ManagedCluster":
        claims = list_at(obj, "status", "clusterClaims")
        return cls(
            name=object_name(obj).name,
            obj=obj,
            labels=labels_of(obj),
            claims={text_at(claim, "name"): text_at(claim, "value") for claim in claims},
            taints=list_at(obj, "spec", "taints"),
            is_deleting=bool(dig(obj, "metadata", "deletionTimestamp")),
        )

    @property
    def urls(self) -> list[str]:
        return [text_at(each, "url").rstrip("/") for each in list_at(self.obj, "spec", "managedClusterClientConfigs")]


class RealDecisions:
    """What the controller last decided."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.objects: dict[ObjectName, list[Object]] = defaultdict(list)
        for _, decision in sorted(snapshot.of(ocm.PLACEMENT_DECISION).items()):
            self.objects[placement_of(decision)].append(decision)
        self.objects = dict(self.objects)

    def clusters(self, placement: ObjectName) -> list[str]:
        return decided_names(self.objects.get(placement, ()))

    @cached_property
    def _load(self) -> Counter[str]:
        return Counter(name for objects in self.objects.values() for name in decided_names(objects))

    def load_from_others(self, placement: ObjectName) -> Counter[str]:
        """How often each cluster is in the decisions of other Placements."""
        return self._load - Counter(self.clusters(placement))


class Hub:
    def __init__(self, snapshot: Snapshot, now: datetime, earlier: "Hub | None" = None) -> None:
        """With `earlier`, this is that hub after a change, and the decisions are still the earlier ones."""
        self.snapshot = snapshot
        self.now = now
        self.real: RealDecisions = earlier.real if earlier else RealDecisions(snapshot)
        # Files may simply leave a kind out, which must not read as "there are none".
        self.left_out: set[GroupKind] = {
            kind
            for kind in MEMBERSHIP_KINDS
            if snapshot.imported and not snapshot.of(kind) and (earlier is None or kind in earlier.left_out)
        }

    @cached_property
    def clusters(self) -> dict[str, ManagedCluster]:
        return {
            name.name: ManagedCluster.read(obj) for name, obj in sorted(self.snapshot.of(ocm.MANAGED_CLUSTER).items())
        }

    @cached_property
    def bindings(self) -> dict[str, list[str]]:
        """Namespace to the existing sets bound there. A binding counts by its own name, not by its spec."""
        bound: dict[str, list[str]] = {}
        for binding in sorted(self.snapshot.of(ocm.CLUSTER_SET_BINDING)):
            if self.snapshot.get(ocm.CLUSTER_SET, "", binding.name):
                bound.setdefault(binding.namespace, []).append(binding.name)
        return bound

    @memoized
    def members(self, set_name: str) -> frozenset[str]:
        """Names the clusters of a set. Raises SelectorError if its selector is invalid."""
        cluster_set, clusters = self.snapshot.get(ocm.CLUSTER_SET, "", set_name) or {}, self.clusters.values()
        if selector_type(cluster_set) != "LabelSelector":
            return frozenset(each.name for each in clusters if each.labels.get(ocm.CLUSTER_SET_LABEL) == set_name)
        wanted = dig(cluster_set, "spec", "clusterSelector", "labelSelector")
        if wanted is None:
            return frozenset()
        try:
            selector = from_label_selector(wanted)
        except SelectorError as problem:
            raise SelectorError(f"ManagedClusterSet `{set_name}` has an invalid selector: {problem}") from None
        return frozenset(each.name for each in clusters if selector.matches(each.labels))

    @memoized
    def _members_of_any(self, sets: tuple[str, ...]) -> frozenset[str]:
        return frozenset().union(*map(self.members, sets))

    def eligible_sets(self, placement: Object) -> tuple[str, ...]:
        named = list_at(placement, "spec", "clusterSets")
        bound = self.bindings.get(object_name(placement).namespace, [])
        return tuple(name for name in bound if not named or name in named)

    def unbound_sets(self, placement: Object) -> list[str]:
        """The sets that the Placement names, and may not use."""
        eligible = self.eligible_sets(placement)
        return [name for name in dict.fromkeys(list_at(placement, "spec", "clusterSets")) if name not in eligible]

    def candidates(self, placement: Object) -> frozenset[str]:
        """The members of the sets that the Placement may use. Raises SelectorError."""
        return self._members_of_any(self.eligible_sets(placement))

    def first_invalid_set(self, placement: Object) -> str:
        for name in self.eligible_sets(placement):
            try:
                self.members(name)
            except SelectorError:
                return name
        return ""

    @cached_property
    def _any_cluster_name(self) -> re.Pattern[str]:
        names = sorted({*self.snapshot.servers, *self.clusters} - {""}, key=len, reverse=True)
        return re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(map(re.escape, names)) or '(?!)'})(?![A-Za-z0-9])")

    def without_cluster_names(self, text: str) -> str:
        return self._any_cluster_name.sub("CLUSTER", text)

    def add_on_status(self, cluster: str, resource: str) -> Object | None:
        found = self.snapshot.get(ocm.ADD_ON_SCORE, cluster, resource)
        return None if found is None else map_at(found, "status")

    def missing_input(self, placement: ObjectName, needs: Iterable[GroupKind] = ()) -> Unknown | None:
        """Says which kind the Placement needs that is not stored, if there is one."""
        for kind in (*MEMBERSHIP_KINDS, ocm.PLACEMENT, ocm.PLACEMENT_DECISION, *needs):
            if kind in self.snapshot.unreadable:
                return Unknown(f"{kind.kind}s cannot be read: {self.snapshot.unreadable[kind]}")
        for kind in MEMBERSHIP_KINDS:
            # A real decision with clusters shows that the hub has sets and bindings which the files lack.
            if kind in self.left_out and (kind == ocm.MANAGED_CLUSTER or self.real.clusters(placement)):
                return Unknown(f"the files hold no {kind.kind}")
        return None
