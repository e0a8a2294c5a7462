"""What keeps an Application from being healthy and in sync, and since when."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, NotRequired, TypedDict, get_args

from inventory.argocd.application import SpecSummary, Status, comparison_error
from inventory.argocd.syncs import FAILED, UNDER_WAY, time_text

# The gravest first.
ProblemName = Literal[
    "confirmation",
    "deleting",
    "comparison-error",
    "failing",
    "degraded",
    "syncing",
    "missing",
    "progressing",
    "health-unknown",
    "not-reconciled",
    "out-of-sync",
    "suspended",
]
OF_HEALTH: dict[str, ProblemName] = {
    "Degraded": "degraded",
    "Missing": "missing",
    "Progressing": "progressing",
    "Unknown": "health-unknown",
    "Suspended": "suspended",
}
_GRAVITY = {name: rank for rank, name in enumerate(get_args(ProblemName))}
# A state that a normal rollout passes through is taken to be on its way for this long.
USUAL_DURATION = timedelta(minutes=10)


class Since(NamedTuple):
    time: str = ""  # empty if it is not known
    is_exact: bool = False  # if not, it began at this time or before


class FirstSeen(TypedDict):
    """When argoview first saw the states for which Argo CD gives no time. Each value is a `Since`."""

    health: NotRequired[tuple[str, bool]]
    out_of_sync: NotRequired[tuple[str, bool]]
    failing: NotRequired[tuple[str, bool]]  # the start of the first of the syncs that failed in a row
    error: NotRequired[tuple[str, bool]]  # Argo CD's time of a condition starts anew with each new message
    new_spec: NotRequired[tuple[str, bool]]  # one that Argo CD has not compared
    crash_loop: NotRequired[tuple[str, bool]]  # the first fall, while it goes between Degraded and Progressing
    images: NotRequired[dict[str, tuple[str, bool]]]


class Problem(NamedTuple):
    name: ProblemName
    since: Since
    message: str  # Argo CD's own, if it has one
    usual_from: str = ""  # it counts once `USUAL_DURATION` has passed since this time; if empty, at once
    # `with_cause` adds these.
    cause: str = ""
    reason: str = ""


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


def cannot_compare(status: Status) -> bool:
    return status["sync"] == "Unknown" or comparison_error(status) is not None


def _condition(status: Status, condition_type: str) -> str | None:
    return next((each["message"] for each in status["conditions"] if each["type"] == condition_type), None)


def _exactly(time: str) -> Since:
    return Since(time, bool(time))


def _if_it_lasts(name: ProblemName, since: Since, message: str = "") -> Problem:
    return Problem(name, since, message, since.time)


def _of_operations(outline: SpecSummary, status: Status, seen: FirstSeen) -> Iterator[Problem]:
    if deleting_since := outline.get("deleting_since"):
        error = _condition(status, "DeletionError")
        waits = outline["cascades"] and status.get("confirms_deletion") and not outline.get("deletion_approved")
        if waits and error is None:
            yield Problem("confirmation", _exactly(deleting_since), "")
        yield _if_it_lasts("deleting", _exactly(deleting_since), error or "")
    operation, refusal = status.get("operation"), _condition(status, "SyncError")
    runs = operation if operation and operation["phase"] in UNDER_WAY and not is_failing(status) else None
    needs_confirmation = runs is not None and "pruning confirmation" in runs["message"]
    if runs and needs_confirmation:
        yield Problem("confirmation", _exactly(runs["started"]), runs["message"])
    if operation and is_failing(status):
        yield Problem("failing", Since(*seen.get("failing", _exactly(operation["started"]))), operation["message"])
    elif refusal is not None:
        yield Problem("failing", _exactly(status.get("refused_since", "")), refusal)
    if runs and not needs_confirmation:
        yield _if_it_lasts("syncing", _exactly(runs["started"]), runs["message"])


def _of_comparison(outline: SpecSummary, status: Status, seen: FirstSeen) -> Iterator[Problem]:
    if cannot_compare(status):
        since = Since(*seen.get("error", (status.get("error_since", ""), False)))
        yield _if_it_lasts(
            "comparison-error", since, comparison_error(status) or _condition(status, "UnknownError") or ""
        )
    elif status.get("awaits_comparison") and "new_spec" in seen:
        yield _if_it_lasts("not-reconciled", Since(*seen["new_spec"]))
    elif not status["sync"] and "created_at" in outline:
        yield _if_it_lasts("not-reconciled", _exactly(outline["created_at"]))
    if status["sync"] == "OutOfSync":
        yield Problem("out-of-sync", Since(*seen.get("out_of_sync", ())), "")


def _of_health(outline: SpecSummary, status: Status, seen: FirstSeen) -> Iterator[Problem]:
    name = OF_HEALTH.get(status["health"])
    # A deletion makes an app Progressing or Missing, and an error can make it Missing or Unknown.
    is_symptom = ("deleting_since" in outline and name != "degraded") or (
        name in ("missing", "health-unknown") and cannot_compare(status)
    )
    if name is None or is_symptom:
        return
    since, message = Since(*seen.get("crash_loop", health_since(status, seen))), status.get("health_message", "")
    # Where its start is not known, only a recent sync suggests that it is on its way.
    usual_from = since.time if since.is_exact else min(since.time, status.get("deployed_at", ""))
    yield Problem(name, since, message, "" if name == "degraded" else usual_from)


def problems_of(outline: SpecSummary, status: Status, seen: FirstSeen) -> list[Problem]:
    """An Application's problems, the gravest first."""
    found = [each for find in (_of_operations, _of_comparison, _of_health) for each in find(outline, status, seen)]
    return sorted(found, key=lambda each: _GRAVITY[each.name])


def counts_at(now: datetime) -> Callable[[Problem], bool]:
    """Returns a test of whether a problem has lasted long enough to count."""
    started_before = time_text(now - USUAL_DURATION)
    return lambda problem: problem.usual_from < started_before
