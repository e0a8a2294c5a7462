"""The types of event on the timeline: how each is worded, ordered and shown to a viewer."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Literal

from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.happening import Happening
from inventory.kube.objects import Object

ResourceEvent = Literal["added", "removed"]


class Stage(IntEnum):
    """An event's rank on the timeline, which lists causes before their effects."""

    CLUSTER = auto()
    SELECTION = auto()
    APPLICATION = auto()
    DEPLOY = auto()
    HEALTH = auto()


class Audience(Enum):
    """The right that a viewer needs to see an event."""

    APPLICATION = auto()  # to get the Application that it names
    CLUSTER = auto()  # to get the cluster that it names
    ALL_CLUSTERS = auto()  # to get any cluster at all, since it may name clusters that are gone


EVENT_TYPES: dict[str, "EventType"] = {}


@dataclass(frozen=True)
class EventType:
    """Declares a type of event. Declare it once, beside the code that records it."""

    noun: str
    verb: str
    stage: Stage
    audience: Audience

    def __post_init__(self) -> None:
        EVENT_TYPES[self.name] = self

    @property
    def name(self) -> str:
        return f"{self.noun}-{self.verb}"


CLUSTER_ADDED = EventType("cluster", "added", Stage.CLUSTER, Audience.CLUSTER)
CLUSTER_REMOVED = EventType("cluster", "removed", Stage.CLUSTER, Audience.CLUSTER)
CLUSTER_CHANGED = EventType("cluster", "changed", Stage.CLUSTER, Audience.CLUSTER)
APP_DELETED = EventType("app", "deleted", Stage.APPLICATION, Audience.APPLICATION)
APP_CREATED = EventType("app", "created", Stage.APPLICATION, Audience.APPLICATION)
# These are read from the deploy logs.
APP_DEPLOYED = EventType("app", "deployed", Stage.DEPLOY, Audience.APPLICATION)
APP_RESYNCED = EventType("app", "resynced", Stage.DEPLOY, Audience.APPLICATION)
SYNC_STARTED = EventType("sync", "started", Stage.DEPLOY, Audience.APPLICATION)
SYNC_FAILED = EventType("sync", "failed", Stage.DEPLOY, Audience.APPLICATION)
APP_DEGRADED = EventType("app", "degraded", Stage.HEALTH, Audience.APPLICATION)
APP_RECOVERED = EventType("app", "recovered", Stage.HEALTH, Audience.APPLICATION)


def cluster_event(old: Object | None, new: Object | None) -> Happening | None:
    """Returns the event for a change to a cluster secret; None unless its name, server or labels changed."""
    before, after = (RegisteredCluster.from_secret(each) if each else None for each in (old, new))
    cluster = after or before
    assert cluster is not None
    detail: Object = {"labels": cluster.labels}
    if before and after:
        changes = {
            f"label {key}": [before.labels.get(key), after.labels.get(key)]
            for key in sorted({*before.labels, *after.labels})
        } | {"name": [before.name, after.name], "server": [before.server, after.server]}
        detail["changes"] = {what: values for what, values in changes.items() if values[0] != values[1]}
        if not detail["changes"]:
            return None
    event = CLUSTER_CHANGED if before and after else CLUSTER_ADDED if after else CLUSTER_REMOVED
    return Happening(event.name, cluster.name or cluster.server, "", cluster.project, cluster.server, detail)
