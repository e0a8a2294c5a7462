"""An Application's syncs, as Argo CD records them in `status.history` and `status.operationState`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NotRequired, TypedDict

from inventory.kube.objects import Object, dig, list_at, map_at, text_at

SUCCEEDED = "Succeeded"
FAILED = ("Failed", "Error")
UNDER_WAY = ("Running", "Terminating")
AUTOMATIC = "automatic"
MAX_MESSAGE_LENGTH = 1000

# A source's repository, chart and revision.
SyncedSource = list[str]


class SyncRecord(TypedDict):
    at: str  # when it ended or, while it runs, when it started
    started: str
    sources: list[SyncedSource]
    initiated_by: str
    result: str
    message: NotRequired[str]  # only the last operation has one
    history_id: NotRequired[int]  # only a whole sync that succeeded has one
    partial: NotRequired[bool]  # of some resources only, as self-heal is


def time_text(moment: datetime) -> str:
    """Writes a time as Kubernetes does. Such texts sort as their times do."""
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def time_at(value: Any, *path: str) -> str:
    """Reads a time, as `time_text` writes it. It is empty if there is none, and for Go's zero time."""
    try:
        moment = datetime.fromisoformat(text_at(value, *path))
        return time_text(moment) if moment.tzinfo and moment.year > 1970 else ""
    except (ValueError, OverflowError):
        return ""


def message_at(value: Any, *path: str) -> str:
    message = text_at(value, *path)
    if len(message) <= MAX_MESSAGE_LENGTH:
        return message
    # Half of a secret would not be recognised, so the last word goes whole.
    start = message[: MAX_MESSAGE_LENGTH - 1]
    return f"{start.rpartition(' ')[0] or start}…"


def operation_message(state: Object) -> str:
    """An operation's message. That of a failed hook does not say which, so the first resource that failed is added."""
    message = message_at(state, "message")
    for each in [] if state.get("phase") == SUCCEEDED else list_at(state, "syncResult", "resources"):
        if text_at(each, "hookPhase") in FAILED or text_at(each, "status") == "SyncFailed":
            hook = f"{text_at(each, 'hookType')} hook " if text_at(each, "hookType") else ""
            cause = message_at(each, "message")
            told = f": {cause}" if cause not in message else ""
            return f"{message} [{hook}{text_at(each, 'kind')} {text_at(each, 'name')} failed{told}]".lstrip()
    return message


def revisions_in(record: Object) -> list[str]:
    return [each for each in list_at(record, "revisions") if isinstance(each, str)] or [text_at(record, "revision")]


def _sources(record: Object, today: Sequence[Object]) -> list[SyncedSource]:
    """Pairs a record's revisions with its sources. One that names no source is taken to have today's."""
    named = [each for each in list_at(record, "sources") or [map_at(record, "source")] if text_at(each, "repoURL")]
    revisions = revisions_in(record)
    sources: list[Object] = [*(named or today), *[{}] * len(revisions)]
    return [
        [text_at(source, "repoURL"), text_at(source, "chart"), revision]
        for source, revision in zip(sources, revisions, strict=False)
    ]


def _initiator(record: Object) -> str:
    by = map_at(record, "initiatedBy")
    return text_at(by, "username") or (AUTOMATIC if by.get("automated") is True else "")


def _from_history(record: Object, today: Sequence[Object]) -> SyncRecord:
    number = record.get("id")
    return {
        "at": time_at(record, "deployedAt"),
        "started": time_at(record, "deployStartedAt"),
        "sources": _sources(record, today),
        "initiated_by": _initiator(record),
        "result": SUCCEEDED,
        "history_id": number if isinstance(number, int) else 0,
    }


def _synced_or_asked(state: Object) -> Object:
    done = map_at(state, "syncResult")
    return done if any(revisions_in(done)) else map_at(state, "operation", "sync")


def operation_revisions(state: Object) -> list[str]:
    return revisions_in(_synced_or_asked(state))


def _from_operation(state: Object, today: Sequence[Object]) -> SyncRecord:
    started, phase = time_at(state, "startedAt"), text_at(state, "phase")
    sync: SyncRecord = {
        # Between two retries an operation has a `finishedAt` although it still runs.
        "at": started if phase in UNDER_WAY else time_at(state, "finishedAt") or started,
        "started": started,
        "sources": _sources(_synced_or_asked(state), today),
        "initiated_by": _initiator(map_at(state, "operation")),
        "result": phase,
        "message": operation_message(state),
    }
    if dig(state, "operation", "sync", "resources"):
        sync["partial"] = True
    return sync


def last_operation(status: Object) -> Object:
    """Returns `status.operationState`, unless that is a dry run, which deploys nothing."""
    state = map_at(status, "operationState")
    return {} if dig(state, "operation", "sync", "dryRun") is True else state


def _is_recorded_as(operation: SyncRecord, record: SyncRecord) -> bool:
    """Whether an entry of the history is that of the operation. Argo CD writes the entry a moment before the result."""
    if operation["result"] in FAILED or "partial" in operation:
        return False
    return operation["started"] == record["started"] if record["started"] else operation["started"] <= record["at"]


def syncs_of(status: Object, today: Sequence[Object]) -> list[SyncRecord]:
    """Lists the syncs that a status tells of, oldest first. `today` are the Application's sources."""
    history = [_from_history(each, today) for each in list_at(status, "history") if isinstance(each, dict)]
    syncs = [each for each in history if each["at"]]
    operation = _from_operation(last_operation(status), today)
    if operation["at"] and operation["result"]:
        if not syncs or not _is_recorded_as(operation, syncs[-1]):
            syncs.append(operation)
        elif operation["result"] == SUCCEEDED:
            syncs[-1]["message"] = operation["message"]
            syncs[-1]["initiated_by"] = syncs[-1]["initiated_by"] or operation["initiated_by"]
    return syncs


def revisions_since(syncs: Sequence[SyncRecord], running: Sequence[str]) -> list[tuple[str, bool]]:
    """For each source, when the revision that runs was first synced, and whether no earlier sync can be missing."""
    whole = [each for each in syncs if each["result"] == SUCCEEDED and "partial" not in each]
    found = []
    for position, revision in enumerate(running):
        since = ("", False)
        for sync in reversed(whole):
            if [each[2] for each in sync["sources"][position : position + 1]] != [revision]:
                since = (since[0], bool(since[0]))
                break
            since = (sync["at"], sync.get("history_id") == 0)
        found.append(since)
    return found
