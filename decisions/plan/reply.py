"""The documented JSON of a plan, whichever route or command gives it. The gate and every writer read this alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.metadata import version
from typing import Any, TypedDict, TypeVar, get_args

from decisions.appset.change import ACTIONS
from decisions.ocm.change import DecisionMove
from decisions.plan.model import (
    ChangeRow,
    CollateralRow,
    Doubt,
    GeneratedRow,
    Marker,
    NamedObject,
    Part,
    Plan,
    PlanKind,
    ProblemRow,
    ResourceAction,
    Row,
)
from inventory.argocd.finding import MistakeRow
from inventory.argocd.resource_rows import ForbiddenResource
from inventory.kube.objects import Object
from inventory.warnings import Caveat
from inventory.wording import listed

FORMAT_VERSION = 1  # raise it when a reader must change
MAX_ERRORS = 200
T = TypeVar("T")


class Versions(TypedDict):
    format_version: int
    argoview_version: str


class UnknownRow(TypedDict):
    """A doubt that has no code, in one text."""

    appset: str
    reason: str


class PlanReply(Versions):
    """What a change does to the fleet."""

    kind: PlanKind
    instances: list[str]
    has_several_instances: bool
    complete: bool  # false if anything is in doubt
    changes: list[ChangeRow]
    resources: list[Row]
    collateral: list[CollateralRow]
    decisions: list[DecisionMove]
    violations: list[ForbiddenResource]
    removed: list[NamedObject]
    errors: list[str]
    doubts: list[Doubt]
    unknown: list[UnknownRow]
    warnings: list[Caveat]
    findings: list[MistakeRow]
    problems: list[ProblemRow]
    markers: list[Marker]
    reached: int  # the Applications that the change can affect
    unchanged: int  # those of them whose objects stay as they are
    applications: list[Object]
    if_fixed: list[Object]
    generated: list[GeneratedRow]
    manifests: dict[str, list[Object]]


@cache
def own_versions() -> Versions:
    return {"format_version": FORMAT_VERSION, "argoview_version": version("argoview")}


def doubt_text(doubt: Doubt) -> str:
    sequel = f"Accepted: {doubt['accepted']}" if doubt["accepted"] else doubt["remedy"]
    return ". ".join(each.removesuffix(".") for each in (doubt["cause"], sequel) if each)


def has_effect(part: Part) -> bool:
    has_change = any(each["action"] != "unchanged" for each in part.get("changes", ()))
    return has_change or any(map(part.get, ("errors", "doubts", "resources")))


def _distinct(items: Iterable[T]) -> list[T]:
    return list({str(each): each for each in items}.values())


def _merged(plan: Plan, items: Callable[[Part], Iterable[T]], about: Callable[[str, T], T]) -> Iterator[T]:
    """Says once what holds for many Applications: 200 of them may fail for one reason."""
    same: dict[str, T] = {}
    apps: dict[str, set[str]] = defaultdict(set)
    for part in plan["parts"]:
        for item in items(part):
            if "app" in part:
                instance, name = part["app"]
                same[str(item)] = item
                apps[str(item)].add(f"{name}@{instance}" if len(plan["instances"]) > 1 else name)
            else:
                yield item
    yield from (about(f"{listed(sorted(apps[key]))}: ", item) for key, item in same.items())


def _named_doubt(names: str, doubt: Doubt) -> Doubt:
    return {**doubt, "cause": names + doubt["cause"]}


def _named_warning(names: str, warning: Caveat) -> Caveat:
    return {**warning, "message": names + warning["message"]}


def with_notes(reply: PlanReply, doubts: Iterable[Doubt], warnings: Iterable[Caveat]) -> PlanReply:
    """Adds doubts and warnings, each under the keys that list it."""
    doubts = _distinct(doubts)
    coded = (Caveat(code=each["code"], message=f"{doubt_text(each)}.") for each in doubts if each["code"])
    unknown = (UnknownRow(appset=each["appset"], reason=doubt_text(each)) for each in doubts if not each["code"])
    return {
        **reply,
        "complete": reply["complete"] and not doubts,
        "doubts": [*reply["doubts"], *doubts],
        "unknown": [*reply["unknown"], *unknown],
        "warnings": _distinct((*reply["warnings"], *coded, *warnings)),
    }


def reply_of(plan: Plan) -> PlanReply:
    parts, actions = plan["parts"], get_args(ResourceAction)

    def every(key: str) -> list[Any]:
        return [each for part in parts for each in part.get(key, ())]  # type: ignore[attr-defined]

    errors = _distinct(_merged(plan, lambda part: part.get("errors", ()), str.__add__))
    more = [f"and {len(errors) - MAX_ERRORS} more errors"] if len(errors) > MAX_ERRORS else []
    reply: PlanReply = {
        **own_versions(),
        "kind": plan["kind"],
        "instances": plan["instances"],
        "has_several_instances": plan["has_several_instances"],
        "complete": True,
        "changes": sorted(
            every("changes"),
            key=lambda each: (
                (ACTIONS.index(each["action"]), not each["precious"], not each["exists"]),
                (each["instance"], each["app_namespace"], each["app"]),
            ),
        ),
        "resources": sorted(
            every("resources"),
            key=lambda each: (
                (actions.index(each["action"]), not each["data"]),
                (each["instance"], each["cluster"], each["app"], each["kind"], each["namespace"], each["name"]),
            ),
        ),
        "collateral": every("collateral"),
        "decisions": every("decisions"),
        "violations": every("violations"),
        "removed": every("removed"),
        "errors": errors[:MAX_ERRORS] + more,
        "doubts": [],
        "unknown": [],
        "warnings": [],
        "findings": _distinct(every("findings")),
        "problems": _distinct(every("problems")),
        "markers": _distinct(every("markers"))[:MAX_ERRORS],
        "reached": sum("app" in each for each in parts),
        "unchanged": sum("app" in each and not has_effect(each) for each in parts),
        "applications": every("applications"),
        "if_fixed": every("if_fixed"),
        "generated": every("generated"),
        "manifests": {name: objects for part in parts for name, objects in part.get("manifests", {}).items()},
    }
    return with_notes(
        reply,
        _merged(plan, lambda part: part.get("doubts", ()), _named_doubt),
        _merged(plan, lambda part: part.get("warnings", ()), _named_warning),
    )
