"""Describes what happens to one Application."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict, get_args

from decisions.appset.compare import Difference
from inventory.kube.objects import Object, ObjectName, object_name

Action = Literal["delete", "keep", "update", "create", "unchanged"]  # the most dangerous first
ACTIONS: tuple[Action, ...] = get_args(Action)


class DataObject(TypedDict):
    """A Namespace, claim or volume that a deletion destroys."""

    kind: str
    namespace: str
    name: str


@dataclass
class Change:
    appset: str
    action: Action
    application: Object  # the live one for `delete` and `keep`, else the one to be
    live: Object | None = None
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    resources: int = 0
    left_behind: int = 0
    precious: list[DataObject] = field(default_factory=list)  # Namespaces and volumes among `resources`
    via: str = ""  # the deleted Application that takes this one with it
    renamed_to: str = ""
    cluster: str = ""

    @property
    def name(self) -> ObjectName:
        return object_name(self.application)
