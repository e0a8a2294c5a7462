"""What a plan has found for one Application, while it is being worked out."""

from dataclasses import dataclass, field
from typing import get_args

from decisions.appset.change import Change
from decisions.appset.compare import Difference
from decisions.impact.plan.objects import ObjectKey
from decisions.impact.plan.reply import ResourceAction
from decisions.impact.reply import When
from inventory.kube.objects import Object, ObjectName
from inventory.warnings import Caveat, WarningCode


def later_of(*times: When) -> When:
    return max(times, key=get_args(When).index)


@dataclass
class Effect:
    """What happens to one object."""

    key: ObjectKey
    action: ResourceAction
    when: When = "automatic"
    notes: list[str] = field(default_factory=list)
    old: Object | None = None  # as rendered, where it was
    new: Object | None = None
    differences: list[Difference] = field(default_factory=list)
    is_hook: bool = False
    is_refused: bool = False  # it does not happen until something else is changed
    via: str = ""  # the Application that deletes its Namespace

    def postpone(self, when: When, note: str) -> None:
        """Makes it happen no sooner than `when`."""
        if self.action != "keep":
            self.when = later_of(self.when, when)
            self.notes += [note] if note and note not in self.notes else []


@dataclass
class AppEffects:
    instance: str
    name: ObjectName
    project: str
    cluster: str
    server: str  # empty if its cluster is not registered
    change: Change | None = None
    when: When = "automatic"  # of the change to the Application itself
    effects: list[Effect] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    warnings: list[Caveat] = field(default_factory=list)

    def warn(self, code: WarningCode, message: str) -> None:
        self.warnings.append(code.warning(message))

    def of(self, *actions: ResourceAction) -> list[Effect]:
        return [each for each in self.effects if each.action in actions]
