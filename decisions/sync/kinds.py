"""The kinds that decisions add to the sync and the import."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from decisions import ocm
from decisions.appset.generators.decision_resources import OCM_DUCK_TYPE, DuckType
from decisions.doctor import permissions
from decisions.sync import trim
from inventory.argocd.happening import Happening
from inventory.history.events import Audience, EventType, Stage
from inventory.kube.objects import CONFIG_MAP, GroupKind, Object, guess_plural, object_name
from inventory.sync import kinds
from inventory.sync.kinds import Kind, KindContext, Scope

DECISION_MOVED = EventType("decision", "moved", Stage.SELECTION, Audience.ALL_CLUSTERS)
_OCM_VERSIONS = ("v1", "v1beta2", "v1beta1", "v1alpha1")


def _decision_moved(ducks: Iterable[DuckType], old: Object | None, new: Object | None) -> Happening | None:
    before, after = ({name for duck in ducks for name in duck.clusters_in(each)} for each in (old, new))
    obj = new or old
    if obj is None or before == after:
        return None
    namespace, name = object_name(obj)
    detail = {"kind": obj["kind"], "added": sorted(after - before), "removed": sorted(before - after)}
    return Happening(DECISION_MOVED.name, name, namespace, detail=detail)


def _ocm_kind(kind: GroupKind, trimmer: Callable[[Object], Object], scope: Scope, needed: bool = True) -> Kind:
    version = ocm.API_VERSIONS[kind].partition("/")[2]
    others = tuple(each for each in _OCM_VERSIONS if each != version)
    return Kind(
        kind, version, guess_plural(kind.kind), trimmer, scope, optional=True, needed=needed, other_versions=others
    )


def _rbac_kind(kind: GroupKind, trimmer: Callable[[Object], Object], scope: Scope) -> Kind:
    """Only `decision-forbidden` needs these, and it keeps quiet without them."""
    return Kind(kind, "v1", guess_plural(kind.kind), trimmer, scope, needed=False)


KINDS = (
    _ocm_kind(ocm.MANAGED_CLUSTER, trim.trim_managed_cluster, Scope.CLUSTER),
    _ocm_kind(ocm.CLUSTER_SET, trim.trim_cluster_set, Scope.CLUSTER),
    _ocm_kind(ocm.CLUSTER_SET_BINDING, trim.trim_cluster_set_binding, Scope.ALL_IF_ALLOWED),
    _ocm_kind(ocm.PLACEMENT, trim.trim_placement, Scope.ALL_IF_ALLOWED),
    replace(
        _ocm_kind(ocm.PLACEMENT_DECISION, trim.trim_decision_resource, Scope.ALL_IF_ALLOWED),
        happening=partial(_decision_moved, [OCM_DUCK_TYPE]),
    ),
    _ocm_kind(ocm.ADD_ON_SCORE, trim.trim_add_on_score, Scope.ALL, needed=False),
    _rbac_kind(permissions.ROLE, trim.trim_role, Scope.OWN),
    _rbac_kind(permissions.ROLE_BINDING, trim.trim_role_binding, Scope.OWN),
    _rbac_kind(permissions.CLUSTER_ROLE, trim.trim_role, Scope.CLUSTER),
    _rbac_kind(permissions.CLUSTER_ROLE_BINDING, trim.trim_role_binding, Scope.CLUSTER),
)


def duck_kinds(context: KindContext) -> Iterator[Kind]:
    """The resources that ConfigMaps in Argo CD's namespace point at, however they spell them."""
    readers: dict[Kind, list[DuckType]] = defaultdict(list)
    for name, config_map in context.stored(CONFIG_MAP).items():
        duck = DuckType.from_config_map(config_map)
        if name.namespace != context.namespace or not duck.group or not (duck.kind or duck.resource):
            continue
        served = context.discover(duck.api_version) or {}
        if plural := duck.meant_among({plural: each.kind for plural, each in served.items()}):
            # Other namespaces are read only to tell a misplaced object from a missing one.
            scope = Scope.ALL_IF_ALLOWED if served[plural].namespaced else Scope.CLUSTER
            version = duck.api_version.partition("/")[2]
            kind = Kind(GroupKind(duck.group, served[plural].kind), version, plural, trim.trim_decision_resource, scope)
            readers[kind].append(duck)
    for kind, ducks in readers.items():
        yield replace(kind, happening=partial(_decision_moved, ducks))


def register() -> None:
    kinds.register(*KINDS)
    kinds.register_provider(duck_kinds)
