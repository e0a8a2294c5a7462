"""What a plan has found for one Application, while it is being worked out."""

from dataclasses import dataclass, field
from functools import total_ordering
from typing import get_args

from decisions.appset.change import ApplicationChange
from decisions.base.differences import Difference
from decisions.plan.judge.live import LiveObjects
from decisions.plan.judge.objects import Desired, ObjectKey, Objects
from decisions.plan.model import Doubt, Reason, ResourceAction, Risk, When
from inventory.kube.data_kinds import DataKinds
from inventory.kube.objects import Object, ObjectName
from inventory.warnings import Caveat, WarningCode

_ORDER = get_args(When).index


@total_ordering
@dataclass(frozen=True)
class Moment:
    """When something happens. Whatever is automatic counts as sooner than what waits for someone."""

    when: When = "automatic"
    after_seconds: int = 0  # until a toleration runs out

    def __lt__(self, other: "Moment") -> bool:
        return (_ORDER(self.when), self.after_seconds) < (_ORDER(other.when), other.after_seconds)


AT_ONCE = Moment()


@dataclass(slots=True)
class Effect:
    """What happens to one object."""

    key: ObjectKey
    action: ResourceAction
    reason: Reason
    notes: tuple[str, ...] = ()  # by default, the reason's own
    when: When = "automatic"
    old: Object | None = None  # as rendered, where it was
    new: Object | None = None
    differences: list[Difference] | tuple[()] = ()
    is_hook: bool = False
    is_refused: bool = False  # it does not happen until something else is changed
    evicted_by: str = ""  # the Application that deletes its Namespace
    after_seconds: int = 0
    via: str = ""  # the owner, Namespace, CRD or Application that takes it along
    orphans: bool = False  # its deletion leaves what it owns
    is_data: bool = False
    risk: Risk = ""
    renamed_to: str = ""
    first_reason: Reason = field(init=False)  # why it happens at all, whatever then makes it wait

    def __post_init__(self) -> None:
        self.first_reason = self.reason
        self.notes = self.notes or (self.reason.note,)

    @property
    def moment(self) -> Moment:
        return Moment(self.when, self.after_seconds)

    def note(self, text: str) -> None:
        self.notes += () if text in self.notes else (text,)

    def postpone(self, when: When, reason: Reason, *particulars: str) -> None:
        """Makes it happen no sooner than `when`. The reason that delays it most is the one that its row names."""
        if self.action != "keep":
            if _ORDER(when) > _ORDER(self.when):
                self.when, self.reason = when, reason
            self.note(reason.note.format(*particulars))

    def passed_on(self, key: ObjectKey, reason: Reason, notes: tuple[str, ...] = (), via: str = "") -> "Effect":
        """The deletion of another object, which follows from this and happens when this does."""
        effect = Effect(key, "delete", reason, notes, after_seconds=self.after_seconds, via=via or str(self.key))
        if self.when != "automatic":
            effect.when, effect.reason, effect.is_refused = self.when, self.reason, self.is_refused
            effect.note(f"That waits for {self.key}.")
        return effect

    def refuse(self, reason: Reason, *particulars: str) -> None:
        self.postpone("blocked", reason, *particulars)
        self.is_refused = True


@dataclass
class AppEffects:
    instance: str
    name: ObjectName
    project: str
    cluster: str
    server: str  # empty if its cluster is not registered
    data_kinds: DataKinds
    change: ApplicationChange | None = None
    when: When = "automatic"  # of the change to the Application itself
    application: Object = field(default_factory=dict)  # as it will be
    live: LiveObjects = field(default_factory=LiveObjects)
    before: Objects = field(default_factory=dict)  # its objects by the old source and the new, as far as they are known
    after: Objects = field(default_factory=dict)
    evictions: dict[str, Effect] = field(default_factory=dict)  # by each deleted Namespace that it has objects in
    effects: list[Effect] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    warnings: list[Caveat] = field(default_factory=list)
    rendered: list[Object] | None = None  # its objects after the change
    render_failure: str = ""  # why those are not known
    is_opaque: bool = False  # a plugin may have put secrets anywhere in its objects, so no value is shown
    lacks_replicas_of: str = ""  # the workload that kustomize is to scale, and does not find

    def warn(self, code: WarningCode, message: str) -> None:
        self.warnings.append(code.warning(message))

    def note(self, text: str) -> None:
        """Adds to what is said of the change to the Application itself."""
        if self.change:
            self.change.note(text)

    def current(self, key: ObjectKey) -> Desired | None:
        """The object as it is now, as far as that is known."""
        return self.live.object(key, self.before.get(key))

    def of(self, *actions: ResourceAction) -> list[Effect]:
        return [each for each in self.effects if each.action in actions]
