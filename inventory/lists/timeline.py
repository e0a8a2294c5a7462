"""The list `timeline/`: what happened in the fleet, grouped so that one incident is one entry."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, TypedDict

import numpy as np

from inventory.argocd.deploys import EventKey
from inventory.argocd.happening import Happening
from inventory.argocd.syncs import FAILED, SUCCEEDED, time_text
from inventory.history import events as types
from inventory.history.events import EVENT_TYPES, Audience, EventType
from inventory.index.columns import Dimension, Ints, look_up, microseconds, moment_of
from inventory.index.events import HAPPENINGS
from inventory.index.sorting import combined, sort_in_place
from inventory.query.answer import Answer, question
from inventory.query.caveats import history_caveats, instance_caveats, instances_in_scope
from inventory.query.deploy_selection import DeploySelection
from inventory.query.filters import Criteria, InstanceFilters
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import HistoryFilters
from inventory.query.incidents import incidents_of
from inventory.query.rows import timestamp
from inventory.query.selection import select
from inventory.wording import counted

# Of each type, in one incident. `deploys/` has the other deploys.
EVENTS_SHOWN = 200
DEPLOYS_SHOWN = 20


class EventRow(TypedDict):
    type: str
    name: str
    namespace: str
    detail: dict[str, Any]


class IncidentRow(TypedDict):
    instance: str
    started_at: str
    ended_at: str
    summary: str
    counts: dict[str, int]
    events: list[EventRow]
    events_left_out: int
    resources_added: int
    resources_removed: int


class TimelineFilters(InstanceFilters):
    since = HistoryFilters.base_filters["since"]
    until = HistoryFilters.base_filters["until"]


def _is_visible(fleet: Fleet, instance: str, event: Happening) -> bool:
    access = fleet.access[instance]
    audience = EVENT_TYPES[event.type].audience if event.type in EVENT_TYPES else Audience.ALL_CLUSTERS
    if audience is Audience.APPLICATION:
        return access.sees_app(event.project, event.namespace, event.name)
    if audience is Audience.CLUSTER:
        servers = {event.server, *event.detail.get("changes", {}).get("server", [])}
        return all(access.sees_cluster(event.project, server) for server in servers)
    return access.has_blanket_cluster_rule and access.sees_all_clusters


def _logged_type(kind: str, result: str, direction: str) -> EventType:
    if kind != "deploy":
        return types.APP_DEGRADED if kind == "degraded" else types.APP_RECOVERED
    if result == SUCCEEDED:
        return types.APP_RESYNCED if direction == "same" else types.APP_DEPLOYED
    return types.SYNC_FAILED if result in FAILED else types.SYNC_STARTED


@lru_cache(maxsize=4096)
def _time(seconds: int) -> str:
    return time_text(datetime.fromtimestamp(seconds, UTC)) if seconds else ""


@dataclass
class _OfType:
    """One incident's events of one type."""

    count: int = 0
    subjects: int = 0  # what its summary counts
    shown: list[EventRow] = field(default_factory=list)


class _Events:
    """A viewer's events from three places, numbered in this order: deploy logs, happenings, changes of resources."""

    def __init__(self, fleet: Fleet) -> None:
        self._deploys, self._past = DeploySelection(fleet, Criteria()), select(fleet.history)
        self._happenings = happenings = HAPPENINGS.current()[1]
        index, of_happenings = self._deploys.index, happenings.columns.coded["instance"]

        def sees(slots: Ints) -> Iterator[bool]:
            for slot, instance in zip(slots.tolist(), of_happenings.values(slots), strict=True):
                yield instance in fleet.access and _is_visible(fleet, instance, happenings.happening(slot))

        logged = np.flatnonzero(self._deploys.events & ~index.events.coded["kind"].among(["also"]))
        seconds = index.events.numbers["at"].take(logged)
        logged = look_up(logged.astype(np.int32), sort_in_place(seconds))
        happened = np.flatnonzero(fleet.visible_slots(HAPPENINGS, happenings.table_id, happenings.alive, sees))
        self._rows = logged, happened, self._past.app_slots
        self._firsts = np.cumsum([len(logged), len(happened)])
        self.names = list(fleet.instances)
        numbers = {name: number for number, name in enumerate(self.names)}

        def instances(dimension: Dimension, rows: Ints) -> Ints:
            return np.array([numbers.get(name, -1) for name in dimension.words], np.int16).take(dimension.codes(rows))

        of_logs = instances(index.logs.coded["instance"], np.arange(len(index.alive)))
        self.instances = np.concatenate(
            [
                look_up(of_logs.repeat(index.logs.numbers["size"]), logged),
                instances(of_happenings, happened),
                instances(self._past.frame["instance"], self._past.app_slots),
            ]
        )
        self.times = np.concatenate(
            [
                seconds * 1_000_000,
                happenings.columns.numbers["at"].take(happened),
                self._past.frame.times.take(self._past.app_slots),
            ]
        )

    def _logged(self, rows: Ints, found: dict[str, _OfType]) -> None:
        index = self._deploys.index
        facts = [index.events.coded[name] for name in ("kind", "result", "direction")]
        alike, _ = combined((each.codes(rows), each.size + 1) for each in facts)
        by_type: dict[EventType, list[int]] = defaultdict(list)
        for first in np.sort(np.unique(alike, return_index=True)[1]).tolist():
            by_type[_logged_type(*(each.values(rows[first : first + 1])[0] for each in facts))].append(alike[first])
        for event_type, keys in by_type.items():
            same = rows[np.isin(alike, keys)]
            some = same[:DEPLOYS_SHOWN]
            columns = [
                *(column[some].tolist() for column in index.events.numbers.values()),
                *(column.values(some) for column in index.events.coded.values()),
            ]
            shown: list[EventRow] = []
            for app, key in zip(self._deploys.apps(index.owners[some]), map(EventKey, *columns), strict=True):
                revision, _, others = key.revisions.partition(" ")
                detail: dict[str, Any] = {"cluster": app.place.name, "appset": app.appset, "at": _time(key.at)}
                detail |= {"revision": revision, "other_revisions": others.split(), "deploy_at": _time(key.deploy_at)}
                detail |= {"initiated_by": key.initiated_by, "direction": key.direction, "change": key.change}
                detail |= {"health_after": key.health_after} if key.kind == "deploy" else {}
                shown.append({"type": event_type.name, "name": app.name, "namespace": app.namespace, "detail": detail})
            subjects = len(set(index.owners[same].tolist())) if event_type.noun == "app" else len(same)
            found[event_type.name] = _OfType(len(same), subjects, shown)

    def _happened(self, slots: Ints, found: dict[str, _OfType]) -> None:
        for slot, name in zip(slots.tolist(), self._happenings.columns.coded["type"].values(slots), strict=True):
            same = found[name]
            same.count = same.subjects = same.count + 1
            if same.count <= EVENTS_SHOWN:
                each = self._happenings.happening(slot)
                same.shown.append({"type": name, "name": each.name, "namespace": each.namespace, "detail": each.detail})

    def row(self, members: Ints) -> IncidentRow:
        """Describes the incident of these events, which come oldest first."""
        origins = self._firsts.searchsorted(members, "right")
        logged, happened, changes = (
            rows[members[origins == origin] - first]
            for origin, (rows, first) in enumerate(zip(self._rows, (0, *self._firsts), strict=True))
        )
        found: dict[str, _OfType] = defaultdict(_OfType)
        self._logged(logged, found)
        self._happened(happened, found)
        resources: Counter[str] = Counter()
        for event, size in zip(
            self._past.frame["event"].values(changes), self._past.sizes[changes].tolist(), strict=True
        ):
            resources[event] += size
        ordered = [each for each in sorted(EVENT_TYPES.values(), key=lambda each: each.stage) if each.name in found]
        phrases = [_phrase(each, found[each.name]) for each in ordered]
        phrases += [f"{counted(size, 'resource')} {verb}" for verb in ("removed", "added") if (size := resources[verb])]
        summary, events = ", ".join(phrases), [event for each in ordered for event in found[each.name].shown]
        return {
            "instance": self.names[self.instances[members[0]]],
            "started_at": timestamp(moment_of(int(self.times[members[0]]))),
            "ended_at": timestamp(moment_of(int(self.times[members[-1]]))),
            "summary": summary[:1].upper() + summary[1:],
            "counts": {name: same.count for name, same in found.items()},
            "events": events,
            "events_left_out": sum(same.count for same in found.values()) - len(events),
            "resources_added": resources["added"],
            "resources_removed": resources["removed"],
        }


def _phrase(event_type: EventType, same: _OfType) -> str:
    if same.subjects > 1:
        return f"{counted(same.subjects, event_type.noun)} {event_type.verb}"
    noun = "sync of" if event_type.noun == "sync" else event_type.noun
    return f"{noun} {same.shown[0]['name']} {event_type.verb}"


@question("timeline/", TimelineFilters, IncidentRow, command="timeline")
def timeline(fleet: Fleet, criteria: Criteria) -> Answer:
    """Incidents, newest first: changes to clusters and to which are chosen, deploys, and changes of health."""
    events = _Events(fleet)
    order, starts, stops = incidents_of(events.instances, events.times)
    started, ended = events.times[order[starts]], events.times[order[stops - 1]]
    in_scope = [events.names.index(view.name) for view in instances_in_scope(fleet, criteria)]
    kept = np.isin(events.instances[order[starts]], in_scope)
    if since := criteria.one("since", None):
        kept &= ended >= microseconds(since)
    if until := criteria.one("until", None):
        kept &= started <= microseconds(until)
    chosen = np.flatnonzero(kept)[np.argsort(-ended[kept], kind="stable")]

    def rows(start: int, stop: int) -> list[IncidentRow]:
        return [events.row(order[starts[each] : stops[each]]) for each in chosen[start:stop].tolist()]

    columns = list(IncidentRow.__annotations__)
    warnings = instance_caveats(fleet, criteria) + history_caveats(fleet, criteria)
    if criteria.values("ordering"):
        return Answer.of_rows(rows(0, len(chosen)), columns, criteria, warnings)
    return Answer(columns, len(chosen), rows, warnings)
