"""Follows Argo CD's stream of Applications between full syncs."""

import time
from contextlib import closing
from itertools import groupby
from typing import cast

import orjson

from inventory.index.instances import load_instance
from inventory.index.places import Destination
from inventory.kube.objects import APP_PROJECT, APPLICATION_SET, Object, ObjectName, object_name
from inventory.sources.source import ArgoCdSource
from inventory.sync import store
from inventory.sync.api_sync import FirstEvents, streamed_records
from inventory.sync.full import request_sync
from inventory.sync.health import keeping_health, only_health
from inventory.sync.kinds import APPLICATIONS
from inventory.sync.listing import Listing
from inventory.sync.records import Record, version_of
from inventory.sync.threads import on_own_thread
from inventory.sync.watch import Watch
from inventory.sync.watched import WatchedInstance

# A stream with no event for this long is opened anew: only its first events tell an idle one from a stalled one.
SILENCE_SECONDS = 60
_WORKING_AFTER_SECONDS = 10


class StreamWatch(Watch):
    """The stream cannot go on from a version. Each connection repeats every Application, but no deletion."""

    def __init__(self, instance: WatchedInstance, listing: Listing) -> None:
        super().__init__(instance, listing)
        self._was_working = True
        self._asked_about: set[object] = set()

    def _recover(self, error: Exception) -> None:
        """Asks for one full sync for each outage. It finds what was deleted meanwhile, or says what is wrong."""
        if self._was_working:
            self._was_working = False
            request_sync(self.config.name)

    async def _follow(self) -> None:
        if self.config.api is None:
            return
        source = await on_own_thread(self.name, self._connect, self.config.api_alone())
        with closing(cast(ArgoCdSource, source)) as api:
            while True:
                await self._read_stream(api)

    async def _read_stream(self, api: ArgoCdSource) -> None:
        stored = await self._in_database(store.Store(self._instance_id, APPLICATIONS).names)
        first, is_reported = FirstEvents(dict.fromkeys(stored, 0)), False
        connected_at, batches = time.monotonic(), api.stream(SILENCE_SECONDS)
        while True:
            events = await on_own_thread(self.name, next, batches, None)
            self.has_tried.set()
            if events is not None:
                self._was_working |= time.monotonic() - connected_at > _WORKING_AFTER_SECONDS
            if events:
                await self._in_database(self._store, events)
                first.note(events)
            if first.waiting and not is_reported and (events is None or first.is_overdue):
                is_reported = True
                await self._in_database(self._doubt_ok)
            if events is None:
                return

    def _doubt_ok(self) -> None:
        """The stream left out stored apps. A full sync finds that they are gone, or says that it stalls."""
        if load_instance(self._instance_id).row.state == "ok":
            request_sync(self.config.name)

    def _store(self, events: list[Object]) -> None:
        is_beside = self.config.reads_kubernetes
        apps = store.Store(self._instance_id, APPLICATIONS, merge=only_health if is_beside else keeping_health)
        for is_deleted, same in groupby(events, key=lambda event: event["type"] == "DELETED"):
            if is_deleted:
                for obj in (event["object"] for event in same if not is_beside):
                    apps.remove([object_name(obj)], version_of(obj), store.streamed)
                continue
            for batch in store.batched(streamed_records(list(same))):
                written = apps.tally.written
                apps.put(batch, store.streamed)
                if apps.tally.written > written and not is_beside:
                    self._ask_for_what_is_new(batch)

    def _ask_for_what_is_new(self, records: list[Record]) -> None:
        """Clusters, projects and ApplicationSets are not streamed, so an app that names a new one brings a sync."""
        contents, missing = load_instance(self._instance_id).contents, set[object]()
        for record in records:
            outline = orjson.loads(record.columns["outline"])
            destination, appset = Destination.of(outline), ObjectName(record.name.namespace, outline["appset"])
            if not contents.places.resolve(destination)[0].secrets:
                missing.add(destination)
            if not contents.own(APP_PROJECT, outline["project"]):
                missing.add(outline["project"])
            if appset.name and appset not in contents.of(APPLICATION_SET):
                missing.add(appset)
        if missing - self._asked_about:
            self._asked_about |= missing
            request_sync(self.config.name)
