"""The kinds that are synced: for each, how to list it and how to trim it."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Protocol

import orjson

from inventory.argocd import trim
from inventory.argocd.application import trim_application
from inventory.argocd.happening import Happening
from inventory.argocd.settings import APPLICATION_NAMESPACES, APPLICATION_SET_NAMESPACES
from inventory.history.events import cluster_event
from inventory.kube import objects
from inventory.kube.objects import SECRET_TYPE_LABEL, ApiResource, GroupKind, Object, ObjectName, group_kind, labels_of
from inventory.kube.selectors import parse_selector
from inventory.kube.trim import to_json
from inventory.secrets.flows import InstanceConcealer


class Scope(Enum):
    """The namespaces in which a kind is listed."""

    CLUSTER = auto()  # the kind has no namespaces
    OWN = auto()  # Argo CD's namespace only
    SERVED = auto()  # Argo CD's, and those that the kind's `namespaces_param` names
    ALL = auto()  # every namespace; where that is forbidden, Argo CD's is read and the kind counts as unreadable
    ALL_IF_ALLOWED = auto()  # every namespace; where that is forbidden, Argo CD's is enough


@dataclass(frozen=True)
class Kind:
    """A kind that is synced: where to list it, and which fields to keep."""

    group_kind: GroupKind
    version: str
    plural: str
    trim: Callable[[Object], Object]  # raises MalformedObject; leaves `status` out where the object has none
    scope: Scope = Scope.OWN
    label_selector: str = ""
    namespaces_param: str = ""
    optional: bool = False  # its CRD need not be installed
    needed: bool = True  # if false, a refusal is recorded in `unreadable` but the instance stays ok
    wanted_in_files: Callable[[Object], bool] | None = None
    happening: Callable[[Object | None, Object | None], Happening | None] | None = None  # from old and new
    other_versions: tuple[str, ...] = ()  # of an optional kind: tried in turn where `version` is not served

    @property
    def api_version(self) -> str:
        return f"{self.group_kind.group}/{self.version}".lstrip("/")

    def selects(self, obj: Object) -> bool:
        return not self.label_selector or parse_selector(self.label_selector).matches(labels_of(obj))

    def in_namespace(self, obj: Object, default: str) -> Object:
        """The object as `kubectl apply -n default` would send it."""
        metadata = obj.get("metadata")
        if not isinstance(metadata, dict):
            return obj
        namespace = "" if self.scope is Scope.CLUSTER else metadata.get("namespace") or default
        return {**obj, "metadata": {**metadata, "namespace": namespace}}

    def as_stored(self, obj: Object, concealers: InstanceConcealer) -> Object:
        """The object exactly as the database would give it back."""
        stored: Object = orjson.loads(to_json(self.trim(obj)))
        return concealers.conceal(stored)


class KindContext(Protocol):
    """What a kind provider may ask about the instance that is being synced."""

    @property
    def namespace(self) -> str:
        """Argo CD's own namespace."""

    def stored(self, kind: GroupKind) -> Mapping[ObjectName, Object]:
        """The trimmed objects of a kind that was read earlier in this sync or import."""

    def discover(self, api_version: str) -> Mapping[str, ApiResource] | None:
        """An apiVersion's resources by their plural; empty if it is not served, None if that cannot be told.

        In files it is what the CRDs say, else the kinds that occur there, under the usual plural.
        """


KindProvider = Callable[[KindContext], Iterable[Kind]]

APPLICATIONS = Kind(
    objects.APPLICATION, "v1alpha1", "applications", trim_application, Scope.SERVED, "", APPLICATION_NAMESPACES
)

# In the order of a sync: the settings say which namespaces count, and history names each app's cluster and set.
KINDS: dict[GroupKind, Kind] = {
    kind.group_kind: kind
    for kind in (
        Kind(objects.CONFIG_MAP, "v1", "configmaps", trim.trim_config_map, wanted_in_files=trim.is_relevant_config_map),
        Kind(
            objects.SECRET,
            "v1",
            "secrets",
            trim.trim_cluster_secret,
            label_selector=f"{SECRET_TYPE_LABEL}=cluster",
            happening=cluster_event,
        ),
        Kind(objects.APP_PROJECT, "v1alpha1", "appprojects", trim.trim_project, optional=True),
        Kind(
            objects.APPLICATION_SET,
            "v1alpha1",
            "applicationsets",
            trim.trim_application_set,
            Scope.SERVED,
            namespaces_param=APPLICATION_SET_NAMESPACES,
            optional=True,
        ),
        APPLICATIONS,
    )
}
PROVIDERS: list[KindProvider] = []


def register(*kinds: Kind) -> None:
    """Adds kinds to every sync and import."""
    KINDS.update({kind.group_kind: kind for kind in kinds})


def register_provider(provider: KindProvider) -> None:
    """Adds a function that names further kinds. It is called once the registered kinds have been read."""
    if provider not in PROVIDERS:
        PROVIDERS.append(provider)


def provided_kinds(context: KindContext) -> list[Kind]:
    found = {kind.group_kind: kind for provider in PROVIDERS for kind in provider(context)}
    return [kind for key, kind in found.items() if key not in KINDS]


@lru_cache(maxsize=4096)
def is_slip_for(written: GroupKind, known: GroupKind) -> bool:
    """Whether an unknown kind is so close to a known one that it is a slip in `kind` or `apiVersion`."""
    if difflib.SequenceMatcher(None, written.kind.lower()[:60], known.kind.lower()).ratio() <= 0.92:
        return False
    return not written.group or difflib.SequenceMatcher(None, written.group[:100], known.group).ratio() > 0.85


def did_you_mean(obj: Object, meant: Kind) -> str:
    return (
        f"there is no {obj['kind']} in {obj['apiVersion']}; "
        f"did you mean {meant.group_kind.kind} in {meant.api_version}?"
    )


def kind_of(obj: Object) -> Kind | None:
    return KINDS.get(group_kind(obj))
