"""A reply in few words and in rows, for the page, the terminal and Markdown alike."""

from collections import Counter
from typing import Any, Literal, NamedTuple, TypedDict

import orjson

from decisions.appset.change import ACTIONS, Action
from decisions.appset.overrides import destination_of, overrides_of
from decisions.impact.gate import ARGO_ERROR, DELETES, NO_INSTANCE, UNKNOWN, FailOn, exit_status
from decisions.impact.reply import ChangeRow, CollateralRow, Reply, collateral_of, violations_of
from decisions.impact.report import PROJECT_DELETED, PRUNE_NOT_JUDGED
from inventory.kube.objects import Object
from inventory.wording import counted, listed, some_of

OVERRIDES = ("replicas", "images", "helm")
_DONE = dict(zip(ACTIONS, ("deleted", "kept", "updated", "created", "unchanged"), strict=True))
_DATA_OBJECTS_NAMED = 20
_VALUE_SHOWN = 200
_NEED_A_LOOK = {PRUNE_NOT_JUDGED.code, PROJECT_DELETED.code}


Tone = Literal["bad", "warn", "plain", "good"]


class AppRow(TypedDict):
    app: str
    project: str
    cluster: str
    namespace: str
    overrides: dict[str, list[str]]  # by the names in OVERRIDES


class ReplySummary(NamedTuple):
    tone: Tone  # `good` only where every gate would pass, and nothing was left unjudged
    headline: str
    details: list[str]


def summarize(reply: Reply) -> ReplySummary:
    actions = Counter(change["action"] for change in reply["changes"])
    details = _losses(reply["changes"], collateral_of(reply))
    if violations := len(violations_of(reply)):
        details.append(f"{counted(violations, 'resource')} would be forbidden by an AppProject.")
    if reply["errors"]:
        details.append(f"Argo CD would report {counted(len(reply['errors']), 'error')}.")
    if reply["unknown"]:
        details.append("Part of the answer is unknown, so there may be more.")
    statuses = {exit_status(reply, fail_on)[0] for fail_on in FailOn}
    codes = {each["code"] for each in reply["warnings"]}
    is_in_doubt = UNKNOWN in statuses and NO_INSTANCE.code not in codes
    tone: Tone
    if statuses & {DELETES, ARGO_ERROR} or any(change["resources"] for change in reply["changes"]):
        tone = "bad"
    elif is_in_doubt or reply["unknown"] or reply["findings"] or violations or actions["keep"] or codes & _NEED_A_LOOK:
        tone = "warn"
    else:
        tone = "plain" if reply["warnings"] else "good"
    return ReplySummary(tone, _headline(reply, actions, is_in_doubt), details)


def _headline(reply: Reply, actions: Counter[Action], is_in_doubt: bool) -> str:
    tally = ", ".join(f"{actions[action]:,} {_DONE[action]}" for action in ACTIONS if actions[action])
    if "applications" not in reply:
        nothing = "No change is known" if is_in_doubt or reply["unknown"] else "No Application changes"
        return f"Applications: {tally}" if tally else nothing
    if not reply["applications"] and not tally and (reply["errors"] or reply["unknown"]):
        return "It fails, so Argo CD changes nothing" if reply["errors"] else "The Applications are unknown"
    total = counted(len(reply["applications"]), "Application")
    return f"{total}: {tally}" if tally else total


def _losses(changes: list[ChangeRow], collateral: list[CollateralRow]) -> list[str]:
    """Words the losses, starting with data."""
    lines = []
    rows: list[ChangeRow | CollateralRow] = [*changes, *collateral]
    precious = list(dict.fromkeys(f"{name} on {each['cluster']}" for each in rows for name in data_at_stake(each)))
    if precious:
        lines.append(f"Data is at stake: {some_of(precious, most=_DATA_OBJECTS_NAMED)}.")
    if destroyed := sum(each["resources"] for each in rows):
        lines.append(f"Up to {counted(destroyed, 'resource')} would be destroyed.")
    if collateral:
        apps = listed(dict.fromkeys(each["app"] for each in collateral))
        lines.append(f"A deleted Namespace also takes what {apps} put in it.")
    if waiting := [each["app"] for each in changes if each.get("awaits_confirmation")]:
        lines.append(f"Argo CD would wait for someone to confirm the deletions in {listed(waiting)}.")
    if left := sum(change["left_behind"] for change in changes):
        lines.append(f"{counted(left, 'resource')} would stay running with no owner.")
    return lines


def data_at_stake(change: ChangeRow | CollateralRow) -> list[str]:
    return [
        f"{each['kind']} `{'/'.join(filter(None, (each['namespace'], each['name'])))}`" for each in change["precious"]
    ]


def value_text(value: Any) -> str:
    """Formats the old or new value of a changed field."""
    text = "(absent)" if value is None else value if isinstance(value, str) else orjson.dumps(value).decode()
    return text[:_VALUE_SHOWN] + "…" if len(text) > _VALUE_SHOWN else text


def app_rows(applications: list[Object]) -> list[AppRow]:
    return [
        {
            "app": each["metadata"]["name"],
            "project": each["spec"]["project"],
            "cluster": destination_of(each),
            "namespace": each["spec"]["destination"].get("namespace", ""),
            "overrides": overrides_of(each),
        }
        for each in applications
    ]


def used_overrides(rows: list[AppRow]) -> list[str]:
    return [key for key in OVERRIDES if any(row["overrides"][key] for row in rows)]
