"""Describes what happens to one Application."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict, get_args

from decisions.appset.compare import Difference
from inventory.kube.objects import Object, ObjectName, object_name

Action = Literal["delete", "keep", "update", "create", "unchanged"]  # the most dangerous first
ACTIONS: tuple[Action, ...] = get_args(Action)


class DataObject(TypedDict):
    """A destroyed object that holds data: a Namespace, claim, volume or CRD, or one of `dataKinds`."""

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
    precious: list[DataObject] = field(default_factory=list)  # the data among `resources`
    via: str = ""  # the deleted Application that takes this one with it
    renamed_to: str = ""
    cluster: str = ""
    held_by_policy: bool = False  # only `applicationsSync` keeps it from being deleted or updated
    version_doubt: str = ""  # why it is deleted after all, under some version that the instance may run
    awaits_confirmation: bool = False
    may_prune: bool = False  # its source changes, and only a render can tell what its next sync prunes
    may_lose_data: bool = False  # more than `precious` says
    after_seconds: int = 0  # it happens only when a toleration runs out

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @property
    def name(self) -> ObjectName:
        return object_name(self.application)
