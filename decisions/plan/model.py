"""What the engine takes and what it gives. A `Plan` is plain JSON, so that it can be stored and sent."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol, TypedDict

from decisions.appset.change import Action
from decisions.base.snapshot import LiveApplications, Snapshot, Tenant
from decisions.base.visibility import Visibility
from decisions.forges.services import Services
from decisions.git.tree import NoRepositories, Repositories
from decisions.ocm.change import DecisionMove
from decisions.plan.inputs.commit import Commit
from decisions.plan.inputs.manifest import Manifest
from decisions.plan.inputs.overlay import ObjectToRemove
from decisions.plan.inputs.pushed import PushedCommits, not_pushed
from decisions.render.renderer import SourceRenderer
from inventory.argocd.finding import MistakeRow
from inventory.argocd.live_facts import LiveFacts
from inventory.argocd.manifests import Manifests, ManifestsRequest
from inventory.argocd.resource_rows import ForbiddenResource, Violations
from inventory.kube.data_kinds import DataKinds
from inventory.kube.objects import APP_PROJECT, Object, ObjectName
from inventory.warnings import Caveat, WarningCode

PlanKind = Literal["preview", "whatif", "plan", "sync", "deploy"]
When = Literal["automatic", "manual", "blocked"]  # the soonest first
ResourceAction = Literal["delete", "keep", "update", "create"]  # the most dangerous first
Evidence = Literal["live", "git"]  # whether a row rests on the live objects, or on git and the list of resources
Risk = Literal["", "outage", "access"]  # traffic may stop, or RBAC allows more
Fate = Literal["starts", "remains", "ends"]  # of a problem, under a change
# Which runs a doubt ends with "unknown": all, those with any `--fail-on`, or those with that one value of it.
Stops = Literal["always", "gates", "delete", "data-loss"]

NO_INSTANCE = WarningCode("no-instance")
REASON_CODES: set[str] = set()
_PLAIN_KEYS = frozenset(("repoURL", "targetRevision", "path"))


class Sides(NamedTuple):
    before: Repositories = NoRepositories()
    after: Repositories = NoRepositories()


@dataclass(frozen=True)
class Change:
    """What is asked about: objects to apply and to remove, or a commit."""

    kind: PlanKind
    manifest: Manifest = field(default_factory=Manifest)
    removals: Sequence[ObjectToRemove] = ()
    commit: Commit | None = None
    repositories: Sides = field(default_factory=Sides)  # as generators read them
    sources: Sides = field(default_factory=Sides)  # as Applications' sources read them
    # The `repository_key`s whose old side is not known to be what Argo CD has, such as a folder given with `--repo`.
    unsynced: frozenset[str] = frozenset()
    # Where to look for references to a commit's repository. Fetching every repository would take too long.
    searched: Sides = field(default_factory=Sides)
    # Takes a URL of the commit's repository. Raises Unknown if the change is not pushed there, as from a fork.
    pushed: Callable[[str], PushedCommits] = not_pushed


class Tools(NamedTuple):
    now: datetime
    renderer: SourceRenderer | None = None
    progress: Callable[[str, int, int], None] = lambda step, done, total: None
    lists_objects: bool = False  # the plan also holds each app's objects, which is too much to store or send
    services: Services = Services()  # the forges and plugins that generators may ask


class TypeInUse(NamedTuple):
    group: str
    version: str
    kind: str
    namespaced: bool


class PlainSource(NamedTuple):
    """An Application's only source, where that has no options."""

    url: str
    revision: str
    path: str

    @classmethod
    def of(cls, source: Object) -> "PlainSource | None":
        url, revision, path = source.get("repoURL"), source.get("targetRevision", ""), source.get("path", "")
        is_text = isinstance(url, str) and isinstance(revision, str) and isinstance(path, str)
        return cls(str(url), revision, path) if is_text and source.keys() <= _PLAIN_KEYS else None


class LiveFleet(LiveApplications, Protocol):
    """The live Applications, and what all of them together show of each cluster. A cluster is named by its server."""

    @property
    def types_in_use(self) -> Mapping[str, Collection[TypeInUse]]:
        """The types of resource that this instance's Applications manage on each cluster."""

    def plain_sources(self) -> Iterable[tuple[ObjectName, PlainSource]]:
        """Finds Applications that have one, for far less than it costs to get them all. It may leave any out."""

    def managers(self, names: Mapping[str, Collection[str]]) -> Mapping[str, list[Tenant]]:
        """For each cluster, the Applications of any instance with those of their resources that have these names."""


@dataclass(frozen=True)
class Present:
    """An instance as it is, whether it is stored here, asked of a server, or made up where there is none."""

    instance: str
    snapshot: Snapshot
    live: LiveFleet
    has_instance: bool = True  # without one, nothing is known of clusters, projects or live resources
    is_one_of_several: bool = False
    data_kinds: DataKinds = field(default_factory=DataKinds)
    access: Visibility = field(default_factory=Visibility)  # what the change may read, and its messages may name
    caveats: Sequence[Caveat] = ()  # about the instance's data
    doubts: Sequence["Doubt"] = ()  # why part of the instance is missing here
    # Finds what the AppProjects of a changed snapshot would forbid. None where the live resources are out of reach.
    forbidden_by: Callable[[Snapshot], Violations] | None = None
    # Asks Argo CD's API for each app's facts, and gives the cause where that fails. None where there is no API.
    read_facts: Callable[[Collection[ObjectName]], Mapping[ObjectName, LiveFacts | str]] | None = None
    # Has Argo CD render Applications at other revisions. None unless the operator allows that.
    read_manifests: Callable[[Sequence[ManifestsRequest]], list[Manifests]] | None = None
    root: ObjectName | None = None  # the made-up Application that applies one of a repository's root folders

    def projects_missing_from(self, after: Snapshot) -> set[str]:
        return {name.name for name in self.snapshot.of(APP_PROJECT).keys() - after.of(APP_PROJECT).keys()}


@dataclass(frozen=True)
class Reason:
    """Why an object is changed, kept, blocked or waits. Declare it in the module of its rule."""

    code: str
    note: str = ""  # in words, with `{}` for the particulars

    def __post_init__(self) -> None:
        REASON_CODES.add(self.code)


class Doubt(TypedDict):
    """A part of the answer that is not known. `code` is set for those that a reply also lists under `warnings`."""

    cause: str
    remedy: str
    stops: Stops
    code: str
    appset: str  # empty if it concerns no single one
    accepted: str  # the reason that `.argoview-accept` gives, or empty


def doubt(cause: str, remedy: str, stops: Stops = "always", code: WarningCode | None = None, appset: str = "") -> Doubt:
    return {
        "cause": cause,
        "remedy": remedy,
        "stops": stops,
        "code": code.code if code else "",
        "appset": appset,
        "accepted": "",
    }


_RENDER_IT = "`argoview plan` and `argoview preview --render` render the source"
MAY_PRUNE = doubt(
    "what its next sync prunes is not known, since the source was not rendered",
    _RENDER_IT,
    "delete",
    WarningCode("prune-not-judged"),
)
MAY_LOSE_DATA = doubt(
    "whether it would lose data is not known, beyond what is listed",
    _RENDER_IT,
    "data-loss",
    WarningCode("data-not-judged"),
)


class FieldChange(TypedDict):
    """One field that differs. `old` or `new` is null where the field is absent."""

    field: str
    old: Any
    new: Any


class NamedObject(TypedDict):
    kind: str
    namespace: str
    name: str


class Row(TypedDict):
    """What happens to one object on one cluster."""

    instance: str
    cluster: str
    app: str
    app_namespace: str
    group: str
    kind: str
    namespace: str
    name: str
    action: ResourceAction
    when: When
    after_seconds: int
    reason: str
    evidence: Evidence
    via: str  # the owner, Namespace, CRD or Application that takes it along
    data: bool
    risk: Risk
    renamed_to: str  # of a ConfigMap or Secret whose hash changes; `diff` then leads to that one
    note: str
    diff: list[FieldChange]
    accepted: str  # the reason that `.argoview-accept` gives, or empty


class ChangeRow(TypedDict):
    """What happens to one Application."""

    instance: str
    appset: str
    app: str
    app_namespace: str
    cluster: str
    action: Action
    when: When
    after_seconds: int
    exists: bool
    fields: list[str]
    diff: list[FieldChange]
    resources: int
    left_behind: int
    precious: list[NamedObject]
    awaits_confirmation: bool
    may_prune: bool
    may_lose_data: bool
    via: str
    renamed_to: str
    note: str
    accepted: str  # the reason that `.argoview-accept` gives, or empty


class CollateralRow(TypedDict):
    """What an Application loses because another one, `via`, takes their Namespace with it."""

    instance: str
    app: str
    app_namespace: str
    cluster: str
    namespace: str
    resources: int
    precious: list[NamedObject]
    via: str


class AppObjects(TypedDict):
    """An Application's objects after the change, with stand-ins for their secrets."""

    instance: str
    app: str
    app_namespace: str
    objects: list[Object]
    failure: str  # why they are not known


class ProblemRow(MistakeRow):
    """An error or a finding of the hub, and what the change does about it."""

    fate: Fate


class GeneratedRow(TypedDict):
    """The ApplicationSet and the parameter set that an Application comes from."""

    app: str
    appset: str
    parameters: dict[str, str]


class Marker(TypedDict):
    """A problem at one line of the manifest, for an editor."""

    line: int
    severity: Literal["error", "warning", "unknown"]
    message: str


class Right(TypedDict):
    """What a viewer must be allowed to get: one Application, one ApplicationSet, or all of an instance."""

    of: Literal["app", "appset", "everything"]
    instance: str
    namespace: str
    name: str
    project: str


class Part(TypedDict, total=False):
    """What a plan tells those who have the same rights. It leaves out the keys that would be empty."""

    needs: list[Right]
    instead: "Part"  # for a viewer who lacks those rights
    app: tuple[str, str]  # the instance and the name of the Application that it is about
    errors: list[str]
    doubts: list[Doubt]
    warnings: list[Caveat]
    findings: list[MistakeRow]
    problems: list[ProblemRow]
    markers: list[Marker]
    changes: list[ChangeRow]
    resources: list[Row]
    collateral: list[CollateralRow]
    decisions: list[DecisionMove]
    violations: list[ForbiddenResource]
    removed: list[NamedObject]
    objects: list[AppObjects]  # with `Tools.lists_objects`
    # Of a preview.
    applications: list[Object]
    if_fixed: list[Object]
    generated: list[GeneratedRow]
    manifests: dict[str, list[Object]]


class Plan(TypedDict):
    kind: PlanKind
    instances: list[str]  # those that were judged
    has_several_instances: bool  # in the fleet, so that a cluster's name alone does not say which is meant
    parts: list[Part]
