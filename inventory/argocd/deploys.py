"""One Application's deploys and health changes, gathered from the statuses that it had."""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict, cast

import orjson

from inventory.argocd.repositories import address_key
from inventory.argocd.syncs import AUTOMATIC, FAILED, SUCCEEDED, UNDER_WAY, SyncRecord

# The result of a sync that was last seen running, and that Argo CD has no record of since.
RESULT_UNKNOWN = "Unknown"
# For each Application, of deploys and of health changes.
MOST_EVENTS = 100
_SOON_SECONDS = 3600

# `same` is a sync of what already ran, as self-heal and a change of parameters are.
Direction = Literal["new", "same", "rollback"]
# A deploy that changed several sources has a key of the kind `also` for each but the first, right after its own.
EventKind = Literal["deploy", "also", "degraded", "recovered"]


class Deploy(SyncRecord):
    number: int  # among the Application's events; it never changes
    previous: list[str]  # the revision of each source before; empty where that is not known
    direction: Direction
    # Absent unless argoview saw the images before this sync and after it.
    images_before: NotRequired[list[str]]
    images_after: NotRequired[list[str]]


class HealthChange(TypedDict):
    number: int
    at: str
    before: str  # empty if it was not seen
    health: str


class EventKey(NamedTuple):
    """What the index holds of an event. A health change has the other fields of the deploy that it is blamed on."""

    number: int
    at: int  # in seconds
    deploy_at: int
    kind: EventKind
    result: str
    direction: str
    health_after: str
    initiated_by: str
    change: str
    revisions: str  # separated by spaces; that of the leading source comes first


_NO_DEPLOY = EventKey(0, 0, 0, "deploy", "", "", "", "", "", "")


def changed_sources(deploy: Deploy) -> list[int]:
    """The positions of the sources whose revision the deploy changed, or else that of the first."""
    pairs = enumerate(zip(deploy["sources"], deploy["previous"], strict=True))
    return [position for position, (source, previous) in pairs if source[2] != previous] or [0]


def change_id(deploy: Deploy, position: int) -> str:
    """A short text that is equal for the deploys of one commit or chart version, whichever apps they are of."""
    repo, chart, revision = deploy["sources"][position]
    key = orjson.dumps([address_key(repo), chart, revision, deploy["direction"]])
    return hashlib.blake2b(key, digest_size=8).hexdigest()


def _start(sync: SyncRecord) -> str:
    return sync["started"] or sync["at"]


def _revisions(sync: SyncRecord) -> list[str]:
    return [source[2] for source in sync["sources"]]


def _is_whole(sync: SyncRecord) -> bool:
    return sync["result"] == SUCCEEDED and "partial" not in sync


def _are_one(known: SyncRecord, sync: SyncRecord) -> bool:
    if "history_id" in known and "history_id" in sync:
        return (known["history_id"], known["at"]) == (sync["history_id"], sync["at"])
    if known.get("partial") != sync.get("partial"):
        return False
    if known["started"] and sync["started"]:
        return known["started"] == sync["started"]
    return known["result"] not in FAILED and _revisions(known) == _revisions(sync) and _start(known) <= sync["at"]


def _placed(sync: SyncRecord, earlier: Sequence[SyncRecord]) -> dict[str, Any]:
    """Says what ran before a sync. `earlier` are the syncs before it, oldest first."""
    ran = [each for each in earlier if _is_whole(each)]
    # Argo CD keeps ten by default, so more than that may have passed unseen.
    if ran and "history_id" in sync and ran[-1].get("history_id", sync["history_id"] - 1) != sync["history_id"] - 1:
        ran = []
    last = ran[-1]["sources"] if ran else []
    previous = [
        last[position][2] if position < len(last) and last[position][:2] == source[:2] else ""
        for position, source in enumerate(sync["sources"])
    ]
    revisions = _revisions(sync)
    is_back = any(revisions) and any(_revisions(each) == revisions for each in ran)
    direction = "same" if is_back and previous == revisions else "rollback" if is_back else "new"
    return {"previous": previous, "direction": direction}


def _seconds(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp())


def is_self_heal(sync: SyncRecord) -> bool:
    """Argo CD syncs only some resources by itself for no other reason."""
    return "partial" in sync and sync["initiated_by"] == AUTOMATIC


def is_repeat(deploy: Deploy, earlier: Deploy | None) -> bool:
    """Whether it brought nothing new. `earlier` is the last deploy before it that did."""
    if "partial" in deploy:
        is_as_before = earlier is not None and earlier["sources"] == deploy["sources"]
        return is_as_before or deploy["direction"] == "same" or is_self_heal(deploy)
    # A parameter can change an image while the revision stays.
    return deploy["direction"] == "same" and set(deploy.get("images_after", ())) <= set(deploy.get("images_before", ()))


def _decisive(changes: Sequence[HealthChange]) -> HealthChange:
    return next((each for each in changes if each["health"] == "Degraded"), changes[-1])


def health_after(blamed: Sequence[HealthChange]) -> str:
    """Degraded if one of the changes that are blamed on a deploy was to that, and otherwise the last of them."""
    return _decisive(blamed)["health"] if blamed else ""


@dataclass
class AppEvents:
    deploys: list[Deploy] = field(default_factory=list)  # by their start
    health_changes: list[HealthChange] = field(default_factory=list)
    numbered: int = 0

    @classmethod
    def read(cls, stored: str) -> "AppEvents":
        return cls(**orjson.loads(stored))

    @property
    def oldest(self) -> str:
        """The time of the oldest event; empty if there is none."""
        return min([*(each["at"] for each in self.deploys), *(each["at"] for each in self.health_changes)], default="")

    def add_syncs(self, syncs: Sequence[SyncRecord], elsewhere: Sequence[Deploy] = ()) -> list[Deploy]:
        """Takes in what a status tells, and returns the new deploys that follow all known ones.

        `elsewhere` are the deploys from before the app moved, which its status still lists.
        """
        latest = _start(self.deploys[-1]) if self.deploys else ""
        unmatched, added = self.deploys[::-1], list[Deploy]()
        for position, sync in enumerate(syncs):
            known = next((each for each in unmatched if _are_one(each, sync)), None)
            if known:
                unmatched.remove(known)
                if "history_id" in known and "history_id" not in sync:
                    continue
                if known["sources"] != sync["sources"]:
                    known.update(cast(Deploy, _placed(sync, self._before(syncs, position))))
                known.update(cast(Deploy, sync))
            elif not any(_are_one(each, sync) for each in elsewhere):
                self.numbered += 1
                added.append(
                    cast(Deploy, {**sync, **_placed(sync, self._before(syncs, position)), "number": self.numbered})
                )
        for deploy in unmatched:
            if deploy["result"] in UNDER_WAY:
                deploy["result"] = RESULT_UNKNOWN
        self.deploys = sorted([*self.deploys, *added], key=_start)
        return [each for each in added if _start(each) >= latest]

    def _before(self, syncs: Sequence[SyncRecord], position: int) -> list[SyncRecord]:
        return [*(each for each in self.deploys if _start(each) < _start(syncs[0])), *syncs[:position]]

    def add_health_change(self, at: str, before: str, health: str) -> None:
        if not any((each["at"], each["health"]) == (at, health) for each in self.health_changes[-1:]):
            self.numbered += 1
            self.health_changes.append({"number": self.numbered, "at": at, "before": before, "health": health})
            self.health_changes.sort(key=lambda each: each["at"])

    def trim(self, cut: str) -> None:
        """Drops what is not after `cut`, and what exceeds the limit. Self-heal and other repeats go first."""
        deploys = [each for each in self.deploys if each["at"] > cut]
        by_worth = sorted(deploys[:-1], key=lambda each: each["direction"] != "same")
        dropped = {each["number"] for each in by_worth[: max(len(deploys) - MOST_EVENTS, 0)]}
        self.deploys = [each for each in deploys if each["number"] not in dropped]
        self.health_changes = [each for each in self.health_changes if each["at"] > cut]
        if len(self.health_changes) > MOST_EVENTS:
            # A crash loop must not erase what a deploy did.
            kept = {
                each["number"]
                for each in (*map(_decisive, self.blamed_changes().values()), *self.health_changes[-MOST_EVENTS:])
            }
            self.health_changes = [each for each in self.health_changes if each["number"] in kept]

    def changes_by_deploy(self) -> list[list[HealthChange]]:
        """The health changes before the first deploy, and then those after the start of each."""
        starts = list(map(_start, self.deploys))
        found: list[list[HealthChange]] = [[] for _ in range(len(starts) + 1)]
        for change in self.health_changes:
            found[bisect_right(starts, change["at"])].append(change)
        return found

    def _blame(self) -> Iterator[tuple[HealthChange, list[Deploy]]]:
        """Yields each health change with the deploys that it is blamed on, oldest first."""
        if not self.health_changes:
            return
        suspects: list[Deploy] = []  # those that brought something new, and that no later one has replaced
        repeat, is_bad = None, False
        for deploy, changes in zip([None, *self.deploys], self.changes_by_deploy(), strict=True):
            if deploy and is_repeat(deploy, suspects[-1] if suspects else None):
                repeat = repeat if is_self_heal(deploy) else deploy
            elif deploy and ("partial" in deploy or deploy["result"] in FAILED):
                suspects, repeat = [*suspects, deploy], None
            elif deploy:
                suspects, repeat, is_bad = [deploy], None, False
            for change in changes:
                earliest = _seconds(change["at"]) - _SOON_SECONDS
                blamed = [each for each in suspects if _seconds(each["at"]) >= earliest]
                is_bad = is_bad or (bool(blamed) and change["health"] == "Degraded")
                # A repeat may have changed a parameter, so it is blamed where no deploy explains the change.
                if not blamed and not is_bad and repeat and _seconds(repeat["at"]) >= earliest:
                    blamed = [repeat]
                yield change, blamed

    def blamed_changes(self) -> dict[int, list[HealthChange]]:
        """The health changes that are blamed on each deploy, by its number."""
        found = defaultdict(list)
        for change, deploys in self._blame():
            for deploy in deploys:
                found[deploy["number"]].append(change)
        return dict(found)

    def packed_keys(self) -> str:
        """The keys as they are stored: one list for each field."""
        return orjson.dumps(list(zip(*self._keys(), strict=True))).decode()

    def _keys(self) -> Iterator[EventKey]:
        """Yields every deploy, every fall to Degraded, and every return from there to Healthy."""
        blamed, of_deploys = self.blamed_changes(), {}
        for deploy in self.deploys:
            number, at, revisions = deploy["number"], _seconds(deploy["at"]), _revisions(deploy)
            changed = changed_sources(deploy)
            revisions.insert(0, revisions.pop(changed[0]))
            change, *others = dict.fromkeys(change_id(deploy, position) for position in changed)
            outcome = deploy["result"], deploy["direction"], health_after(blamed.get(number, ()))
            what = deploy["initiated_by"], change, " ".join(revisions)
            key = of_deploys[number] = EventKey(number, at, at, "deploy", *outcome, *what)
            yield key
            yield from (key._replace(kind="also", change=each) for each in others)
        is_degraded = False
        for each, deploys in self._blame():
            is_degraded = is_degraded or each["before"] == "Degraded"
            if each["health"] == "Degraded" or (is_degraded and each["health"] == "Healthy"):
                is_degraded = each["health"] == "Degraded"
                # Of several, a fall is blamed on the whole deploy, and a recovery is owed to the last sync.
                key = of_deploys[deploys[0 if is_degraded else -1]["number"]] if deploys else _NO_DEPLOY
                kind: EventKind = "degraded" if is_degraded else "recovered"
                yield key._replace(number=each["number"], at=_seconds(each["at"]), kind=kind)
