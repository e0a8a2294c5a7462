"""Reads decision objects: a ConfigMap names any resource whose status lists clusters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from decisions import ocm
from decisions.base.errors import Unknown
from decisions.base.snapshot import Snapshot
from decisions.languages.templates.go.printing import text_of
from inventory.argocd.api_report import NOT_IN_THE_API
from inventory.argocd.generators import generators_of, leaves
from inventory.kube.objects import (
    CONFIG_MAP,
    SECRET,
    GroupKind,
    Object,
    dig,
    guess_plural,
    labels_of,
    list_at,
    map_at,
    object_name,
    text_at,
)
from inventory.kube.selectors import Selector, SelectorError, from_label_selector

GENERATOR_KEY = "clusterDecisionResource"
DEFAULT_LIST_KEY = "clusters"


class Fault(Enum):
    """The step at which the generator fails."""

    CLUSTER_SECRET = auto()
    NO_CONFIG_MAP = auto()
    KIND_NOT_RESOURCE = auto()
    BAD_API_VERSION = auto()
    BAD_SELECTION = auto()
    NOT_SERVED = auto()
    NO_OBJECT = auto()
    NO_LIST = auto()
    ENTRY_NOT_MAP = auto()


@dataclass(frozen=True)
class DuckType:
    """What a generator's ConfigMap says."""

    api_version: str = ""
    kind: str = ""  # Argo CD uses it as the plural resource name
    resource: str = ""  # Argo CD ignores it
    list_key: str = DEFAULT_LIST_KEY
    match_key: str = ""

    @classmethod
    def from_config_map(cls, config_map: Object | None) -> "DuckType":
        data = map_at(config_map, "data")
        return cls(
            api_version=text_at(data, "apiVersion"),
            kind=text_at(data, "kind"),
            resource=text_at(data, "resource"),
            list_key=text_at(data, "statusListKey") or DEFAULT_LIST_KEY,
            match_key=text_at(data, "matchKey"),
        )

    @property
    def group(self) -> str:
        return self.api_version.partition("/")[0] if "/" in self.api_version else ""

    def meant_among(self, plurals: Mapping[str, str]) -> str:
        """Picks the plural that the ConfigMap's author meant, from plurals and their kinds; empty if none fits."""
        for written in (self.kind, self.resource):
            word = written.strip().lower().removesuffix(f".{self.group}")
            for plural, kind in plurals.items():
                if word in (plural, kind.lower()):
                    return plural
        return ""

    def clusters_in(self, obj: Object | None) -> set[str]:
        found = (dig(entry, self.match_key) for entry in list_at(obj, "status", self.list_key))
        return {text_of(_as_stored(each)) for each in found if each not in (None, "")}


OCM_DUCK_TYPE = DuckType(ocm.API_VERSIONS[ocm.PLACEMENT_DECISION], "placementdecisions", "", "decisions", "clusterName")


@dataclass(frozen=True)
class Decision:
    """One entry of a decision object's list."""

    source: Object
    source_name: str
    cluster: str  # the entry's `matchKey`; empty if it has none
    server: str | None  # None where no registered cluster has that name
    values: dict[str, str]

    @property
    def params(self) -> dict[str, Any]:
        return {"name": self.cluster, "server": self.server, **self.values}


@dataclass(frozen=True)
class DecisionResult:
    unknown: Unknown | None = None
    faults: Mapping[Fault, str] = field(default_factory=dict)  # in the order in which Argo CD would meet them
    duck: DuckType = DuckType()
    kind: GroupKind | None = None  # what the ConfigMap means, even where Argo CD does not understand it
    plural: str = ""
    objects: list[Object] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)

    @property
    def error(self) -> str:
        return next(iter(self.faults.values()), "")

    @property
    def params(self) -> list[dict[str, Any]]:
        """The parameter sets, before the generator's `values`."""
        if self.error or self.unknown:
            return []
        return [decision.params for decision in self.decisions if decision.server is not None]

    def failed(self, fault: Fault, error: str) -> "DecisionResult":
        return self if fault in self.faults else replace(self, faults={**self.faults, fault: error})


def _as_stored(value: Any) -> Any:
    """Turns whole floats into integers, as the API server does when it stores an object."""
    if isinstance(value, dict):
        return {key: _as_stored(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_stored(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


def known_plurals(snapshot: Snapshot, group: str) -> dict[str, str]:
    """The group's resources, in any version, with their kinds."""
    discovered = {
        plural: kind
        for api_version, resources in snapshot.api_resources.items()
        if api_version.partition("/")[0] == group
        for plural, kind in resources.items()
    }
    held = {kind.kind for kind in (*snapshot.objects, *snapshot.unreadable) if kind.group == group}
    return {**{guess_plural(kind): kind for kind in sorted(held - set(discovered.values()))}, **discovered}


def served_versions(snapshot: Snapshot, kind: GroupKind) -> list[str]:
    """The apiVersions that the kind is known to have."""
    discovered = [
        api_version
        for api_version, resources in snapshot.api_resources.items()
        if api_version.partition("/")[0] == kind.group and kind.kind in resources.values()
    ]
    return sorted(discovered or snapshot.versions_held.get(kind, []))


def named_kinds(snapshot: Snapshot) -> set[GroupKind]:
    """The kinds that Argo CD's ConfigMaps point at."""
    found = set()
    for duck in map(DuckType.from_config_map, snapshot.in_namespace(CONFIG_MAP, snapshot.namespace)):
        plurals = known_plurals(snapshot, duck.group) if duck.group else {}
        if meant := duck.meant_among(plurals):
            found.add(GroupKind(duck.group, plurals[meant]))
    return found


def decision_generators(appset: Object) -> list[Object]:
    """Lists the specs of an ApplicationSet's decision generators, nested ones included."""
    return [node.spec for node in leaves(generators_of(appset)) if node.kind == GENERATOR_KEY]


def is_templated(generator: Object) -> bool:
    """Tells whether a matrix fills the generator in, so that it cannot be read alone."""
    return "{{" in repr([generator.get(key) for key in ("configMapRef", "name", "labelSelector")])


def selection_of(generator: Object) -> str | Selector:
    """The name or the selector by which the generator picks objects. Raises SelectorError."""
    name, selector = text_at(generator, "name"), map_at(generator, "labelSelector")
    has_selector = selector.get("matchLabels") is not None or selector.get("matchExpressions") is not None
    if bool(name) == has_selector:
        raise SelectorError("it needs exactly one of `name` and `labelSelector`")
    if name:
        return name
    parsed = from_label_selector(selector)
    if not parsed.requirements:
        raise SelectorError("its `labelSelector` is empty, which the API server is sent as `<none>` and refuses")
    return parsed


def selects_any(generator: Object, objects: list[Object]) -> bool:
    """Whether the generator may pick one of these objects, in whichever namespace."""
    if is_templated(generator):
        return bool(objects)
    try:
        selection = selection_of(generator)
    except SelectorError:
        return False
    if isinstance(selection, str):
        return any(object_name(obj).name == selection for obj in objects)
    return any(selection.matches(labels_of(obj)) for obj in objects)


def selected_objects(snapshot: Snapshot, kind: GroupKind, selection: str | Selector) -> list[Object]:
    """The objects that fit, in every namespace."""
    if isinstance(selection, str):
        return sorted(snapshot.with_name(kind, selection), key=object_name)
    narrowed = [
        [obj for value in set(each.values) for obj in snapshot.with_label(kind, each.key, value)]
        for each in selection.requirements
        if each.operator == "In"
    ]
    likely = min(narrowed, key=len) if narrowed else snapshot.of(kind).values()
    return sorted((obj for obj in likely if selection.matches(labels_of(obj))), key=object_name)


def read_decisions(snapshot: Snapshot, generator_spec: Object) -> DecisionResult:
    """What Argo CD makes of the value of a `clusterDecisionResource` key."""
    result = read_decisions_leniently(snapshot, generator_spec)
    return replace(result, decisions=[], unknown=None) if result.error else result


def read_decisions_leniently(snapshot: Snapshot, generator_spec: Object) -> DecisionResult:
    """As `read_decisions`, but `decisions` holds what the author meant even where Argo CD fails."""
    result = DecisionResult()
    if snapshot.broken_secrets:
        result = result.failed(
            Fault.CLUSTER_SECRET, "a cluster secret's `config` is not JSON, so the clusters cannot be listed"
        )
    if CONFIG_MAP in snapshot.unreadable:
        return replace(result, unknown=Unknown(f"ConfigMaps cannot be read: {snapshot.unreadable[CONFIG_MAP]}"))
    reference = text_at(generator_spec, "configMapRef")
    config_map = snapshot.get(CONFIG_MAP, snapshot.namespace, reference)
    if config_map is None and snapshot.argo.api.is_only_source:
        return replace(result, unknown=Unknown(NOT_IN_THE_API.format(f"the ConfigMap `{reference}`")))
    if config_map is None:
        return result.failed(Fault.NO_CONFIG_MAP, f"there is no ConfigMap `{reference}` in `{snapshot.namespace}`")

    result = _resolve_kind(snapshot, replace(result, duck=DuckType.from_config_map(config_map)), reference)
    try:
        selection = selection_of(generator_spec)
    except SelectorError as problem:
        return result.failed(Fault.BAD_SELECTION, f"the generator picks no object: {problem}")
    if result.unknown:
        return result
    fitting = selected_objects(snapshot, result.kind, selection) if result.kind else []
    result = replace(result, objects=[obj for obj in fitting if object_name(obj).namespace == snapshot.namespace])
    if not result.objects:
        wish = f"is named `{selection}`" if isinstance(selection, str) else "matches the generator's `labelSelector`"
        return result.failed(Fault.NO_OBJECT, f"no object of `{result.plural}` in `{snapshot.namespace}` {wish}")
    result = _read_entries(snapshot, result) if result.duck.match_key else result
    if result.decisions and SECRET in snapshot.unreadable:
        return replace(result, unknown=Unknown(f"cluster secrets cannot be read: {snapshot.unreadable[SECRET]}"))
    return result


def _resolve_kind(snapshot: Snapshot, result: DecisionResult, reference: str) -> DecisionResult:
    duck = result.duck
    if not duck.group:
        return result.failed(
            Fault.BAD_API_VERSION, f"the `apiVersion` of ConfigMap `{reference}` must have the form group/version"
        )
    plurals = known_plurals(snapshot, duck.group)
    meant = duck.meant_among(plurals)
    kind = GroupKind(duck.group, plurals[meant]) if meant else None
    written = (duck.kind or duck.resource).strip()
    # A resource name is lower case, so a capital gives the mistake away even where nothing was discovered.
    looks_like_kind = written != written.lower() and not written.endswith("s")
    result = replace(result, kind=kind, plural=meant or (guess_plural(written) if looks_like_kind else written.lower()))
    if not duck.kind:
        result = result.failed(Fault.KIND_NOT_RESOURCE, f"ConfigMap `{reference}` has no `kind`")
    elif duck.kind != result.plural:
        result = result.failed(
            Fault.KIND_NOT_RESOURCE,
            f"ConfigMap `{reference}` has `kind: {duck.kind}` where Argo CD needs the plural, `{result.plural}`",
        )

    if kind and kind in snapshot.unreadable:
        return replace(result, unknown=Unknown(f"{kind} cannot be read: {snapshot.unreadable[kind]}"))
    if kind in snapshot.unsynced and not (kind and snapshot.of(kind)):
        return replace(result, unknown=Unknown(f"{kind} is not synced, since no stored ConfigMap names it"))
    discovered = snapshot.api_resources.get(duck.api_version)
    versions = served_versions(snapshot, kind) if kind else []
    if discovered is None and not snapshot.imported and duck.api_version not in versions:
        return replace(result, unknown=Unknown(f"`{duck.api_version}` has not been looked up on this instance"))
    if duck.api_version not in versions and (versions or (discovered is not None and not snapshot.imported)):
        return result.failed(Fault.NOT_SERVED, f"`{duck.api_version}` has no resource `{result.plural}`")
    return result


def _read_entries(snapshot: Snapshot, result: DecisionResult) -> DecisionResult:
    list_key, match_key = result.duck.list_key, result.duck.match_key
    servers = snapshot.servers
    decisions = []
    for obj in result.objects:
        if obj.get("status") in (None, {}):
            continue
        entries, name = dig(obj, "status", list_key), object_name(obj).name
        if not isinstance(entries, list):
            result = result.failed(Fault.NO_LIST, f"`{name}` has no list at `status.{list_key}`; the controller panics")
            continue
        for index, entry in enumerate(entries):
            if not isinstance(entry, dict):
                result = result.failed(
                    Fault.ENTRY_NOT_MAP, f"`status.{list_key}[{index}]` of `{name}` is not a map; the controller panics"
                )
                continue
            values = {
                key: value if isinstance(value, str) else text_of(_as_stored(value)) for key, value in entry.items()
            }
            cluster = "" if entry.get(match_key) is None else values[match_key]
            decisions.append(Decision(obj, name, cluster, servers.get(cluster) if cluster else None, values))
    return replace(result, decisions=decisions)
