"""Resources as rows, now and in history."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import quote

import numpy as np
from django.conf import settings

from inventory.index.columns import Dimension, Ints, combined, sort_in_place
from inventory.index.memory import room_for
from inventory.query.answer import Answer, Row, ordering_of, question
from inventory.query.caveats import caveats, instances_in_scope, timestamp
from inventory.query.filters import Criteria, HistoryFilters, ResourceFilters
from inventory.query.fleet import Fleet
from inventory.query.matching import APP_FILTERS
from inventory.query.selection import Selection
from inventory.warnings import Caveat

_APP_KEYS = ("instance", "cluster", "server", "project", "appset", "app", "app_namespace", "app_sync", "app_health")
_OWN_KEYS = ("group", "version", "kind", "namespace", "name", "sync", "health", "hook", "requires_pruning")
_URL_ORDER = ("argocd_url", "app_namespace", "app", "group", "kind", "namespace", "name")
_IS_PLAIN = re.compile(r"[-./0-9A-Za-z]*").fullmatch
RESOURCE_COLUMNS: dict[str, type] = dict.fromkeys((*_APP_KEYS, *_OWN_KEYS, "argocd_url"), str)
RESOURCE_COLUMNS |= {"hook": bool, "requires_pruning": bool}
HISTORY_COLUMNS: dict[str, type] = {"at": str, "event": str, **RESOURCE_COLUMNS}


def app_url(fleet: Fleet, instance: str, namespace: str, name: str) -> str:
    """The Application's page in Argo CD; empty if the instance's address is not known."""
    base = fleet.instances[instance].url
    return base and f"{base}/applications/{quote(namespace, safe='')}/{quote(name, safe='')}"


def _escaped(text: str) -> str:
    """As `quote`, which alone would take a third of an export's time."""
    return text.replace("/", "%2F") if _IS_PLAIN(text) else quote(text, safe="")


def resource_rows(fleet: Fleet, rows: Ints) -> list[Row]:
    frame = fleet.frame
    slots = frame.slots["resources"].take(rows)
    identities = frame["identity"].values(slots)
    columns = {"at": list(map(timestamp, frame["at"].values(slots)))} if frame.is_history else {}
    for key in (*(["event"] if frame.is_history else []), *_APP_KEYS, *_OWN_KEYS):
        if key in ("app", "app_namespace"):
            columns[key] = [identity[1 if key == "app" else 2] for identity in identities]
        else:
            columns[key] = frame[key].values(rows if key in _OWN_KEYS else slots)
    pages = {each: app_url(fleet, each[0], each[2], each[1]) for each in set(identities)}
    nodes = zip(*(columns[key] for key in ("group", "kind", "namespace", "name")), strict=True)
    columns["argocd_url"] = [
        page and f"{page}?node={_escaped('/'.join(node))}%2F0"
        for page, node in zip(map(pages.__getitem__, identities), nodes, strict=True)
    ]
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _sorted_rows(selection: Selection, ordering: Sequence[tuple[str, bool]]) -> Ints:
    fleet, frame = selection.fleet, selection.frame
    rows = selection.ordered_rows()
    slots = frame.slots["resources"].take(rows)

    def dimension(name: str) -> Dimension:
        return frame["instance"].derive(lambda each: fleet.instances[each].url) if name == "argocd_url" else frame[name]

    def key(name: str, descending: bool) -> tuple[Ints, int]:
        ranks, bound = dimension(name).ranks(rows if name in _OWN_KEYS else slots)
        return bound - 1 - ranks if descending else ranks, bound

    keys = (key(each, down) for name, down in ordering for each in (_URL_ORDER if name == "argocd_url" else [name]))
    return rows.take(sort_in_place(combined(keys)[0]))


def _answer(selection: Selection, columns: Sequence[str]) -> Answer:
    ordering = ordering_of(selection.criteria, columns)
    stretch: Callable[[int, int], Ints] = selection.ordered_rows
    if ordering:
        with room_for(selection.most_rows):
            rows = _sorted_rows(selection, ordering).astype(np.int32)
        stretch = lambda start, stop: rows[start:stop]  # noqa: E731
    warnings = caveats(selection, [name for name, _ in ordering])
    return Answer(columns, selection.total, lambda *ends: resource_rows(selection.fleet, stretch(*ends)), warnings)


@question("resources/", ResourceFilters, RESOURCE_COLUMNS)
def resources(fleet: Fleet, criteria: Criteria) -> Answer:
    """Every resource that an Application manages."""
    return _answer(Selection(fleet, criteria), list(RESOURCE_COLUMNS))


def history_caveats(fleet: Fleet, criteria: Criteria) -> list[Caveat]:
    since = max(criteria.values("since"), default=None)
    # The changes of an app that Argo CD cannot compare are recorded only once it can again.
    today = caveats(Selection(fleet, criteria.only(APP_FILTERS).without(["event", "since", "until"])))
    return [each for each in today if each["code"] == "apps-not-compared"] + [
        {
            "code": "history-shortened",
            "message": f"History of {view.name} reached its size limit and starts at {cut:%Y-%m-%d %H:%M} UTC, "
            f"not {settings.ARGOVIEW_HISTORY_DAYS:g} days ago.",
        }
        for view in instances_in_scope(fleet, criteria)
        if (cut := view.row.history_cut_at) and (since is None or since <= cut)
    ]


@question("history/", HistoryFilters, HISTORY_COLUMNS)
def history(fleet: Fleet, criteria: Criteria) -> Answer:
    """Resources that were added or removed, newest first, each with its Application as it was then."""
    answer = _answer(Selection(fleet.history, criteria), list(HISTORY_COLUMNS))
    answer.warnings += history_caveats(fleet, criteria)
    return answer
