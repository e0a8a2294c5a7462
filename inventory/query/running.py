"""Which version of each chart or image runs where: the groups behind `versions/` and `compare/`."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from inventory.argocd import tags
from inventory.argocd.problems import Since
from inventory.argocd.revisions import UNKNOWN_REVISION
from inventory.formats.tables import Row
from inventory.index.columns import Dimension, Ints, is_run_start, run_starts
from inventory.index.frame import Frame
from inventory.index.sorting import combined, sort_in_place
from inventory.query.filters import Condition, Criteria
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import FLEET_FILTERS
from inventory.query.grouping import members
from inventory.query.patterns import NamePattern
from inventory.query.selection import Selection

RunState = Literal["runs", "wanted", "unknown", "missing"]
_ANY = (NamePattern.parse("."),)


class VersionedKind(NamedTuple):
    """A kind of thing that has versions, and the filters that find one."""

    name_filter: str
    version_filter: str
    names: Callable[[Frame], Dimension]
    conditions: tuple[Condition, ...]  # what leaves out the apps and sources that have no such thing

    @property
    def filters(self) -> tuple[str, str]:
        return self.name_filter, self.version_filter

    def select(self, fleet: Fleet, criteria: Criteria) -> Selection:
        return Selection(fleet, Criteria((*criteria.conditions, *self.conditions))).grouped_by(self.filters)


VERSIONED = {
    "chart": VersionedKind("chart", "deployed", lambda frame: frame["chart"], (Condition("chart", False, _ANY),)),
    "image": VersionedKind(
        "image",
        "image_tag",
        lambda frame: frame["image_name"],
        (Condition("image", False, _ANY),),
    ),
    # What is deployed from git has no name but that of its ApplicationSet, which is the same on every cluster.
    "appset": VersionedKind(
        "appset",
        "deployed",
        lambda frame: frame["appset"],
        (Condition("appset", False, _ANY), Condition("chart", False, ("",))),
    ),
}


def _earliest(times: list[Since]) -> Since:
    """It is exact only if all are, since an app whose time is vague may have been the first."""
    known = [each.time for each in times if each.time]
    return Since(min(known, default=""), all(each.is_exact for each in times))


class Running:
    """One group for each name, value of a dimension and version, sorted in that order."""

    def __init__(self, fleet: Fleet, criteria: Criteria, versioned: VersionedKind, by: str) -> None:
        self.versioned, self.by, self._frame = versioned, by, fleet.frame
        self.selection = versioned.select(fleet, criteria).grouped_by([by])
        self.names = versioned.names(fleet.frame)
        self.versions = FLEET_FILTERS[versioned.version_filter].dimension(fleet.frame)
        self._of_sources = self.versions.part == "sources"
        # Two sources of one app can run one version and want different ones.
        apart = [self.names, self.versions, *([fleet.frame["wanted"]] if self._of_sources else [])]
        self.across, self.columns, rows = members(self.selection, by, apart)
        key, _ = combined(each.ranks(rows[each.part]) for each in (self.names, self.across, self.versions))
        order = sort_in_place(key)
        self._members = {part: each[order] for part, each in rows.items()}
        starts, is_another_app = run_starts(key), is_run_start(self._members["entries"])
        is_another_app[starts] = True
        self._bounds = np.append(starts, len(key))
        self._examples = {part: each[starts] for part, each in self._members.items()}
        self.apps: Ints = np.add.reduceat(is_another_app, starts, dtype=np.int32)

    def __len__(self) -> int:
        return len(self.apps)

    def codes(self, dimension: Dimension) -> Ints:
        """Returns each group's code of its name, its version or its value of `by`."""
        return dimension.codes(self._examples[dimension.part])

    def ranks(self, dimension: Dimension) -> tuple[Ints, int]:
        return dimension.ranks(self._examples[dimension.part])

    def values(self, dimension: Dimension, positions: Ints) -> list[Any]:
        return dimension.values(self._examples[dimension.part][positions])

    def each_member(self, *dimensions: Dimension) -> Iterator[tuple[Any, ...]]:
        """Yields these dimensions' values for each app of each group, then the app's slot and what it only wants."""
        values = [each.values(self._members[each.part]) for each in dimensions]
        slots = self._members["entries"].tolist()
        wanted = self._frame["wanted"].values(self._members["sources"]) if self._of_sources else [""] * len(slots)
        return zip(*values, slots, wanted, strict=True)

    @cached_property
    def _newest(self) -> Ints:
        """For each group, the code of the newest version that its own can be compared with, or -1.

        That is among all that the viewer may see, so that a filter on a cluster does not hide that it lags. Only
        `repo` narrows it, since charts of different repositories can share a name.
        """
        asked = self.selection.criteria.only(["repo"] if self._of_sources else [])
        everywhere, part = self.versioned.select(self.selection.fleet, asked), self.versions.part
        owners = self._frame.slots[part]
        rows = np.flatnonzero(everywhere.matching_items(part) & everywhere.apps.take(owners))
        parsed = list(map(tags.version_in, self.versions.words))
        # A release candidate on one cluster does not put all the others behind.
        ranked = sorted(
            ((not each.prerelease, each.filled().rank, len(each.numbers), -len(word), word), code)
            for code, (word, each) in enumerate(zip(self.versions.words, parsed, strict=True))
            if each
        )
        by_rank = np.array([*(code for _, code in ranked), -1], np.int32)
        ranks = np.full(len(parsed), -1, np.int32)
        ranks[by_rank[:-1]] = np.arange(len(ranked))
        scheme = np.array([bool(each and each.is_calendar) for each in parsed], np.int32)
        best, running = np.full((self.names.size, 2), -1, np.int32), self.versions.codes(rows)
        names = self.names.codes(rows if self.names.part == part else owners[rows])
        np.maximum.at(best, (names, scheme[running]), ranks[running])
        own = self.codes(self.versions)
        return by_rank[best[self.codes(self.names), scheme[own]]]

    @cached_property
    def lag(self) -> Ints:
        """For each group, 1 if it is behind, 0 if it is not, and -1 if that cannot be judged."""
        words, size = [*self.versions.words, ""], self.versions.size + 1
        pairs = self.codes(self.versions).astype(np.int64) * size + self._newest % size
        distinct, places = np.unique(pairs, return_inverse=True)
        verdicts = (tags.is_older(words[each // size], words[each % size]) for each in distinct.tolist())
        return np.array([-1 if each is None else each for each in verdicts], np.int8)[places]

    def rows(self, positions: Ints) -> list[Row]:
        frame, items, words = self._frame, self._members[self.versions.part], self.versions.words
        times = frame["revision_since" if self._of_sources else "image_since"]
        across = {name: self.values(each, positions) for name, each in self.columns.items()}
        names, versions, rows = self.values(self.names, positions), self.values(self.versions, positions), []
        for at, position in enumerate(positions.tolist()):
            own, version = items[self._bounds[position] : self._bounds[position + 1]], versions[at]
            is_unknown = self._of_sources and version == UNKNOWN_REVISION
            since, newest, lag = _earliest(times.values(own)), self._newest[position], self.lag[position]
            rows.append(
                {
                    "name": names[at],
                    **{name: values[at] for name, values in across.items()},
                    "version": "" if is_unknown else version,
                    "apps": int(self.apps[position]),
                    "since": since.time,
                    "behind": None if lag < 0 else bool(lag),
                    "state": "unknown" if is_unknown else "runs" if version else "wanted",
                    "wanted": sorted(set(frame["wanted"].values(own)) - {""}) if self._of_sources else [],
                    "newest": words[newest] if newest >= 0 else "",
                    "since_exact": since.is_exact,
                }
            )
        return rows
