"""What the watches of one instance share, and the check of what none of them shows."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from django.db import Error as DatabaseError
from django.utils import timezone

from inventory.models import Instance
from inventory.sources.config import InstanceConfig
from inventory.sources.source import Connect, ObjectList, Refused, Source, Unreachable
from inventory.sync.full import has_other_settings, request_sync
from inventory.sync.records import version_number
from inventory.sync.threads import Writers, on_own_thread

log = logging.getLogger(__name__)

_CHECK_AFTER = 0.7  # of `interval`, so that the result is stored before a full sync is due


@dataclass
class WatchedInstance:
    config: InstanceConfig
    row: Instance  # renewed at each tick
    connect: Connect
    writers: Writers
    checked_at: datetime | None = None
    awaited_sync: int = 0  # the request after whose answer the watches must start again from its lists
    # Opening a watch takes a thread, and for long if the server hangs.
    opening: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    starting: asyncio.Lock = field(default_factory=asyncio.Lock)
    _surveyed: Source | None = None  # kept, since connecting can mean running an exec plugin

    def distrust_versions(self) -> None:
        """Asks for a full sync. The server may have been restored, and a watch from a future version is only silent."""
        counts = Instance.objects.filter(pk=self.row.pk).values_list("syncs_asked", "syncs_answered")
        if self.awaited_sync <= counts.get()[1]:
            request_sync(self.config.name)
            self.awaited_sync = counts.get()[0]

    @property
    def can_spare_syncs(self) -> bool:
        row = self.row
        is_settled = row.state == "ok" and row.syncs_asked <= row.syncs_answered
        is_wanted = row.watched_interval > row.interval and not has_other_settings(self.config, row)
        return is_settled and row.is_watchable and is_wanted

    @property
    def last_check(self) -> datetime | None:
        """A full sync is a check too."""
        return max(filter(None, [self.checked_at, self.row.synced_at]), default=None)

    @property
    def needs_check(self) -> bool:
        last = self.last_check
        is_old = last is not None and (timezone.now() - last).total_seconds() > _CHECK_AFTER * self.config.interval
        return is_old and self.can_spare_syncs

    async def check(self, applications: ObjectList, version: str, places: asyncio.Semaphore) -> None:
        """Asks what no watch shows, and brings a full sync unless all is as the last one found it."""
        async with places:
            started = timezone.now()
            is_same = await on_own_thread(f"watch {self.config.name} check", self._is_same, applications, version)
        if is_same:
            self.checked_at = started
        else:
            with suppress(DatabaseError, Instance.DoesNotExist):
                await self.writers.run(self.distrust_versions)

    def _is_same(self, applications: ObjectList, version: str) -> bool:
        """The credentials lead to the same server, it serves the same kinds, and its versions have not gone back."""
        row = self.row
        try:
            self._surveyed = source = self._surveyed or self.connect(self.config)
            survey = source.survey(row.api_resources, applications)
        except Exception as error:
            if not isinstance(error, Refused | Unreachable):
                log.exception("%s cannot be checked", self.config.name)
            self.close()
            return False
        served = {key: {plural: each.kind for plural, each in found.items()} for key, found in survey.served.items()}
        has_gone_back = version_number(survey.version) < version_number(version)
        return (source.address, served) == (row.api_server, row.api_resources) and not has_gone_back

    def close(self) -> None:
        source, self._surveyed = self._surveyed, None
        if source:
            source.close()
