"""What keeps an Application from being healthy and in sync, and since when."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, NotRequired, TypedDict

from inventory.argocd.application import SpecSummary, Status
from inventory.argocd.syncs import FAILED, UNDER_WAY, time_text

# The gravest first.
ProblemName = Literal["confirmation", "deleting", "failing", "degraded", "syncing", "out-of-sync"]
# A deletion or a sync that takes less than this is taken to be on its way.
USUAL_DURATION = timedelta(minutes=10)


class Since(NamedTuple):
    time: str = ""  # empty if it is not known
    is_exact: bool = False  # if not, it began at this time or before


class FirstSeen(TypedDict):
    """When argoview first saw the states for which Argo CD gives no time. Each value is a `Since`."""

    health: NotRequired[tuple[str, bool]]
    out_of_sync: NotRequired[tuple[str, bool]]
    failing: NotRequired[tuple[str, bool]]  # the start of the first of the syncs that failed in a row
    images: NotRequired[dict[str, tuple[str, bool]]]


class Problem(NamedTuple):
    name: ProblemName
    since: Since
    message: str  # Argo CD's own, if it has one


def health_since(status: Status, seen: FirstSeen) -> Since:
    return Since(status["health_since"], True) if "health_since" in status else Since(*seen.get("health", ()))


def image_since(image: str, status: Status, seen: FirstSeen) -> Since:
    """An image that was there at first sight has run at least since the last sync."""
    return Since(*seen.get("images", {}).get(image, (status.get("deployed_at", ""), False)))


def is_failing(status: Status) -> bool:
    operation = status.get("operation")
    return operation is not None and (
        operation["phase"] in FAILED or (operation["phase"] in UNDER_WAY and operation["is_retried"])
    )


def _condition(status: Status, condition_type: str) -> str | None:
    return next((each["message"] for each in status["conditions"] if each["type"] == condition_type), None)


def _exactly(time: str) -> Since:
    return Since(time, bool(time))


def problems_of(outline: SpecSummary, status: Status, seen: FirstSeen) -> Iterator[Problem]:
    """Yields an Application's problems, the gravest first."""
    if deleting_since := outline.get("deleting_since"):
        error = _condition(status, "DeletionError")
        waits = outline["cascades"] and status.get("confirms_deletion") and not outline.get("deletion_approved")
        if waits and error is None:
            yield Problem("confirmation", _exactly(deleting_since), "")
        yield Problem("deleting", _exactly(deleting_since), error or "")
    operation, refusal = status.get("operation"), _condition(status, "SyncError")
    runs = operation if operation and operation["phase"] in UNDER_WAY and not is_failing(status) else None
    needs_confirmation = runs is not None and "pruning confirmation" in runs["message"]
    if runs and needs_confirmation:
        yield Problem("confirmation", _exactly(runs["started"]), runs["message"])
    if operation and is_failing(status):
        yield Problem("failing", Since(*seen.get("failing", _exactly(operation["started"]))), operation["message"])
    elif refusal is not None:
        yield Problem("failing", _exactly(status.get("refused_since", "")), refusal)
    if status["health"] == "Degraded":
        yield Problem("degraded", health_since(status, seen), status.get("health_message", ""))
    if runs and not needs_confirmation:
        yield Problem("syncing", _exactly(runs["started"]), runs["message"])
    if status["sync"] == "OutOfSync":
        yield Problem("out-of-sync", Since(*seen.get("out_of_sync", ())), "")


def counts_at(now: datetime) -> Callable[[ProblemName, Since], bool]:
    """Returns a test of whether a problem counts. A sync or a deletion does only once it takes unusually long."""
    started_before = time_text(now - USUAL_DURATION)
    return lambda name, since: name not in ("syncing", "deleting") or since.time < started_before
