"""Describes what happens to one Application."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from decisions.base.differences import Difference
from inventory.kube.objects import Object, ObjectName, object_name

Action = Literal["delete", "keep", "update", "create", "unchanged"]  # the most dangerous first
ACTIONS: tuple[Action, ...] = get_args(Action)


@dataclass
class ApplicationChange:
    appset: str
    action: Action
    application: Object  # the live one for `delete` and `keep`, else the one to be
    live: Object | None = None
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    via: str = ""  # the parent that deletes it or its ApplicationSet
    renamed_to: str = ""
    held_by_policy: bool = False  # only `applicationsSync` keeps it from being deleted or updated
    version_doubt: str = ""  # why it is deleted after all, under some version that the instance may run
    after_seconds: int = 0  # it happens only when a toleration runs out

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @cached_property
    def name(self) -> ObjectName:
        return object_name(self.application)
