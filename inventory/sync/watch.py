"""Watches keep the database seconds fresh between full syncs.

A watch never lists. When it cannot go on from where it is, it asks for a full sync and starts again from
that sync's version; the full sync is also what says whether the instance is ok.
"""

import asyncio
import logging
import random
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, suppress
from datetime import datetime, timedelta
from itertools import groupby

from django.db import Error as DatabaseError
from django.utils import timezone

from inventory.index.instances import InstanceView, load_instance
from inventory.kube.objects import (
    APPLICATION,
    CONFIG_MAP,
    ApiResource,
    GroupKind,
    MalformedObject,
    Object,
    ObjectName,
    group_kind,
    object_name,
    text_at,
)
from inventory.models import Instance
from inventory.sources.source import Quiet, Refused, Unreachable
from inventory.sync import store
from inventory.sync.full import note_write_failure, request_sync
from inventory.sync.health import merge_for
from inventory.sync.kinds import KINDS, Kind, provided_kinds
from inventory.sync.listing import Listing, is_guessing, membership
from inventory.sync.records import Record, to_record, version_number, version_of
from inventory.sync.threads import on_own_thread, until_readable
from inventory.sync.watched import WatchedInstance

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 10.0
_FORBIDDEN_PAUSE = 60.0


class _LastSync:
    """A `KindContext` that answers from the last full sync's discovery, and records which apiVersions are asked for."""

    def __init__(self, view: InstanceView) -> None:
        self.namespace = view.namespace
        self.requested_versions: set[str] = set()
        self._view = view

    def stored(self, kind: GroupKind) -> Mapping[ObjectName, Object]:
        return self._view.contents.of(kind)

    def discover(self, api_version: str) -> Mapping[str, ApiResource] | None:
        self.requested_versions.add(api_version)
        served = self._view.row.api_resources.get(api_version)
        return served and {plural: ApiResource(kind, True) for plural, kind in served.items()}


def _listing_inputs(view: InstanceView) -> object:
    """Returns everything that decides what a full sync lists. When it changes, a full sync is needed."""
    context = _LastSync(view)
    kinds, argo = {kind.group_kind for kind in provided_kinds(context)}, view.contents.argo
    return kinds, context.requested_versions, argo.params, argo.is_run_by_operator, bool(view.contents.of(CONFIG_MAP))


class Watch:
    """Watches one listing and stores its events, until its task is cancelled. It reconnects with backoff."""

    def __init__(self, instance: WatchedInstance, listing: Listing) -> None:
        self.name = f"watch {instance.config.name} {listing.path}"
        self.config, self._connect, self._instance_id = instance.config, instance.connect, instance.row.pk
        self._instance, self._in_database, self._opening = instance, instance.writers.run, instance.opening
        self.listing, self._listed_version = listing, listing.version
        self._version_seen = listing.version  # its own, when it last looked for a new list
        self._listed_after = instance.row.syncs_answered  # see `is_trusted`
        self.has_tried = asyncio.Event()  # it has been open, or has failed
        self.heard_at: datetime | None = None  # every change before this is stored

    @property
    def is_trusted(self) -> bool:
        """Whether its version goes back to a list from after the last fault in a watch of the instance."""
        return self._listed_after >= self._instance.awaited_sync

    async def run(self) -> None:
        pause, last_error = _FIRST_PAUSE, ""
        while True:
            started = time.monotonic()
            try:
                await self._follow()
            except Exception as error:
                if isinstance(error, Refused) and error.status == 403:
                    pause = _FORBIDDEN_PAUSE
                if str(error) != last_error:
                    is_expected = isinstance(error, Refused | Unreachable | DatabaseError)
                    log.warning("%s: %s", self.name, last_error := str(error), exc_info=not is_expected)
                note_write_failure(self.config.name, error)
                with suppress(DatabaseError, Instance.DoesNotExist):
                    await self._in_database(self._recover, error)
            self.has_tried.set()
            if time.monotonic() - started > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            await asyncio.sleep(pause * random.uniform(0.75, 1))
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _take_newer_list(self, row: Instance, has_expired: bool = False) -> bool:
        """Goes on from the last full sync's version, if its own is no good. Returns whether it did."""
        listed = next((Listing(**each) for each in row.listings if each["path"] == self.listing.path), None)
        if listed is None:
            return False
        lead = version_number(self.listing.version) - version_number(listed.version)
        # After etcd is restored, the version may lie in the future, and a watch from there is only silent.
        is_ahead = lead > 0 and listed.version != self._listed_version and self.listing.version == self._version_seen
        is_awaited = not self.is_trusted and row.syncs_answered >= self._instance.awaited_sync
        if is_taken := is_ahead or is_awaited or (has_expired and lead < 0):
            self.listing, self._listed_after = listed, row.syncs_answered
        self._listed_version, self._version_seen = listed.version, self.listing.version
        return is_taken

    def _recover(self, error: Exception) -> None:
        if isinstance(error, DatabaseError) or (isinstance(error, Refused) and error.status in (403, 429)):
            return
        has_expired = isinstance(error, Refused) and error.status == 410
        if not (has_expired and self._take_newer_list(load_instance(self._instance_id).row, has_expired=True)):
            self._instance.distrust_versions()

    def _kind(self) -> Kind | None:
        key = group_kind(self.listing.complete({}))
        if key in KINDS:
            return KINDS[key]
        provided = provided_kinds(_LastSync(load_instance(self._instance_id)))
        return next((each for each in provided if each.group_kind == key), None)

    async def _follow(self) -> None:
        kind = await self._in_database(self._kind)
        if kind is None:
            return
        async with self._opening:
            source = await on_own_thread(self.name, self._connect, self.config)
        with closing(source):
            while True:
                started = time.monotonic()
                self._take_newer_list(self._instance.row)
                await self._read(kind, iter(source.watch(self.listing.objects(kind), self.listing.version)))
                if time.monotonic() - started < 1:
                    return

    async def _read(self, kind: Kind, batches: Iterator[list[Object] | Quiet]) -> None:
        caught_up_at = None  # when it last had nothing to read. What it reads later may have waited for long.
        async with self._opening:
            batch = await on_own_thread(self.name, next, batches, None)
        self.has_tried.set()
        try:
            while batch is not None:
                if isinstance(batch, Quiet):
                    latest = timezone.now() + timedelta(seconds=batch.seconds)  # should the process be paused
                    await until_readable(batch)
                    caught_up_at = min(timezone.now(), latest)
                elif all(event.get("type") == "BOOKMARK" for event in batch):
                    self._advance_to(batch[-1].get("object") or {})
                    if self._take_newer_list(self._instance.row):
                        return
                    if self.is_trusted and caught_up_at:
                        self.heard_at = caught_up_at
                else:
                    await self._in_database(self._apply, kind, batch)
                batch = next(batches, None)
        finally:
            if isinstance(batches, Generator):  # or its socket stays open until the next collection
                batches.close()

    def _advance_to(self, obj: Object) -> None:
        self.listing.version = text_at(obj, "metadata", "resourceVersion") or self.listing.version

    def _apply(self, kind: Kind, events: list[Object]) -> None:
        view = load_instance(self._instance_id)
        kind_store = store.Store(
            self._instance_id, kind, merge=merge_for(self.config, kind), watching=self.listing.path
        )
        for action, same in groupby(events, key=lambda event: event.get("type")):
            payloads = [event.get("object") or {} for event in same]
            if action == "ERROR":
                raise Refused(payloads[0].get("code") or 500, text_at(payloads[0], "message")[:300])
            objects = [self.listing.complete(payload) for payload in payloads]
            if action == "DELETED":
                for obj in objects:
                    kind_store.remove([object_name(obj)], version_of(obj), store.watched)
            elif action != "BOOKMARK":
                self._put(kind, kind_store, objects, view)
            self._advance_to(objects[-1])
        if kind.group_kind != APPLICATION and (kind_store.tally.written or kind_store.tally.removed):
            changed = load_instance(self._instance_id)
            if _listing_inputs(changed) != _listing_inputs(view):
                request_sync(self.config.name)

    def _put(self, kind: Kind, kind_store: store.Store, objects: list[Object], view: InstanceView) -> None:
        batches: list[dict[ObjectName, Record]] = [{}]
        argo = view.contents.argo
        belongs = membership(self._instance_id, kind, argo, is_guessing(kind, argo, CONFIG_MAP in view.unreadable))
        for obj in filter(belongs, objects):
            # Write every version: if a change and its revert cancelled out, a slow list could restore the change.
            if object_name(obj) in batches[-1] or len(batches[-1]) == store.BATCH:
                batches.append({})
            try:
                batches[-1][object_name(obj)] = to_record(kind, obj)
            except MalformedObject:
                request_sync(self.config.name)
        for batch in filter(None, batches):
            kind_store.put(list(batch.values()), store.watched)
