"""A reply in few words and in rows, for the page, the terminal and Markdown alike."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypedDict

import orjson

from decisions.appset.change import ACTIONS, DataObject
from decisions.appset.overrides import destination_of, overrides_of
from decisions.impact.gate import ARGO_ERROR, DELETES, NO_INSTANCE, UNKNOWN, FailOn, exit_status
from decisions.impact.reply import (
    ChangeRow,
    CollateralRow,
    RemovedObject,
    Reply,
    collateral_of,
    is_never_created,
    removed_of,
    violations_of,
)
from decisions.impact.report import OBJECT_REPEATED, PROJECT_DELETED, PRUNE_NOT_JUDGED
from inventory.kube.objects import Object
from inventory.wording import counted, listed, some_of, span_of_time

OVERRIDES = ("replicas", "images", "helm")
_DONE = dict(zip(ACTIONS, ("deleted", "kept", "updated", "created", "unchanged"), strict=True))
_DATA_OBJECTS_NAMED = 20
_VALUE_SHOWN = 200
_NEED_A_LOOK = {PRUNE_NOT_JUDGED.code, PROJECT_DELETED.code, OBJECT_REPEATED.code}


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
    if removed := removed_of(reply):
        details.append(f"The change itself removes {some_of([_kind_and_name(each) for each in removed])}.")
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
    return ReplySummary(tone, _headline(reply, is_in_doubt), details)


def fate_of(change: ChangeRow, words: Mapping[Any, str] = _DONE) -> str:
    """Says in a few words what happens to an Application. `words` has one for each action."""
    fate = words[change["action"]]
    if is_never_created(change):
        fate = "no longer created"
    elif change["action"] == "update" and not change.get("exists", True):
        fate = "created differently"
    seconds = change.get("after_seconds")
    return f"{fate} after {span_of_time(seconds)}" if seconds else fate


def action_of(change: ChangeRow) -> str:
    """The action to show. Nothing is deleted or kept of an Application that does not exist."""
    return "not created" if is_never_created(change) else change["action"]


def tally_of(fates: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {fate}" for fate, count in Counter(fates).items())


def _what_if_headline(reply: Reply, tally: str, is_in_doubt: bool) -> str:
    parts = [f"Applications: {tally}"] if tally else []
    if violations := len(violations_of(reply)):
        parts.append(f"{counted(violations, 'resource')} forbidden")
    if not parts and reply["errors"]:
        parts.append("Argo CD would report an error")
    if kinds := Counter(each["kind"] for each in removed_of(reply)):
        parts.append(f"{', '.join(counted(count, kind) for kind, count in kinds.items())} removed")
    return "; ".join(parts) or ("No change is known" if is_in_doubt or reply["unknown"] else "No Application changes")


def _headline(reply: Reply, is_in_doubt: bool) -> str:
    tally = tally_of(map(fate_of, reply["changes"]))
    if "applications" not in reply:
        return _what_if_headline(reply, tally, is_in_doubt)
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
    return [_kind_and_name(each) for each in change["precious"]]


def _kind_and_name(obj: DataObject | RemovedObject) -> str:
    return f"{obj['kind']} `{'/'.join(filter(None, (obj['namespace'], obj['name'])))}`"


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
