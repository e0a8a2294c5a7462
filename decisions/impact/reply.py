"""The types of a preview's and a what-if's reply. The OpenAPI schema is made from them.

A reply is built once and never changed. The gate, the summary, the CLI and the pages only read it.
"""

# ruff: noqa: SIM401 (`in` narrows a union of TypedDicts, and `get` does not)

from typing import Any, Literal, NotRequired, TypedDict, final

from decisions.appset.change import Action, DataObject
from decisions.ocm.change import DecisionMove
from inventory.argocd.finding import Severity
from inventory.argocd.resource_rows import ForbiddenResource
from inventory.kube.objects import Object
from inventory.warnings import Caveat

When = Literal["automatic", "manual", "blocked"]  # the soonest first


class FieldChange(TypedDict):
    """One field that differs. `old` or `new` is null where the field is absent."""

    field: str
    old: Any
    new: Any


class ChangeRow(TypedDict):
    """What happens to one Application."""

    appset: str
    app: str
    action: Action
    fields: list[str]
    resources: int
    left_behind: int
    app_namespace: str
    cluster: str
    precious: list[DataObject]
    via: str
    renamed_to: str
    diff: list[FieldChange]
    note: str
    awaits_confirmation: NotRequired[bool]
    may_prune: NotRequired[bool]
    may_lose_data: NotRequired[bool]
    exists: NotRequired[bool]
    after_seconds: NotRequired[int]
    # Only in a plan.
    instance: NotRequired[str]
    when: NotRequired[When]


class CollateralRow(TypedDict):
    """What an Application loses because another one, `via`, takes their Namespace with it."""

    instance: str
    app: str
    app_namespace: str
    cluster: str
    namespace: str
    resources: int
    precious: list[DataObject]
    via: str


class RemovedObject(TypedDict):
    """An object that the change itself takes away."""

    kind: str
    namespace: str
    name: str


class UnknownRow(TypedDict):
    """A part of the answer that could not be worked out. `appset` is empty if it concerns no single one."""

    appset: str
    reason: str


class ReplyFinding(TypedDict):
    """A mistake, with its fix."""

    instance: str
    code: str
    severity: Severity
    object: str
    message: str
    fix: str


class GeneratedRow(TypedDict):
    """The ApplicationSet and the parameter set that an Application comes from."""

    app: str
    appset: str
    parameters: dict[str, str]


class CommonReply(TypedDict):
    """The keys that every reply has. Only an older server's reply lacks those that are not required."""

    changes: list[ChangeRow]
    errors: list[str]
    unknown: list[UnknownRow]
    warnings: list[Caveat]
    findings: list[ReplyFinding]
    collateral: NotRequired[list[CollateralRow]]


class _PreviewKeys(CommonReply):
    applications: list[Object]
    if_fixed: list[Object]
    generated: list[GeneratedRow]


# `final` lets a type checker tell the replies apart by their keys.
@final
class PreviewReply(_PreviewKeys):
    """The Applications that a manifest makes, and how they differ from the live ones."""


@final
class RenderedReply(_PreviewKeys):
    """A preview with the objects of each Application, by its name."""

    manifests: dict[str, list[Object]]


@final
class WhatIfReply(CommonReply):
    """What a change does to the fleet."""

    decisions: list[DecisionMove]
    violations: list[ForbiddenResource]
    removed: NotRequired[list[RemovedObject]]


Reply = PreviewReply | RenderedReply | WhatIfReply


def applications_of(reply: Reply) -> list[Object]:
    return reply["applications"] if "applications" in reply else []


def fixed_applications_of(reply: Reply) -> list[Object]:
    return reply["if_fixed"] if "if_fixed" in reply else []


def manifests_of(reply: Reply) -> dict[str, list[Object]]:
    return reply["manifests"] if "manifests" in reply else {}


def moves_of(reply: Reply) -> list[DecisionMove]:
    return reply["decisions"] if "decisions" in reply else []


def violations_of(reply: Reply) -> list[ForbiddenResource]:
    return reply["violations"] if "violations" in reply else []


def removed_of(reply: Reply) -> list[RemovedObject]:
    return reply["removed"] if "removed" in reply else []


def is_never_created(change: ChangeRow) -> bool:
    """Whether the change only stops an Application that does not exist yet from being created."""
    return change["action"] in ("delete", "keep") and not change.get("exists", True)


def real_changes_of(reply: Reply) -> list[ChangeRow]:
    """Leaves out the Applications that stay unchanged and lose nothing."""
    return [change for change in reply["changes"] if change["action"] != "unchanged" or change["resources"]]


def collateral_of(reply: CommonReply) -> list[CollateralRow]:
    return reply.get("collateral", [])
