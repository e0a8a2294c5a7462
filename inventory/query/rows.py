"""The row of a resource, which several lists and the what-if share."""

import re
from datetime import UTC, datetime
from functools import partial
from urllib.parse import quote

import numpy as np

from inventory.argocd.resource_rows import APP_KEYS
from inventory.formats.tables import ColumnGroup, RowsByColumn
from inventory.index.columns import Ints
from inventory.index.frame import Frame
from inventory.query.fleet import Fleet

_IS_PLAIN = re.compile(r"[-._0-9A-Za-z]*").fullmatch


def timestamp(moment: datetime | None) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z") if moment else ""


def app_url(fleet: Fleet, instance: str, namespace: str, name: str) -> str:
    """The Application's page in Argo CD; empty if the instance's address is not known."""
    base = fleet.instances[instance].url
    return base and f"{base}/applications/{quote(namespace, safe='')}/{quote(name, safe='')}"


def _escaped(texts: list[str]) -> list[str]:
    """Escapes as `quote` does, but quickly for plain texts: `quote` would take most of an export's time."""
    if _IS_PLAIN("".join(texts)):
        return texts
    return [each if _IS_PLAIN(each) else quote(each, safe="") for each in texts]


def _shared(frame: Frame, rows: Ints, *keys: str) -> ColumnGroup:
    """The keys must all be derived from one column of the frame."""
    _, first, picks = np.unique(frame[keys[0]].base.take(rows), return_index=True, return_inverse=True)
    return ColumnGroup({key: frame[key].values(rows.take(first)) for key in keys}, picks.tolist())


def _apps(frame: Frame, rows: Ints) -> ColumnGroup:
    slots, picks = np.unique(frame.slots["resources"].take(rows), return_inverse=True)
    columns = {}
    if frame.is_history:
        columns = {"at": list(map(timestamp, frame["at"].values(slots))), "event": frame["event"].values(slots)}
    # The frame's `app` and `app_namespace` would first be derived for every Application.
    identities = frame["identity"].values(slots)
    named = {"app": [each[1] for each in identities], "app_namespace": [each[2] for each in identities]}
    columns |= {key: named[key] if key in named else frame[key].values(slots) for key in APP_KEYS}
    return ColumnGroup(columns, picks.tolist())


def resource_rows(fleet: Fleet, rows: Ints) -> RowsByColumn:
    """A `ResourceRow` for each of these rows of the frame. In history it starts with `at` and `event`."""
    frame = fleet.frame
    apps, types = _apps(frame, rows), _shared(frame, rows, "group", "version", "kind")
    namespaces, names = _shared(frame, rows, "namespace"), frame["name"].values(rows)
    states = _shared(frame, rows, "sync", "health", "hook", "requires_pruning")
    pages = map(partial(app_url, fleet), *(apps.columns[key] for key in ("instance", "app_namespace", "app")))
    kinds = map("{}%2F{}".format, _escaped(types.columns["group"]), _escaped(types.columns["kind"]))
    nodes = types.spread(kinds), namespaces.spread(_escaped(namespaces.columns["namespace"])), _escaped(names)
    urls = [
        page and f"{page}?node={kind}%2F{namespace}%2F{name}%2F0"
        for page, kind, namespace, name in zip(apps.spread(pages), *nodes, strict=True)
    ]
    return RowsByColumn(
        [apps, types, namespaces, ColumnGroup({"name": names}), states, ColumnGroup({"argocd_url": urls})]
    )
