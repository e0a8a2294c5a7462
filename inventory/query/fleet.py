"""The fleet as one viewer may see it.

Every answer to a viewer starts from `Fleet(viewer)`, and lists and checks read the index through `Selection`.
`InstanceView.contents` and the engines' snapshot are not filtered: whoever reads them must apply `fleet.access`.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np

from inventory.caching import Memos, remembered
from inventory.index.applications import APPLICATIONS, FORMER_APPLICATIONS, HISTORY
from inventory.index.columns import Bools, Ints
from inventory.index.follower import Follower
from inventory.index.frame import Frame
from inventory.index.instances import InstanceView, load_instances
from inventory.index.places import Place
from inventory.index.table import Entry
from inventory.kube.objects import APP_PROJECT, APPLICATION_SET, Object, ObjectName
from inventory.query.access import OPERATOR, Access, Viewer


class Fleet:
    """One consistent state of all instances, with one viewer's rights. Make a new one for each request."""

    memos: ClassVar[Memos] = {}

    def __init__(self, viewer: Viewer, history: bool = False) -> None:
        self._read(viewer, HISTORY if history else APPLICATIONS)

    def _read(self, viewer: Viewer, follower: Follower[Frame]) -> None:
        self.viewer, self._follower = viewer, follower
        self.instances: dict[str, InstanceView]
        self.frame: Frame
        self.instances, self.frame = follower.current()
        self.access = {name: Access(viewer, view) for name, view in self.instances.items()}

    @cached_property
    def history(self) -> "Fleet":
        """The same viewer's fleet over past changes. Rights apply to the name that each app had then."""
        return self if self.frame.is_history else Fleet(self.viewer, history=True)

    @cached_property
    def rights_stamp(self) -> tuple[object, ...]:
        return tuple(access.rights for access in self.access.values())

    @cached_property
    def stamp(self) -> tuple[object, ...]:
        """A cache stamp that changes whenever the data or the viewer's rights do."""
        return *self.rights_stamp, *(view.stamp for view in self.instances.values())

    @cached_property
    def visible(self) -> Bools:
        """For each slot of the frame, whether it holds a current entry that the viewer may get."""
        frame = self.frame

        def sees(slots: Ints) -> Iterator[bool]:
            apps = zip(frame["identity"].values(slots), frame["project"].values(slots), strict=True)
            for (instance, name, namespace), project in apps:
                yield self.access[instance].sees_app(project, namespace, name)

        return self.visible_slots(self._follower, frame.table_id, frame.alive, sees)

    def visible_slots(
        self, index: Hashable, table_id: object, alive: Bools, sees: Callable[[Ints], Iterable[bool]]
    ) -> Bools:
        """Marks the live slots of an index that the viewer may see. `sees` is asked only about new slots."""
        if self.viewer.identity is None:
            return alive
        known = self._verdicts(index, table_id)
        verdicts = known[0]
        if len(verdicts) < len(alive):
            checked = np.fromiter(sees(np.arange(len(verdicts), len(alive))), bool)
            verdicts = known[0] = np.concatenate([verdicts, checked])
        return alive & verdicts[: len(alive)]

    @remembered(
        lambda self, _, table_id: (table_id, self.rights_stamp),
        key=lambda self, index, _: (self.viewer, index),
        size=1024,
    )
    def _verdicts(self, index: Hashable, table_id: object) -> list[Bools]:
        """Holds whether each slot is visible, as far as that was asked. A slot never changes."""
        return [np.empty(0, bool)]

    def sees_all_apps(self, instance: str, project: str = "") -> bool:
        access = self.access[instance]
        if access.rights is None:
            return True
        hidden = self.frame.alive & ~self.visible & self.frame["instance"].among([instance])
        if project:
            hidden &= self.frame["project"].among([project])
        return access.has_blanket_app_rule(project) and not hidden.any()

    def sees_everything(self, instance: str) -> bool:
        """Whether the viewer sees every app and cluster, as they must to read free text that can name any."""
        return self.sees_all_apps(instance) and self.access[instance].sees_all_clusters

    def app(self, instance: str, namespace: str, name: str) -> Entry | None:
        slot = self.frame.slot_of(instance, namespace, name)
        return self.frame.entries[slot] if slot is not None and self.visible[slot] else None

    def sees_place(self, place: Place) -> bool:
        return self.access[place.instance].sees_place(place)

    @cached_property
    def places(self) -> list[Place]:
        """The registered clusters that the viewer may get, and the unregistered ones that their apps name."""
        place = self.frame["place"]
        in_use = [
            place.vocabulary.words[code] for code in np.unique(place.codes(np.flatnonzero(self.visible))).tolist()
        ]
        registered = [each for view in self.instances.values() for each in view.contents.places.registered.values()]
        found = [*registered, *(each for each in in_use if not each.secrets)]
        return sorted(filter(self.sees_place, found), key=lambda each: (each.instance, each.name, each.server))

    @cached_property
    def places_by_name(self) -> dict[tuple[str, str], list[Place]]:
        """The visible clusters by instance and name. Two secrets can give one name to different servers."""
        named: dict[tuple[str, str], list[Place]] = {}
        for place in self.places:
            named.setdefault((place.instance, place.name), []).append(place)
        return named

    def project(self, instance: str, name: str) -> Object | None:
        if instance not in self.instances or not self.access[instance].sees_project(name):
            return None
        return self.instances[instance].contents.own(APP_PROJECT, name)

    def projects(self) -> Iterator[tuple[str, Object]]:
        for instance, view in self.instances.items():
            for project in view.contents.all_own(APP_PROJECT):
                if self.access[instance].sees_project(project["metadata"]["name"]):
                    yield instance, project

    def appset(self, instance: str, namespace: str, name: str) -> Object | None:
        if instance not in self.instances:
            return None
        found = self.instances[instance].contents.of(APPLICATION_SET).get(ObjectName(namespace, name))
        return found if found and self.access[instance].sees_appset(found) else None

    def appsets(self) -> Iterator[tuple[str, Object]]:
        return ((instance, appset) for instance, access in self.access.items() for appset in access.appsets.values())


class FormerFleet(Fleet):
    """The Applications that were deleted or moved and whose deploys are kept, each as it was then."""

    def __init__(self, viewer: Viewer) -> None:
        self._read(viewer, FORMER_APPLICATIONS)


class FleetOnDemand(Fleet):
    """The operator's fleet, whose index is loaded only if something reads it. That can save a command seconds."""

    def __init__(self) -> None:
        self.viewer, self._follower = OPERATOR, APPLICATIONS
        self.instances = {view.name: view for view in load_instances()}
        self.access = {name: Access(OPERATOR, view) for name, view in self.instances.items()}

    @cached_property
    def frame(self) -> Frame:  # type: ignore[override]
        instances, frame = APPLICATIONS.current()
        self.instances = instances | self.instances
        self.access = {name: Access(OPERATOR, view) for name, view in self.instances.items()}
        return frame
