"""The error in an ApplicationSet's status, and whether its cause is gone.

After an error the controller tries again every three minutes, and it watches neither ConfigMaps, roles nor decisions.
So the condition outlives its fix by that long, and for good in an import. Its time is that of the first report: the
controller leaves a condition alone while the message stays the same.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from decisions.appset.generators.decision_resources import DecisionResult
from decisions.doctor.permissions import ControllerRights
from decisions.ocm.hub import parse_time
from inventory.kube.objects import Object, ObjectName, list_at, text_at

# With these reasons the controller has generated the Applications, and failed on some of them.
_PARTIAL = re.compile(r"ApplicationValidationError|(Create|Update|Delete|Refresh)ApplicationError")
_FORBIDDEN = re.compile(r'cannot list resource "([^"]*)" in API group "([^"]*)"')
_NO_CONFIG_MAP = re.compile(r'error reading configMapRef: \w+ "([^"]*)" not found')
_NO_OBJECT = "no clusterDecisionResources found"
ACCOUNT = re.compile(r'User "system:serviceaccount:[^:"]+:([^"]+)"')


@dataclass(frozen=True)
class ReportedError:
    message: str
    since: datetime | None
    stops_all: bool  # whether the controller gets to none of the Applications
    mended: str = ""  # what shows that its cause is gone

    @property
    def age(self) -> str:
        if self.since is None:
            return "the error carries no time, so its age is unknown"
        return f"the error was first reported on {self.since.astimezone(UTC):%Y-%m-%d at %H:%M} UTC"


class ReadGenerator(Protocol):
    generator: Object
    config_map: ObjectName
    result: DecisionResult


def reported_error(appset: Object) -> ReportedError | None:
    for condition in list_at(appset, "status", "conditions"):
        if (condition.get("type"), condition.get("status")) == ("ErrorOccurred", "True"):
            reason = text_at(condition, "reason")
            return ReportedError(
                text_at(condition, "message") or reason or "no message",
                parse_time(condition.get("lastTransitionTime")),
                stops_all=not _PARTIAL.fullmatch(reason),
            )
    return None


def why_mended(message: str, generators: Sequence[ReadGenerator], rights: ControllerRights) -> str:
    """Says what shows that the error's cause is gone, if anything does. It needs all the decision generators."""
    if not generators or any(each.result.error or each.result.unknown for each in generators):
        return ""
    if missing := _NO_CONFIG_MAP.search(message):
        is_used = any(each.config_map.name == missing[1] for each in generators)
        return "that ConfigMap now exists" if is_used else "no generator names that ConfigMap any more"
    if _NO_OBJECT in message:
        return "each generator now finds its decision"
    refused, account = _FORBIDDEN.search(message), ACCOUNT.search(message)
    if not refused:
        return ""
    plural, group = refused.groups()
    asking = [each for each in generators if (each.result.plural, each.result.duck.group) == (plural, group)]
    if not asking:
        # Any other generator lists only core resources or Argo CD's own.
        return "no generator asks for that resource any more" if group not in ("", "argoproj.io") else ""
    may_list = all(rights.may_list(group, plural, text_at(each.generator, "name")) for each in asking)
    is_same_account = account and list(rights.accounts) == [account[1]]
    return "a role now lets the controller list that resource" if may_list and is_same_account else ""
