"""The steps that Argo CD's API adds to a full sync: its report, the token's rights, and the health of resources."""

import time
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache

import orjson

from inventory.argocd.api_report import API_REPORT, ApiReport
from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.rbac import app_object, cluster_object
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION,
    APPLICATION_SET,
    SECRET,
    GroupKind,
    MalformedObject,
    Object,
    ObjectName,
    object_name,
    text_at,
)
from inventory.sources.source import ArgoCdSource
from inventory.sync import store
from inventory.sync.health import only_health
from inventory.sync.kinds import APPLICATIONS, Kind, Scope
from inventory.sync.listing import Listing
from inventory.sync.records import Record, to_record
from inventory.wording import counted

REPORTS = Kind(API_REPORT, "v1", "apireports", lambda obj: obj, Scope.CLUSTER)
STREAM = Listing(APPLICATIONS.api_version, APPLICATION.kind, "/api/v1/stream/applications", guessing=False)

# Nothing marks the end of the stream's first events, so reading stops when all expected have come, or after this long.
_QUIET_SECONDS = 5
# For each kind, its resource in an RBAC policy and the name that stands for all of its objects.
_RIGHTS = {
    APPLICATION: ("applications", "*/*"),
    APPLICATION_SET: ("applicationsets", "*/*"),
    APP_PROJECT: ("projects", "*"),
    SECRET: ("clusters", "*"),
}


def store_report(instance_id: int, report: ApiReport | None, is_only_source: bool = False) -> None:
    reports = store.Store(instance_id, REPORTS)
    if report:
        record = to_record(REPORTS, replace(report, is_only_source=is_only_source).as_object())
        reports.put([record], lambda stored, record: False)
    else:
        reports.prune((), 0, lambda stored, record: False)


class TokenRights:
    """Tells an object that is hidden from the token from one that is gone. Argo CD's lists leave out both."""

    def __init__(self, api: ArgoCdSource, namespace: str) -> None:
        self._may_get, self._namespace = cache(api.may_get), namespace

    def hidden(self, kind: GroupKind, kind_store: store.Store, seen: Collection[ObjectName]) -> set[ObjectName]:
        """Finds the stored objects that a list lacks and that the token may not get."""
        found: set[ObjectName] = set()
        for names in store.batched(kind_store.names().difference(seen)) if kind in _RIGHTS else ():
            for name, record in kind_store.records(names).items():
                obj = orjson.loads(record.columns.get("manifest") or record.columns["body"])
                if not all(self._may_get(_RIGHTS[kind][0], each) for each in self._rbac_names(kind, obj)):
                    found.add(name)
        return found

    def _rbac_names(self, kind: GroupKind, obj: Object) -> list[str]:
        if kind == SECRET:
            cluster = RegisteredCluster.from_secret(obj)
            # Argo CD 3.6 mistakes a URL for `project/namespace/name` here, so its answer for one cluster is not enough.
            return ["*", cluster_object(cluster.project, cluster.server)]
        if kind == APP_PROJECT:
            return [object_name(obj).name]
        project = (
            text_at(obj, "spec", *(("template", "spec") if kind == APPLICATION_SET else ()), "project") or "default"
        )
        # The project is asked about first, so that losing one with thousands of apps takes one call.
        return [f"{project}/*", app_object(self._namespace, project, *object_name(obj))]

    def shortfall(self, kind: GroupKind, hidden: int) -> str:
        """Says why a list may be incomplete; empty if nothing suggests that."""
        if kind not in _RIGHTS or (not hidden and self._may_get(*_RIGHTS[kind])):
            return ""
        kept = f", and {counted(hidden, 'stored one')} that it cannot see may be old or gone" if hidden else ""
        return f"the token may not get all {_RIGHTS[kind][0]}{kept}; give its account `role:readonly`"


def streamed_records(events: list[Object]) -> list[Record]:
    """Gives the last copy of each Application among the events. The next list reports a malformed one."""
    records = {}
    for event in events:
        with suppress(MalformedObject):
            record = to_record(APPLICATIONS, STREAM.complete(event["object"]))
            records[record.name] = record
    return list(records.values())


def read_health(api: ArgoCdSource, instance_id: int, names: Collection[ObjectName]) -> None:
    """Stores the health of these Applications' resources. It can change with no event, so each sync reads it."""
    waiting, apps, last_at = set(names), store.Store(instance_id, APPLICATIONS, merge=only_health), time.monotonic()
    with closing(api.stream(_QUIET_SECONDS)) as stream:
        for events in stream:
            records = [each for each in streamed_records(events) if each.name in waiting]
            for batch in store.batched(records):
                apps.put(batch, store.streamed)
                waiting.difference_update(each.name for each in batch)
                last_at = time.monotonic()
            if not waiting or time.monotonic() - last_at > _QUIET_SECONDS:
                return
