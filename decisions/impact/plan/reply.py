"""The types of a plan: its reply, and the record that the reply is made from for each viewer."""

from typing import Literal, NotRequired, TypedDict, final

from decisions.impact.reply import ChangeRow, CollateralRow, CommonReply, FieldChange, ReplyFinding, UnknownRow, When
from decisions.ocm.change import DecisionMove
from inventory.argocd.resource_rows import ForbiddenResource
from inventory.warnings import Caveat

ResourceAction = Literal["delete", "keep", "update", "create"]  # the most dangerous first


class PlannedResource(TypedDict):
    """What happens to one object on one cluster."""

    instance: str
    cluster: str
    app: str
    app_namespace: str
    group: str
    kind: str
    namespace: str
    name: str
    action: ResourceAction
    when: When
    after_seconds: NotRequired[int]
    data: bool
    note: str
    diff: list[FieldChange]


@final
class PlanReply(CommonReply):
    """What a commit does to the fleet."""

    decisions: list[DecisionMove]
    violations: list[ForbiddenResource]
    resources: list[PlannedResource]
    reached: int  # the Applications that the commit can affect
    unchanged: int  # those of them whose objects stay as they are


class Notices(TypedDict):
    errors: list[str]
    unknown: list[UnknownRow]
    warnings: list[Caveat]


class AppRecord(Notices):
    """All that a plan says of one Application. Its texts name no other."""

    instance: str
    app: str
    app_namespace: str
    project: str
    changes: list[ChangeRow]
    resources: list[PlannedResource]
    collateral: list[CollateralRow]


class InstanceRecord(Notices):
    """What a plan says of an instance as a whole. Its texts can name any Application or cluster."""

    instance: str
    findings: list[ReplyFinding]
    decisions: list[DecisionMove]
    violations: list[ForbiddenResource]


class PlanRecord(Notices):
    """A whole plan, as plain JSON. Its own notices are about the repository alone."""

    apps: list[AppRecord]
    instances: list[InstanceRecord]
