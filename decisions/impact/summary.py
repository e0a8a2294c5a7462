"""A reply in few words and in rows, for the page, the terminal and Markdown alike."""

from collections import Counter
from typing import Any, Literal, NamedTuple, TypedDict

import orjson

from decisions.appset.change import ACTIONS, Action
from decisions.appset.overrides import destination_of, overrides_of
from decisions.impact.gate import ARGO_ERROR, DELETES, exit_status
from decisions.impact.reply import ChangeRow, Reply, violations_of
from inventory.kube.objects import Object
from inventory.wording import counted, some_of

OVERRIDES = ("replicas", "images", "helm")
_DONE = dict(zip(ACTIONS, ("deleted", "kept", "updated", "created", "unchanged"), strict=True))
_DATA_OBJECTS_NAMED = 20
_VALUE_SHOWN = 200


Tone = Literal["bad", "warn", "plain", "good"]


class AppRow(TypedDict):
    app: str
    project: str
    cluster: str
    namespace: str
    overrides: dict[str, list[str]]  # by the names in OVERRIDES


class ReplySummary(NamedTuple):
    tone: Tone  # `good` only where `--fail-on delete` would pass
    headline: str
    details: list[str]


def summarize(reply: Reply) -> ReplySummary:
    actions = Counter(change["action"] for change in reply["changes"])
    details = _losses(reply["changes"])
    if violations := len(violations_of(reply)):
        details.append(f"{counted(violations, 'resource')} would be forbidden by an AppProject.")
    if reply["errors"]:
        details.append(f"Argo CD would report {counted(len(reply['errors']), 'error')}.")
    if reply["unknown"]:
        details.append("Part of the answer is unknown, so there may be more.")
    status, _ = exit_status(reply, fail_on_delete=True)
    tone: Tone
    if status in (DELETES, ARGO_ERROR):
        tone = "bad"
    elif reply["unknown"] or reply["findings"] or violations or actions["keep"]:
        tone = "warn"
    else:
        tone = "plain" if reply["warnings"] else "good"
    return ReplySummary(tone, _headline(reply, actions), details)


def _headline(reply: Reply, actions: Counter[Action]) -> str:
    tally = ", ".join(f"{actions[action]:,} {_DONE[action]}" for action in ACTIONS if actions[action])
    if "applications" not in reply:
        nothing = "No change is known" if reply["unknown"] else "No Application changes"
        return f"Applications: {tally}" if tally else nothing
    if not reply["applications"] and not tally and (reply["errors"] or reply["unknown"]):
        return "It fails, so Argo CD changes nothing" if reply["errors"] else "The Applications are unknown"
    total = counted(len(reply["applications"]), "Application")
    return f"{total}: {tally}" if tally else total


def _losses(changes: list[ChangeRow]) -> list[str]:
    """Words the losses, starting with data."""
    lines = []
    precious = list(dict.fromkeys(f"{name} on {each['cluster']}" for each in changes for name in data_at_stake(each)))
    if precious:
        lines.append(f"Data is at stake: {some_of(precious, most=_DATA_OBJECTS_NAMED)}.")
    if destroyed := sum(change["resources"] for change in changes):
        lines.append(f"Up to {counted(destroyed, 'resource')} would be destroyed.")
    if left := sum(change["left_behind"] for change in changes):
        lines.append(f"{counted(left, 'resource')} would stay running with no owner.")
    return lines


def data_at_stake(change: ChangeRow) -> list[str]:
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
