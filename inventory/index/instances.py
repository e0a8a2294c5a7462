"""Immutable views of instances and of their objects other than Applications."""

import threading
from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, cast
from uuid import UUID

import orjson
from django.utils import timezone

from inventory.argocd.api_report import API_REPORT
from inventory.argocd.clusters import ClusterRegistry
from inventory.argocd.settings import ArgoSettings
from inventory.caching import Memos
from inventory.concealing import concealer_of
from inventory.index.instance_rows import instance_rows
from inventory.index.places import Places
from inventory.index.write_failures import WriteFailures
from inventory.kube.objects import (
    APPLICATION_SET,
    CONFIG_MAP,
    SECRET,
    GroupKind,
    Object,
    ObjectName,
    list_at,
    parse_kind,
)
from inventory.models import Instance, InstanceState, StoredObject
from inventory.secrets.concealer import Concealer
from inventory.secrets.flows import InstanceConcealer

IMPORT_FRESH_FOR = timedelta(hours=1)
SYNC_GRACE = timedelta(seconds=45)

WRITE_FAILURES = WriteFailures()

ObjectsByKind = Mapping[GroupKind, Mapping[ObjectName, Object]]
_NONE: Mapping[ObjectName, Object] = {}


def sync_due_at(row: Instance, last_sync: datetime) -> datetime:
    """That is `interval` after the data was last known to be current, or `watched_interval` after the last sync."""
    by_interval = max(last_sync, row.watched_at or last_sync) + timedelta(seconds=row.interval)
    return min(by_interval, last_sync + timedelta(seconds=max(row.interval, row.watched_interval)))


@dataclass(frozen=True, eq=False)
class Contents:
    """One instance's objects other than Applications.

    They are not filtered by rights: whoever shows them must apply `fleet.access`. A kind's map is the same Python
    object until an object of that kind changes, so it can serve as a cache stamp.
    """

    instance: str
    namespace: str
    param_overrides: Mapping[str, str]
    given_version: str = ""
    concealer: Concealer = field(default_factory=Concealer)
    revision: int = -1
    objects: ObjectsByKind = field(default_factory=dict)
    keys: Mapping[int, tuple[GroupKind, ObjectName]] = field(default_factory=dict)
    revisions: Mapping[int, int] = field(default_factory=dict)  # of the stored rows, by their primary key
    memos: Memos = field(default_factory=dict, repr=False)  # handed on from one revision to the next

    @property
    def settings(self) -> tuple[str, Mapping[str, str], str, Concealer]:
        """What the operator gave."""
        return self.namespace, self.param_overrides, self.given_version, self.concealer

    def of(self, kind: GroupKind) -> Mapping[ObjectName, Object]:
        """Returns the objects of one kind, in all namespaces."""
        return self.objects.get(kind, _NONE)

    def own(self, kind: GroupKind, name: str) -> Object | None:
        """Returns an object in Argo CD's own namespace."""
        return self.of(kind).get(ObjectName(self.namespace, name))

    def all_own(self, kind: GroupKind) -> list[Object]:
        """Returns the objects of one kind in Argo CD's own namespace."""
        return [obj for name, obj in self.of(kind).items() if name.namespace == self.namespace]

    @cached_property
    def argo(self) -> ArgoSettings:
        return ArgoSettings.read(self.namespace, self.objects, self.param_overrides, self.given_version)

    @cached_property
    def concealers(self) -> InstanceConcealer:
        return InstanceConcealer(self.concealer, self.of(APPLICATION_SET))

    @cached_property
    def places(self) -> Places:
        return Places(
            self.instance,
            ClusterRegistry(self.all_own(SECRET), self.argo.in_cluster_enabled, self.argo.api.kube_versions),
        )

    @cached_property
    def claimed_apps(self) -> dict[tuple[str, str], str]:
        """Maps an app's namespace and name to the ApplicationSet whose status lists it.

        `argocd admin export` drops owner references, so an export has only this link.
        """
        return {
            (name.namespace, entry["name"]): name.name
            for name, appset in sorted(self.of(APPLICATION_SET).items(), key=lambda each: each[0])
            for entry in list_at(appset, "status", "resources")
        }


@dataclass(frozen=True, eq=False)
class InstanceView:
    """An instance's database row and its objects. `contents` is not filtered by any viewer's rights."""

    row: Instance
    contents: Contents

    @property
    def name(self) -> str:
        return self.row.name

    @property
    def namespace(self) -> str:
        return self.row.namespace

    @cached_property
    def url(self) -> str:
        """Argo CD's address for links; empty unless it is an HTTP or HTTPS URL."""
        url = (self.row.url or self.contents.argo.settings.get("url", "")).strip().rstrip("/")
        return url if url.lower().startswith(("https://", "http://")) else ""

    @cached_property
    def unreadable(self) -> dict[GroupKind, str]:
        return {parse_kind(kind): reason for kind, reason in self.row.unreadable.items()}

    @property
    def knows_clusters(self) -> bool:
        return SECRET not in self.unreadable and str(SECRET) in self.row.baseline_kinds

    @property
    def current_at(self) -> datetime | None:
        """Until when the data is known to be up to date: by a full sync or an import, or by healthy watches."""
        row = self.row
        return (
            max(row.synced_at, row.watched_at or row.synced_at) if row.synced_at and not row.imported else row.synced_at
        )

    @property
    def stale_at(self) -> datetime | None:
        row = self.row
        if row.synced_at is None:
            return None
        if row.imported:
            return row.synced_at + IMPORT_FRESH_FOR
        return sync_due_at(row, row.synced_at) + timedelta(seconds=row.sync_seconds) + SYNC_GRACE

    @cached_property
    def state(self) -> InstanceState:
        is_stale = self.stale_at is not None and timezone.now() > self.stale_at
        return "stale" if is_stale and self.row.state != "failed" else cast(InstanceState, self.row.state)

    @cached_property
    def own_namespace_only(self) -> list[tuple[str, str]]:
        """The API version and the kind of what could be listed in Argo CD's namespace only."""
        return [(each["api_version"], each["kind"]) for each in self.row.listings if "/namespaces/" in each["path"]]

    @cached_property
    def facts(self) -> bytes:
        """A cache stamp for the instance's settings and for how it was read. No revision covers those."""
        row = self.row
        read = [row.imported, row.api_server, row.unreadable, row.baseline_kinds, row.api_resources]
        return orjson.dumps([self.contents.settings[:3], row.secret_names, read, self.own_namespace_only])

    @property
    def memos(self) -> Memos:
        return self.contents.memos

    @property
    def objects_stamp(self) -> tuple[Contents, bytes]:
        """As `stamp`, but a change to an Application leaves it the same."""
        return self.contents, self.facts

    @property
    def stamp(self) -> tuple[Any, ...]:
        """A cache stamp that changes whenever the instance's data or settings do."""
        return self.row.token, self.row.revision, self.facts


_lock = threading.Lock()
_contents: dict[UUID, Contents] = {}


def load_instances() -> list[InstanceView]:
    """Returns every instance, sorted by name. It takes one query when nothing has changed."""
    with _lock:
        views = [_view(row) for row in sorted(instance_rows(), key=lambda row: row.name)]
        for token in _contents.keys() - {view.row.token for view in views}:
            del _contents[token]
        return views


def load_instance(instance_id: int) -> InstanceView:
    with _lock:
        return _view(Instance.objects.get(pk=instance_id))


def _view(row: Instance) -> InstanceView:
    known = _contents.get(row.token)
    settings = (row.namespace, row.params, row.argocd_version, concealer_of(row))
    if known is None or known.settings != settings:
        known = Contents(row.name, *settings)
    if known.revision != row.objects_revision:
        known = _contents[row.token] = _updated_contents(known, row)
    if cause := WRITE_FAILURES.get(row.name):
        row = copy(row)
        row.state, row.error = "failed", f"changes cannot be stored: {cause}"
    return InstanceView(row, known)


def _updated_contents(old: Contents, row: Instance) -> Contents:
    stored = StoredObject.objects.filter(instance=row)
    # Every row is compared, since after a restore a changed one can have an earlier revision.
    revisions = dict(stored.values_list("pk", "revision"))
    outdated = [pk for pk, revision in old.revisions.items() if revisions.get(pk) != revision]
    written = [revision for pk, revision in revisions.items() if old.revisions.get(pk) != revision]
    keys, revisions = dict(old.keys), dict(old.revisions)
    changes: dict[GroupKind, dict[ObjectName, Object | None]] = defaultdict(dict)
    for pk in outdated:
        kind, name = keys.pop(pk)
        changes[kind][name] = None
        del revisions[pk]
    newer = stored.filter(revision__gte=min(written)) if written else stored.none()
    for pk, revision, of_kind, *its_name, body in newer.values_list(
        "pk", "revision", "kind", "namespace", "name", "body"
    ):
        kind, name = keys[pk] = parse_kind(of_kind), ObjectName(*its_name)
        revisions[pk], changes[kind][name] = revision, orjson.loads(body)
    objects = dict(old.objects)
    for changed_kind, changed in changes.items():
        objects[changed_kind] = {name: obj for name, obj in {**old.of(changed_kind), **changed}.items() if obj}
    new = Contents(row.name, *old.settings, row.objects_revision, objects, keys, revisions, old.memos)
    # Reuse the cached properties whose kinds did not change.
    for derived, kinds in (
        ("places", {SECRET, CONFIG_MAP, API_REPORT}),
        ("claimed_apps", {APPLICATION_SET}),
        ("concealers", {APPLICATION_SET}),
    ):
        if derived in vars(old) and not kinds & changes.keys():
            vars(new)[derived] = vars(old)[derived]
    return new
