"""Converts an object to the columns that are stored."""

import hashlib
from typing import Any, NamedTuple

import orjson

from inventory.argocd.application import status_of
from inventory.argocd.resources import NO_RESOURCES
from inventory.kube.objects import APPLICATION, Object, ObjectName, group_kind, object_name, text_at
from inventory.kube.trim import to_json
from inventory.secrets.concealer import Concealer
from inventory.sync.kinds import Kind

_NO_STATUS = to_json(status_of({}, []))


class Record(NamedTuple):
    name: ObjectName
    uid: str
    version: int
    columns: dict[str, str]
    has_status: bool
    syncs: str = ""  # of an Application, as JSON; they go to its deploy log, and not into its row
    concealer: Concealer | None = None  # what has replaced its secrets; the store writes none without

    @property
    def obj(self) -> Object:
        """The trimmed object; of an Application, its manifest."""
        obj: Object = orjson.loads(self.columns.get("manifest") or self.columns["body"])
        return obj

    def concealed(self, concealer: Concealer) -> "Record":
        if self.concealer == concealer:
            return self
        # The resources are only names, and by far the longest column.
        texts = {name: text for name, text in self.columns.items() if name != "resources"}
        texts = concealer.columns({**texts, "syncs": self.syncs})
        return self._replace(syncs=texts.pop("syncs"), columns={**self.columns, **texts}, concealer=concealer)

    @property
    def digest(self) -> str:
        return hashlib.sha256("\n".join([self.uid, *self.columns.values()]).encode()).hexdigest()[:32]


def version_number(text: str) -> int:
    """Parses a resourceVersion, which rises for one kind on one API server. Returns 0 if there is none."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else 0


def version_of(obj: Object) -> int:
    return version_number(text_at(obj, "metadata", "resourceVersion"))


def uid_of(obj: Object) -> str:
    uid = text_at(obj, "metadata", "uid")
    return uid if uid.isascii() and uid.isprintable() else ""


def to_record(kind: Kind, obj: Object) -> Record:
    return trimmed_record(kind.trim(obj), uid_of(obj), version_of(obj))


def stored_record(row: Any) -> Record:
    """Converts a row of Application or StoredObject back to a record."""
    if hasattr(row, "body"):
        columns, has_status = {"body": row.body}, "status" in orjson.loads(row.body)
    else:
        columns = {key: getattr(row, key) for key in ("outline", "status", "resources", "manifest")}
        has_status = row.status != _NO_STATUS or row.resources != NO_RESOURCES
    return Record(ObjectName(row.namespace, row.name), row.uid, row.version, columns, has_status)


def trimmed_record(trimmed: Object, uid: str, version: int) -> Record:
    has_status = "status" in trimmed
    if group_kind(trimmed) == APPLICATION:
        columns = {
            "outline": to_json(trimmed["outline"]),
            "status": to_json(trimmed["status"]) if has_status else _NO_STATUS,
            "resources": to_json(trimmed["resources"]) if has_status else NO_RESOURCES,
            "manifest": to_json({key: trimmed[key] for key in ("apiVersion", "kind", "metadata", "spec")}),
        }
    else:
        columns = {"body": to_json(trimmed)}
    syncs = to_json(trimmed["syncs"]) if "syncs" in trimmed else ""
    return Record(object_name(trimmed), uid, version, columns, has_status, syncs)
