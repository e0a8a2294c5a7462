"""Whether an AppProject's sync windows let an Application sync at a given time."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from inventory.argocd.glob import glob_matches
from inventory.kube.objects import Object, list_at, map_at, object_name, text_at

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h)")


class WindowVerdict(NamedTuple):
    permits: Literal["any", "manual", "none"]
    reason: str = ""


class _InvalidWindow(ValueError):
    pass


def _applies_to(window: Object, application: Object) -> bool:
    destination = map_at(application, "spec", "destination")
    subjects = {
        "applications": [object_name(application).name],
        "clusters": [text for key in ("name", "server") if (text := text_at(destination, key))],
        "namespaces": [text_at(destination, "namespace")],
    }
    matches = [
        any(glob_matches(str(pattern), text) for pattern in list_at(window, key) for text in texts)
        for key, texts in subjects.items()
        if list_at(window, key)
    ]
    return bool(matches) and (all(matches) if window.get("andOperator") is True else any(matches))


def _duration(text: str) -> timedelta:
    parts = _DURATION_PART.findall(text)
    if not parts or "".join(map("".join, parts)) != text:
        raise _InvalidWindow(f"the duration `{text[:40]}`")
    return timedelta(seconds=sum(float(number) * _SECONDS[unit] for number, unit in parts))


def _wall_clock(window: Object, now: datetime) -> datetime:
    """Argo CD takes an unknown time zone for UTC."""
    try:
        return now.astimezone(ZoneInfo(text_at(window, "timeZone") or "UTC")).replace(tzinfo=None)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return now.astimezone(UTC).replace(tzinfo=None)


def _schedule(text: str) -> str:
    """Rewrites a schedule so that cronsim reads it as Argo CD does."""
    fields = text.replace("?", "*").split()
    # cronsim also takes seconds, `L`, `#` and 7 for Sunday.
    if len(fields) != 5 or re.search(r"[7#]|L(?![A-Za-z])", fields[4].partition("/")[0]) or "L" in fields[2].upper():
        raise _InvalidWindow(f"the schedule `{text[:40]}`")
    # With a step, a day field counts as restricted, and either day field is then enough.
    for at, whole in ((2, "1-31"), (4, "0-6")):
        if re.fullmatch(r"\*/([2-9]|[1-9][0-9])", fields[at]):
            fields[at] = whole + fields[at][1:]
    return " ".join(fields)


def _is_open(window: Object, now: datetime) -> bool:
    clock, schedule = _wall_clock(window, now), text_at(window, "schedule")
    try:
        start = next(CronSim(_schedule(schedule), clock - _duration(text_at(window, "duration"))), None)
    except (CronSimError, OverflowError):
        raise _InvalidWindow(f"the schedule `{schedule[:40]}`") from None
    return start is not None and start < clock


def window_verdict(project_spec: Object, application: Object, now: datetime) -> WindowVerdict:
    windows = [
        each
        for each in list_at(project_spec, "syncWindows")
        if isinstance(each, dict) and _applies_to(each, application)
    ]
    try:
        open_ones = [each for each in windows if _is_open(each, now)]
    except _InvalidWindow as what:
        return WindowVerdict("none", f"a sync window of its project has {what}, which is not valid")
    allowing = [each for each in windows if each.get("kind") == "allow"]
    if obstacles := [each for each in open_ones if each.get("kind") == "deny"]:
        reason = "a sync window denies syncs now"
    elif allowing and not any(each in open_ones for each in allowing):
        obstacles, reason = allowing, "no sync window allows syncs now"
    else:
        return WindowVerdict("any")
    times = ", ".join(f"`{each['schedule']}` for {each['duration']}" for each in obstacles[:3])
    return WindowVerdict(
        "manual" if all(each.get("manualSync") is True for each in obstacles) else "none", f"{reason} ({times})"
    )
