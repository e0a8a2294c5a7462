"""The deploys and health changes that a viewer may see and that match the criteria.

They belong to their Application: as it is now or, if it was deleted or moved, as it was then. The filters on apps and
the viewer's rights apply to that.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from inventory.argocd.deploys import AppEvents
from inventory.index.columns import Bools, Dimension, Ints
from inventory.index.events import DEPLOYS
from inventory.index.places import Place
from inventory.models import DeployLog
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet, FormerFleet
from inventory.query.selection import Selection

_BATCH = 500


class LoggedApp(NamedTuple):
    instance: str
    name: str
    namespace: str
    project: str
    appset: str
    place: Place


def _codes_in(dimension: Dimension, other: Dimension) -> Ints:
    """For each row of `dimension`, its value's code in `other`; `other.size` where that has none."""
    known = dimension.derive(lambda word: other.vocabulary.get(word, -1), "code elsewhere", [other.vocabulary])
    codes = np.array(known.words, np.int32).take(known.codes(np.arange(len(known.base))))
    # `other` may have gained a word since it was first looked for.
    missing = np.flatnonzero(codes < 0)
    codes[missing] = [other.vocabulary.get(word, other.size) for word in dimension.values(missing)]
    return np.minimum(codes, other.size)


class DeploySelection:
    def __init__(self, fleet: Fleet, on_apps: Criteria) -> None:
        self.index = DEPLOYS.current()[1]
        # Read after the logs, so that it has every app whose log has ended.
        self.selections = Selection(fleet, on_apps), Selection(FormerFleet(fleet.viewer), on_apps)

    @cached_property
    def _slots(self) -> tuple[Ints, Ints]:
        """For each log, the slot of its matching app among today's and among the former ones; -1 for none."""
        logs, (today, former) = self.index.logs, self.selections
        identities, slots = today.frame["identity"], today.app_slots
        by_identity = np.full(identities.size + 1, -1)
        by_identity[identities.codes(slots)] = slots
        current = by_identity.take(_codes_in(logs.coded["identity"], identities))
        current[~self.index.alive | logs.coded["has_ended"].among([True])] = -1
        # The app may have moved to another project since the fleet was read.
        found, projects = np.flatnonzero(current >= 0), today.frame["project"]
        current[found[_codes_in(logs.coded["project"], projects)[found] != projects.codes(current[found])]] = -1

        by_pk = {former.frame.entries[slot].pk: slot for slot in former.app_slots.tolist()}
        past, ended = np.full(len(current), -1), np.flatnonzero(self.index.alive & (current < 0))
        if by_pk:
            past[ended] = [by_pk.get(pk, -1) for pk in logs.numbers["pk"][ended].tolist()]
        return current, past

    @cached_property
    def events(self) -> Bools:
        """Marks the events of the matching apps."""
        current, past = self._slots
        return np.repeat((current >= 0) | (past >= 0), self.index.logs.numbers["size"])

    def apps(self, logs: Ints) -> list[LoggedApp]:
        """The app of each of these logs, which must be ones that match."""
        found: dict[int, LoggedApp] = {}
        for selection, slots in zip(self.selections, self._slots, strict=True):
            mine = np.unique(logs[slots[logs] >= 0])
            columns = (selection.frame[name].values(slots[mine]) for name in ("identity", "project", "appset", "place"))
            for log, identity, *rest in zip(mine.tolist(), *columns, strict=True):
                found[log] = LoggedApp(*identity, *rest)
        return list(map(found.__getitem__, logs.tolist()))

    def cluster_count(self, logs: Ints) -> int:
        """How many clusters the apps of these logs deploy to."""
        found: set[tuple[str, str, str]] = set()
        for selection, slots in zip(self.selections, self._slots, strict=True):
            places = selection.frame["place"]
            codes = np.unique(places.codes(slots[logs][slots[logs] >= 0])).tolist()
            found.update(
                (each.instance, each.name, each.server) for each in map(places.vocabulary.words.__getitem__, codes)
            )
        return len(found)

    def whole_events(self, logs: Iterable[int]) -> dict[int, AppEvents]:
        """Reads logs from the database. One that has expired meanwhile is left out."""
        by_pk = {int(self.index.logs.numbers["pk"][log]): log for log in logs}
        keys = list(by_pk)
        return {
            by_pk[pk]: AppEvents.read(events)
            for start in range(0, len(keys), _BATCH)
            for pk, events in DeployLog.objects.filter(pk__in=keys[start : start + _BATCH]).values_list("pk", "events")
        }
