"""The row of a resource, which several lists and the what-if share."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from inventory.argocd.resource_rows import APP_KEYS, RESOURCE_KEYS
from inventory.index.columns import Ints
from inventory.query.fleet import Fleet

_IS_PLAIN = re.compile(r"[-./0-9A-Za-z]*").fullmatch


def timestamp(moment: datetime | None) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z") if moment else ""


def app_url(fleet: Fleet, instance: str, namespace: str, name: str) -> str:
    """The Application's page in Argo CD; empty if the instance's address is not known."""
    base = fleet.instances[instance].url
    return base and f"{base}/applications/{quote(namespace, safe='')}/{quote(name, safe='')}"


def _escaped(text: str) -> str:
    """Escapes as `quote` does, but quickly for plain text: `quote` would take a third of an export's time."""
    return text.replace("/", "%2F") if _IS_PLAIN(text) else quote(text, safe="")


def resource_rows(fleet: Fleet, rows: Ints) -> list[Any]:
    """A `ResourceRow` for each of these rows of the frame. In history it starts with `at` and `event`."""
    frame = fleet.frame
    slots = frame.slots["resources"].take(rows)
    identities = frame["identity"].values(slots)
    columns = {"at": list(map(timestamp, frame["at"].values(slots)))} if frame.is_history else {}
    for key in (*(["event"] if frame.is_history else []), *APP_KEYS, *RESOURCE_KEYS):
        if key in ("app", "app_namespace"):
            columns[key] = [identity[1 if key == "app" else 2] for identity in identities]
        else:
            columns[key] = frame[key].values(rows if key in RESOURCE_KEYS else slots)
    pages = {each: app_url(fleet, each[0], each[2], each[1]) for each in set(identities)}
    nodes = zip(*(columns[key] for key in ("group", "kind", "namespace", "name")), strict=True)
    columns["argocd_url"] = [
        page and f"{page}?node={_escaped('/'.join(node))}%2F0"
        for page, node in zip(map(pages.__getitem__, identities), nodes, strict=True)
    ]
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
