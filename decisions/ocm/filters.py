"""What keeps a cluster out of a Placement, whatever its score: predicates and taints."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from decisions import ocm
from decisions.base.errors import Unknown
from decisions.languages.cel.compiler import compile_expression
from decisions.languages.cel.values import EvaluationError, InvalidExpression
from decisions.ocm.hub import Hub, ManagedCluster, parse_time
from inventory.kube.objects import Object, list_at, map_at, text_at
from inventory.kube.selectors import Selector, SelectorError, from_label_selector

# OCM's CEL sees these fields of a ManagedCluster; we do not keep them.
_NOT_STORED = re.compile(
    r"\b(apiVersion|kind|uid|resourceVersion|generation|generateName|creationTimestamp|finalizers|ownerReferences"
    r"|managedFields|caBundle|managedNamespaces|observedGeneration|last-applied-configuration)\b"
)


class Misconfigured(ValueError):
    """The controller refuses the Placement. `path` is the field at fault."""

    def __init__(self, path: str, problem: object) -> None:
        super().__init__(f"`{path}` is invalid: {problem}")
        self.path = path


class Obstacle(NamedTuple):
    cause: str  # the same for the same obstacle, however it is worded
    reason: str | Unknown  # Unknown where it may or may not keep the cluster out

    @property
    def text(self) -> str:
        return str(self.reason)

    @property
    def unknown(self) -> Unknown | None:
        return self.reason if isinstance(self.reason, Unknown) else None

    @property
    def is_certain(self) -> bool:
        return self.unknown is None

    def with_prefix(self, prefix: str) -> "Obstacle":
        text = prefix + self.text
        return Obstacle(self.cause, Unknown(text) if self.unknown else text)


@dataclass(frozen=True)
class Predicate:
    labels: Selector
    claims: Selector
    expressions: tuple[str, ...] = ()

    @classmethod
    def read(cls, selector: Object, path: str) -> "Predicate":
        def parsed(key: str, value: Object) -> Selector:
            try:
                return from_label_selector(value)
            except SelectorError as problem:
                raise Misconfigured(f"{path}.{key}", problem) from None

        expressions = tuple(list_at(selector, "celSelector", "celExpressions"))
        for index, source in enumerate(expressions):
            try:
                compile_expression(source)
            except InvalidExpression as problem:
                raise Misconfigured(f"{path}.celSelector.celExpressions[{index}]", problem) from None
            except Unknown:
                continue  # said per cluster, where the rest of the predicate leaves it open
        claims = {"matchExpressions": list_at(selector, "claimSelector", "matchExpressions")}
        return cls(
            parsed("labelSelector", map_at(selector, "labelSelector")), parsed("claimSelector", claims), expressions
        )

    def misses(self, cluster: ManagedCluster, hub: Hub) -> list[Obstacle]:
        texts = self.labels.why_not(cluster.labels) + self.claims.why_not(cluster.claims, "claim")
        if texts:
            return [Obstacle("predicate", text) for text in texts]
        found = [miss for source in self.expressions if (miss := _cel_miss(source, cluster, hub))]
        return [miss for miss in found if miss.is_certain] or found


def _score_lookup(cluster: ManagedCluster, hub: Hub) -> Callable[[str], list[Object] | None]:
    def look_up(resource: str) -> list[Object] | None:
        if ocm.ADD_ON_SCORE in hub.snapshot.unreadable:
            raise Unknown("AddOnPlacementScores cannot be read")
        status = hub.add_on_status(cluster.name, resource)
        return None if status is None else list_at(status, "scores")

    return look_up


def _without_empty(value: Any) -> Any:
    """Drops empty fields as Go does for a struct. Labels and annotations are maps, and keep theirs."""
    if isinstance(value, list):
        return [_without_empty(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: item if key in ("labels", "annotations") else _without_empty(item)
        for key, item in value.items()
        if item or key in ("message", "reason")
    }


def _as_cel_sees_it(cluster: ManagedCluster) -> Object:
    if not cluster.cel_view:
        obj = _without_empty(cluster.obj)
        cluster.cel_view.update(
            metadata=map_at(obj, "metadata"),
            spec={"hubAcceptsClient": False, **map_at(obj, "spec")},
            status={"version": {}, "conditions": None, **map_at(obj, "status")},
        )
    return cluster.cel_view


def _cel_miss(source: str, cluster: ManagedCluster, hub: Hub) -> Obstacle | None:
    try:
        if dropped := _NOT_STORED.search(source):
            raise Unknown(f"`{dropped[0]}` is not stored")
        result = compile_expression(source)(_as_cel_sees_it(cluster), _score_lookup(cluster, hub))
    except EvaluationError as problem:
        return Obstacle("predicate", f"CEL `{source}` fails on it: {problem}")
    except Unknown as problem:
        return Obstacle("predicate", Unknown(f"CEL `{source}` cannot be evaluated here: {problem}"))
    return None if result is True else Obstacle("predicate", f"CEL `{source}` is not true for it")


def predicate_obstacles(predicates: Sequence[Predicate], cluster: ManagedCluster, hub: Hub) -> list[Obstacle]:
    """Lists why the cluster matches no predicate. One match is enough."""
    obstacles = []
    for number, predicate in enumerate(predicates, 1):
        misses = predicate.misses(cluster, hub)
        if not misses:
            return []
        prefix = f"predicate {number}: " if len(predicates) > 1 else ""
        obstacles += [miss.with_prefix(prefix) for miss in misses] if prefix else misses
    return [each for each in obstacles if not each.is_certain] or obstacles


def check_tolerations(tolerations: Sequence[Object]) -> None:
    for index, toleration in enumerate(tolerations):
        exists = toleration.get("operator") == "Exists"
        if not toleration.get("key") and not exists:
            raise Misconfigured(f"spec.tolerations[{index}]", "without a key, the operator must be Exists")
        if exists and toleration.get("value"):
            raise Misconfigured(f"spec.tolerations[{index}]", "the operator Exists takes no value")


def covers(toleration: Object, taint: Object) -> bool:
    """Whether the toleration is about this taint, time aside."""
    if any(text_at(toleration, key) not in ("", text_at(taint, key)) for key in ("key", "effect")):
        return False
    operator = text_at(toleration, "operator") or "Equal"
    return operator == "Exists" or (operator == "Equal" and text_at(toleration, "value") == text_at(taint, "value"))


def _toleration_ends(taint: Object, tolerations: Sequence[Object], now: datetime) -> list[datetime | None]:
    """When each toleration of the taint runs out; None for never."""
    added = parse_time(taint.get("timeAdded")) or now  # the webhook stamps a new taint
    seconds = [toleration.get("tolerationSeconds") for toleration in tolerations if covers(toleration, taint)]
    return [None if each is None else _later(added, each) for each in seconds]


def _later(moment: datetime, seconds: int) -> datetime | None:
    try:
        return moment + timedelta(seconds=seconds)
    except OverflowError:
        return moment if seconds < 0 else None


def judge_taints(
    cluster: ManagedCluster, tolerations: Sequence[Object], is_decided: bool, now: datetime
) -> tuple[list[Obstacle], datetime | None]:
    """The taints that keep the cluster out now, and when a toleration that keeps it in runs out."""
    obstacles, deadlines = [], []
    for taint in cluster.taints:
        key, effect = text_at(taint, "key"), text_at(taint, "effect")
        if effect == "PreferNoSelect" or (effect == "NoSelectIfNew" and is_decided):
            continue
        ends = _toleration_ends(taint, tolerations, now)
        if None in ends:
            continue
        last = max(filter(None, ends), default=None)
        if last is None:
            newcomers = " on a cluster that is not yet decided" if effect == "NoSelectIfNew" else ""
            obstacles.append(Obstacle(f"taint {key}", f"taint {key} is not tolerated{newcomers}"))
        elif last <= now:
            obstacles.append(Obstacle(f"taint {key}", f"taint {key} was tolerated only until {last.isoformat()}"))
        elif effect != "NoSelectIfNew":
            deadlines.append(last)
    return obstacles, min(deadlines, default=None)
