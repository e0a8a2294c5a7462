"""What a plan has found for one Application, while it is being worked out."""

from dataclasses import dataclass, field
from functools import total_ordering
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


@total_ordering
@dataclass(frozen=True)
class Moment:
    """When something happens. Whatever is automatic counts as sooner than what waits for someone."""

    when: When = "automatic"
    after_seconds: int = 0  # until a toleration runs out

    def __lt__(self, other: "Moment") -> bool:
        order = get_args(When).index
        return (order(self.when), self.after_seconds) < (order(other.when), other.after_seconds)


AT_ONCE = Moment()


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
    after_seconds: int = 0

    @property
    def moment(self) -> Moment:
        return Moment(self.when, self.after_seconds)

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
