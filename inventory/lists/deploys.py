"""The lists `deploys/` and `deploys/revisions/`."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, TypedDict

import numpy as np

from inventory.argocd.deploys import Deploy, HealthChange, change_id, changed_sources, health_after
from inventory.argocd.repositories import commit_url
from inventory.argocd.syncs import time_text
from inventory.index.columns import Bools, Ints, run_starts
from inventory.query.answer import Answer, ordering_of, question
from inventory.query.caveats import APPS_NOT_COMPARED, RESOURCES_NOT_REPORTED, caveats, shortened_caveats
from inventory.query.deploy_selection import DeploySelection, LoggedApp
from inventory.query.errors import BadQuery
from inventory.query.filters import Condition, Criteria
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import HistoryFilters, OwnMatch, ResourceFilters
from inventory.query.matchers import is_revision, regex
from inventory.warnings import Caveat

# An order other than by time needs every row in memory.
MOST_SORTED = 20_000
_OWN_FILTERS = ("since", "until", "revision", "result", "initiated_by", "health_after", "direction", "change")


class DeployedSource(TypedDict):
    repo: str
    chart: str
    revision: str
    previous_revision: str
    commit_url: str
    change: str


class HealthRow(TypedDict):
    at: str
    health: str


class DeployRow(TypedDict):
    instance: str
    app: str
    app_namespace: str
    cluster: str
    project: str
    appset: str
    id: int | None  # in Argo CD's history, which has only whole syncs that succeeded
    at: str
    revision: str  # of the first source that changed
    previous_revision: str
    images_added: list[str]
    images_removed: list[str]
    initiated_by: str
    result: str
    message: str
    images_known: bool
    started_at: str
    direction: str
    partial: bool
    health_after: str
    health_changes: list[HealthRow]  # up to the app's next deploy
    commit_url: str
    sources: list[DeployedSource]
    change: str
    server: str
    blamed_changes: list[HealthRow]  # those that `health_after` sums up


class RevisionRow(TypedDict):
    at: str  # of its last deploy
    first_at: str
    repo: str
    chart: str
    revision: str
    direction: str
    deploys: int
    apps: int
    clusters: int
    results: dict[str, int]
    degraded: int
    initiated_by: list[str]
    commit_url: str
    change: str


class DeployFilters(ResourceFilters):
    since = HistoryFilters.base_filters["since"]
    until = HistoryFilters.base_filters["until"]
    result = OwnMatch("How the sync ended: Succeeded, Failed or Error; or Running, Terminating or Unknown.")
    initiated_by = OwnMatch("The user who started the sync, or `automatic`.")
    health_after = OwnMatch("Degraded, if the app became so in the hour after the deploy; else its last change in it.")
    direction = OwnMatch("`new`; `rollback`, to a revision that ran earlier; or `same`, as self-heal is.")
    change = OwnMatch("The `change` of a row, which the deploys of one commit or chart version share.")


def _matching(selection: DeploySelection, condition: Condition) -> Bools:
    events, values = selection.index.events, condition.values
    if condition.name == "since":
        return events.numbers["at"] >= max(values).timestamp()
    if condition.name == "until":
        return events.numbers["at"] <= min(values).timestamp()
    if condition.name == "revision":
        is_wanted = condition.matches if condition.is_regex else is_revision(values)
        return events.coded["revisions"].where(lambda each: any(map(is_wanted, each.split(" "))))
    if condition.is_regex:
        return regex(events.coded[condition.name], condition)
    if condition.name in ("change", "initiated_by"):
        return events.coded[condition.name].among(values)
    wanted = {value.lower() for value in values}
    return events.coded[condition.name].where(lambda each: each.lower() in wanted)


def _by_any_source(matching: Bools, is_further: Bools) -> Bools:
    """Marks a deploy's own key too, where one of the further keys that follow it is marked."""
    found, own = matching.copy(), np.flatnonzero(~is_further)
    found[own[own.searchsorted(np.flatnonzero(matching & is_further)) - 1]] = True
    return found


def _select(fleet: Fleet, criteria: Criteria, by_source: bool = False) -> tuple[DeploySelection, Ints, list[Caveat]]:
    """Finds the matching deploys, newest first, and the warnings. `by_source` gives one for each changed source."""
    selection = DeploySelection(fleet, criteria.without(_OWN_FILTERS))
    kinds = selection.index.events.coded["kind"]
    kept = selection.events & kinds.among(["deploy", "also"] if by_source else ["deploy"])
    for condition in criteria.only(_OWN_FILTERS).conditions:
        matching = _matching(selection, condition)
        if condition.name == "change" and not by_source:
            matching = _by_any_source(matching, kinds.among(["also"]))
        kept &= matching != condition.negated
    order, today = selection.index.oldest_first[::-1], selection.selections[0]
    # Whether Argo CD can list an app's resources says nothing of its syncs.
    ignored = () if today.filters_resources else (APPS_NOT_COMPARED.code, RESOURCES_NOT_REPORTED.code)
    warnings = [each for each in caveats(today, ["operation"]) if each["code"] not in ignored]
    return selection, order[kept.take(order)], warnings + shortened_caveats(fleet, criteria)


def _sources(deploy: Deploy) -> list[DeployedSource]:
    return [
        {
            "repo": repo,
            "chart": chart,
            "revision": revision,
            "previous_revision": previous,
            "commit_url": commit_url(repo, revision),
            "change": change_id(deploy, at),
        }
        for at, ((repo, chart, revision), previous) in enumerate(
            zip(deploy["sources"], deploy["previous"], strict=True)
        )
    ]


def _health_rows(changes: list[HealthChange]) -> list[HealthRow]:
    return [{"at": each["at"], "health": each["health"]} for each in changes]


def _row(app: LoggedApp, deploy: Deploy, changes: list[HealthChange], blamed: list[HealthChange]) -> DeployRow:
    sources = _sources(deploy)
    leading, is_known = sources[changed_sources(deploy)[0]], "images_after" in deploy
    before, after = (deploy["images_before"], deploy["images_after"]) if is_known else ([], [])
    return {
        "instance": app.instance,
        "app": app.name,
        "app_namespace": app.namespace,
        "cluster": app.place.name,
        "project": app.project,
        "appset": app.appset,
        "id": deploy.get("history_id"),
        "at": deploy["at"],
        "revision": leading["revision"],
        "previous_revision": leading["previous_revision"],
        "images_added": [image for image in after if image not in before],
        "images_removed": [image for image in before if image not in after],
        "initiated_by": deploy["initiated_by"],
        "result": deploy["result"],
        "message": deploy.get("message", ""),
        "images_known": is_known,
        "started_at": deploy["started"],
        "direction": deploy["direction"],
        "partial": deploy.get("partial", False),
        "health_after": health_after(blamed),
        "health_changes": _health_rows(changes),
        "commit_url": leading["commit_url"],
        "sources": sources,
        "change": leading["change"],
        "server": app.place.server,
        "blamed_changes": _health_rows(blamed),
    }


def _rows_or_none(selection: DeploySelection, events: Ints) -> list[DeployRow | None]:
    """None stands for a deploy that has expired since the index was read."""
    logs, numbers = selection.index.owners[events], selection.index.events.numbers["number"][events]
    stored = {}
    for log, whole in selection.whole_events(logs.tolist()).items():
        blamed = whole.blamed_changes()
        for deploy, changes in zip(whole.deploys, whole.changes_by_deploy()[1:], strict=True):
            stored[log, deploy["number"]] = deploy, changes, blamed.get(deploy["number"], [])
    keys = zip(logs.tolist(), numbers.tolist(), strict=True)
    return [
        _row(app, *stored[key]) if key in stored else None for app, key in zip(selection.apps(logs), keys, strict=True)
    ]


def _answer(
    newest_first: Ints,
    rows: Callable[[Ints], list[Any]],
    columns: Sequence[str],
    criteria: Criteria,
    warnings: list[Caveat],
) -> Answer:
    ordering = ordering_of(criteria, columns)
    if any(name != "at" for name, _ in ordering):
        if len(newest_first) > MOST_SORTED:
            raise BadQuery(f"more than {MOST_SORTED:,} rows can only be ordered by `at`; narrow them, as with since=7d")
        return Answer.of_rows(rows(newest_first), columns, criteria, warnings)
    ordered = newest_first[::-1] if ordering == [("at", False)] else newest_first
    return Answer(columns, len(ordered), lambda start, stop: rows(ordered[start:stop]), warnings)


@question("deploys/", DeployFilters, DeployRow, command="deploys")
def deploys(fleet: Fleet, criteria: Criteria) -> Answer:
    """Each sync of an Application, newest first, with the health changes that followed. `revision` is the sync's."""
    selection, events, warnings = _select(fleet, criteria)

    def rows(some: Ints) -> list[DeployRow]:
        return [row for row in _rows_or_none(selection, some) if row]

    return _answer(events, rows, list(DeployRow.__annotations__), criteria, warnings)


def _revision_row(selection: DeploySelection, last: DeployRow, source: DeployedSource, events: Ints) -> RevisionRow:
    index = selection.index
    logs = np.unique(index.owners[events])
    degraded = [health == "Degraded" for health in index.events.coded["health_after"].values(events)]
    return {
        "at": last["at"],
        "first_at": time_text(datetime.fromtimestamp(int(index.events.numbers["at"][events[-1]]), UTC)),
        "repo": source["repo"],
        "chart": source["chart"],
        "revision": source["revision"],
        "direction": last["direction"],
        "deploys": len(events),
        "apps": len(np.unique(index.logs.coded["identity"].codes(logs))),
        "clusters": selection.cluster_count(logs),
        "results": dict(sorted(Counter(index.events.coded["result"].values(events)).items())),
        "degraded": sum(degraded),
        "initiated_by": sorted(set(index.events.coded["initiated_by"].values(events)) - {""}),
        "commit_url": source["commit_url"],
        "change": source["change"],
    }


@question("deploys/revisions/", DeployFilters, RevisionRow, command="revisions")
def revisions(fleet: Fleet, criteria: Criteria) -> Answer:
    """Deploys, with one row for each commit or chart version, however many clusters it reached."""
    selection, events, warnings = _select(fleet, criteria, by_source=True)
    changes = selection.index.events.coded["change"]
    codes = changes.codes(events)
    newest = np.full(changes.size, len(events))
    np.minimum.at(newest, codes, np.arange(len(events)))

    def rows(positions: Ints) -> list[RevisionRow]:
        wanted = np.zeros(changes.size, bool)
        wanted[codes[positions]] = True
        members = np.flatnonzero(wanted.take(codes))
        members = members[np.argsort(codes[members], kind="stable")]
        groups = np.split(events[members], run_starts(codes[members])[1:]) if len(members) else []
        by_change = {changes.values(group[:1])[0]: group for group in groups}
        lasts = zip(changes.values(events[positions]), _rows_or_none(selection, events[positions]), strict=True)
        return [
            _revision_row(selection, last, source, by_change[change])
            for change, last in lasts
            if last and (source := next((each for each in last["sources"] if each["change"] == change), None))
        ]

    return _answer(np.sort(newest[newest < len(events)]), rows, list(RevisionRow.__annotations__), criteria, warnings)
