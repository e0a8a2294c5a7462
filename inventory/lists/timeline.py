"""The list `timeline/`: what happened in the fleet, grouped so that one incident is one entry."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, TypedDict

import orjson

from inventory.argocd.happening import Happening
from inventory.caching import Memo
from inventory.history.events import EVENT_TYPES, Audience
from inventory.models import TimelineEvent
from inventory.query.answer import Answer, question
from inventory.query.caveats import history_caveats, instance_caveats, instances_in_scope
from inventory.query.filters import Criteria, InstanceFilters
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import HistoryFilters
from inventory.query.rows import timestamp
from inventory.query.selection import select
from inventory.wording import counted

# An incident ends after a gap of QUIET. A busy instance has no such gap, so an incident also ends after LONGEST.
QUIET = timedelta(minutes=2)
LONGEST = timedelta(minutes=30)
EVENTS_SHOWN = 200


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


@dataclass
class _Incident:
    started: datetime
    ended: datetime
    events: dict[str, list[Happening]] = field(default_factory=lambda: defaultdict(list))
    resources: Counter[str] = field(default_factory=Counter)


def _is_visible(fleet: Fleet, instance: str, event: Happening) -> bool:
    access = fleet.access[instance]
    audience = EVENT_TYPES[event.type].audience if event.type in EVENT_TYPES else Audience.ALL_CLUSTERS
    if audience is Audience.APPLICATION:
        return access.sees_app(event.project, event.namespace, event.name)
    if audience is Audience.CLUSTER:
        servers = {event.server, *event.detail.get("changes", {}).get("server", [])}
        return all(access.sees_cluster(event.project, server) for server in servers)
    return access.has_blanket_cluster_rule and access.sees_all_clusters


def _timed_changes(fleet: Fleet, instance: str) -> Iterator[tuple[datetime, Happening | tuple[str, int]]]:
    stored = TimelineEvent.objects.filter(instance_id=fleet.instances[instance].row.pk).order_by("pk")
    for at, body in stored.values_list("at", "body"):
        if _is_visible(fleet, instance, event := Happening(**orjson.loads(body))):
            yield at, event
    past = select(fleet.history, instance=instance)
    changes = zip(past.values("event"), past.sizes.take(past.app_slots).tolist(), strict=True)
    yield from zip(past.values("at"), changes, strict=True)


def _incidents(fleet: Fleet, instance: str) -> list[_Incident]:
    incidents: list[_Incident] = []
    for at, what in sorted(_timed_changes(fleet, instance), key=lambda moment: moment[0]):
        if not incidents or at - incidents[-1].ended > QUIET or at - incidents[-1].started > LONGEST:
            incidents.append(_Incident(at, at))
        incidents[-1].ended = at
        if isinstance(what, Happening):
            incidents[-1].events[what.type].append(what)
        else:
            incidents[-1].resources[what[0]] += what[1]
    return incidents


def _row(instance: str, incident: _Incident) -> IncidentRow:
    phrases: list[str] = []
    events: list[EventRow] = []
    for event_type in sorted(EVENT_TYPES.values(), key=lambda each: each.stage):
        what, noun, verb = event_type.name, event_type.noun, event_type.verb
        if same := incident.events.get(what):
            phrases.append(f"{noun} {same[0].name} {verb}" if len(same) == 1 else f"{counted(len(same), noun)} {verb}")
            events += [
                {"type": what, "name": each.name, "namespace": each.namespace, "detail": each.detail}
                for each in same[:EVENTS_SHOWN]
            ]
    phrases += [
        f"{counted(size, 'resource')} {verb}" for verb in ("removed", "added") if (size := incident.resources[verb])
    ]
    summary = ", ".join(phrases)
    return {
        "instance": instance,
        "started_at": timestamp(incident.started),
        "ended_at": timestamp(incident.ended),
        "summary": summary[:1].upper() + summary[1:],
        "counts": {what: len(same) for what, same in incident.events.items()},
        "events": events,
        "events_left_out": sum(map(len, incident.events.values())) - len(events),
        "resources_added": incident.resources["added"],
        "resources_removed": incident.resources["removed"],
    }


_timelines: Memo[list[IncidentRow]] = Memo(32)


@question("timeline/", TimelineFilters, IncidentRow, command="timeline")
def timeline(fleet: Fleet, criteria: Criteria) -> Answer:
    """Incidents, newest first: changes to clusters, to which of them are chosen, and to apps and resources."""
    rows: list[IncidentRow] = []
    for view in instances_in_scope(fleet, criteria):
        stamp = (view.stamp, fleet.access[view.name].rights)
        make = lambda name=view.name: [_row(name, each) for each in _incidents(fleet, name)]  # noqa: E731
        rows += _timelines.get((fleet.viewer, view.name), stamp, make)
    since, until = timestamp(criteria.one("since", None)), timestamp(criteria.one("until", None))
    rows = [row for row in rows if row["ended_at"] >= since and (not until or row["started_at"] <= until)]
    rows.sort(key=lambda row: row["ended_at"], reverse=True)
    return Answer.of_rows(
        rows,
        list(IncidentRow.__annotations__),
        criteria,
        instance_caveats(fleet, criteria) + history_caveats(fleet, criteria),
    )
