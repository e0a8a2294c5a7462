"""What a server gives `argoview plan --server`, which renders on its own machine. All is within the viewer's rights."""

from collections.abc import Collection, Iterable, Mapping
from typing import TypedDict, cast

from decisions import ocm
from decisions.appset.generators.decision_resources import named_kinds
from decisions.base.snapshot import Snapshot, Tenant
from decisions.base.visibility import Visibility
from decisions.plan.reply import Versions, own_versions
from decisions.rollout.states import ReportedApp
from decisions.service.argocd_api import facts_reader, manifests_reader
from decisions.service.live_applications import StoredApplications
from decisions.service.presents import require_all_clusters, stored_present
from decisions.service.rollouts import reported_apps
from inventory.argocd.api_report import API_REPORT
from inventory.argocd.live_facts import LiveFacts
from inventory.argocd.manifests import Manifests, ManifestsRequest, no_manifests
from inventory.argocd.settings import RBAC_CONFIG_MAP
from inventory.kube.objects import APP_PROJECT, APPLICATION_SET, CONFIG_MAP, SECRET, GroupKind, Object, ObjectName
from inventory.query.fleet import Fleet
from inventory.warnings import Caveat

MAX_LIVE_APPS = 100  # in one request, so that it holds neither the server nor its memory for long
MAX_RENDERS = 4


class ApplicationState(TypedDict):
    manifest: Object
    appset: str
    project: str
    cluster: str
    server: str
    sync: str
    compared: bool
    uses_plugin: bool


class TypeOnCluster(TypedDict):
    server: str
    group: str
    version: str
    kind: str
    namespaced: bool


class InstanceStateReply(Versions):
    """An instance's stored objects. Kinds are written `Kind.group`."""

    is_one_of_several: bool
    namespace: str
    objects: list[Object]
    applications: list[ApplicationState]
    types: list[TypeOnCluster]
    params: dict[str, str]
    argocd_version: str
    api_resources: dict[str, dict[str, str]]
    imported: bool
    unreadable: dict[str, str]
    never_read: list[str]
    unsynced: list[str]
    own_namespace_only: list[str]
    may_lack_owners: bool
    data_kinds: list[str]
    kinds_without_data: list[str]
    has_api: bool  # so that `plan/live/` can answer
    renders_branches: bool  # and `plan/manifests/`
    stand_in_key: str  # for comparing the secrets in git with the stand-ins here
    secret_names: list[str]
    unknown: list[str]
    warnings: list[Caveat]


class TenantRow(TypedDict):
    """An Application with some of its resources, as entries of `status.resources`."""

    server: str
    instance: str
    app: str
    app_namespace: str
    project: str
    resources: list[Object]


class ManagedReply(TypedDict):
    results: list[TenantRow]


class FactsRow(TypedDict):
    """An Application's live facts, or else the `problem` with reading them."""

    app: str
    app_namespace: str
    facts: LiveFacts | None
    problem: str


class FactsReply(TypedDict):
    results: list[FactsRow]


class ReportedReply(TypedDict):
    results: list[ReportedApp]  # of those that exist


class ManifestsReply(TypedDict):
    results: list[Manifests]  # in the order of the request


def _shown_objects(snapshot: Snapshot, access: Visibility) -> list[Object]:
    """Argo CD's policy and Kubernetes' roles are left out: no plan needs them, and no right covers them."""
    kinds = {SECRET, API_REPORT, *ocm.API_VERSIONS, *named_kinds(snapshot)} - {APP_PROJECT, APPLICATION_SET, CONFIG_MAP}
    return [
        *(obj for kind in sorted(kinds) for obj in snapshot.of(kind).values()),
        *(obj for name, obj in snapshot.of(CONFIG_MAP).items() if name.name != RBAC_CONFIG_MAP),
        *(obj for name, obj in snapshot.of(APP_PROJECT).items() if access.project(name.name)),
        *(obj for obj in snapshot.of(APPLICATION_SET).values() if access.appset(obj)),
    ]


def instance_state(fleet: Fleet, instance: str) -> InstanceStateReply:
    require_all_clusters(fleet, instance, "A plan")
    present = stored_present(fleet, instance)
    snapshot, live, access = present.snapshot, present.live, fleet.access[instance]
    shown = {name: each for name, each in live.summaries.items() if access.sees_app(each.project, *name)}
    objects, sees_all_apps = _shown_objects(snapshot, present.access), fleet.sees_all_apps(instance)
    is_whole = present.access.everything and all(access.sees_project(name.name) for name in snapshot.of(APP_PROJECT))
    unreadable = {
        str(kind): why if is_whole else "an admin can see the cause" for kind, why in snapshot.unreadable.items()
    }
    hidden = f"the change may reach Applications, ApplicationSets or projects of {instance} that the token may not get"
    if not is_whole:
        unreadable.setdefault(str(APP_PROJECT), "the token may not get them all")
        # Their statuses name Applications.
        objects = [{**each, "status": {}} if each["kind"] == APPLICATION_SET.kind else each for each in objects]

    def names(kinds: Collection[GroupKind]) -> list[str]:
        return sorted(map(str, kinds))

    return {
        **own_versions(),
        "is_one_of_several": present.is_one_of_several,
        "namespace": snapshot.namespace,
        "objects": objects,
        "applications": [
            cast(ApplicationState, {"manifest": app, **shown[name]._asdict()}) for name, app in live.get(shown).items()
        ],
        "types": [
            cast(TypeOnCluster, {"server": server, **each._asdict()})
            for server, types in live.types_in_use.items()
            for each in types
            if sees_all_apps
        ],
        "params": dict(snapshot.param_overrides),
        "argocd_version": snapshot.argo.version.text if snapshot.argo.version else "",
        "api_resources": {version: dict(kinds) for version, kinds in snapshot.api_resources.items()},
        "imported": snapshot.imported,
        "unreadable": unreadable,
        "never_read": names(snapshot.never_read),
        "unsynced": names(snapshot.unsynced),
        "own_namespace_only": names(snapshot.own_namespace_only),
        "may_lack_owners": live.may_lack_owners,
        "data_kinds": names(present.data_kinds.with_data),
        "kinds_without_data": names(present.data_kinds.without_data),
        "has_api": present.read_facts is not None,
        "renders_branches": present.read_manifests is not None,
        "stand_in_key": snapshot.concealer.key,
        "secret_names": list(snapshot.concealer.names.patterns),
        "unknown": [] if is_whole else [hidden],
        "warnings": list(present.caveats),
    }


def _row(server: str, tenant: Tenant) -> TenantRow:
    name = tenant.name
    return TenantRow(
        server=server,
        instance=tenant.instance,
        app=name.name,
        app_namespace=name.namespace,
        project=tenant.project,
        resources=tenant.resources,
    )


def managed_resources(
    fleet: Fleet,
    instance: str,
    apps: list[ObjectName],
    namespace: str,
    group: str,
    names: Mapping[str, Collection[str]],
) -> ManagedReply:
    """Gives the resources of `apps`, or of their neighbours in `namespace` or `group`, and those with `names`."""
    require_all_clusters(fleet, instance, "A plan")
    live = StoredApplications(fleet, instance)
    shown = {
        name: each
        for name in apps
        if (each := live.summaries.get(name)) and fleet.access[instance].sees_app(each.project, *name)
    }
    if namespace or group:
        found = [
            (each.server, tenant) for name, each in shown.items() for tenant in live.tenants(name, namespace, group)
        ]
    else:
        found = [
            (shown[name].server, Tenant(instance, name, shown[name].project, True, own))
            for name, own in live.resources(shown).items()
        ]
    found += [(server, tenant) for server, tenants in live.managers(names).items() for tenant in tenants]
    rows = [
        _row(server, tenant)
        for server, tenant in found
        if (access := fleet.access.get(tenant.instance)) and access.sees_app(tenant.project, *tenant.name)
    ]
    return {"results": rows}


def _shown_apps(fleet: Fleet, instance: str, apps: Iterable[ObjectName]) -> set[ObjectName]:
    summaries, access = StoredApplications(fleet, instance).summaries, fleet.access[instance]
    return {name for name in apps if name in summaries and access.sees_app(summaries[name].project, *name)}


def live_facts(fleet: Fleet, instance: str, apps: list[ObjectName]) -> FactsReply:
    """Asks Argo CD now, about those of `apps` that the viewer may get, and stores nothing."""
    require_all_clusters(fleet, instance, "A plan")
    shown, read = _shown_apps(fleet, instance, apps), facts_reader(fleet, instance)
    rows = [
        FactsRow(app=name.name, app_namespace=name.namespace, facts=None, problem=found)
        if isinstance(found, str)
        else FactsRow(app=name.name, app_namespace=name.namespace, facts=found, problem="")
        for name, found in (read(shown) if read else {}).items()
    ]
    return {"results": rows}


def rendered_by_argo_cd(fleet: Fleet, instance: str, requests: list[ManifestsRequest]) -> ManifestsReply:
    """Argo CD's own API gives the same to whoever may get the Application."""
    require_all_clusters(fleet, instance, "A plan")
    names = [ObjectName(each["namespace"], each["name"]) for each in requests]
    shown, read = _shown_apps(fleet, instance, names), manifests_reader(fleet, instance)
    if read is None:
        return {"results": [no_manifests("its instance does not have `renderBranches: true`") for _ in requests]}
    found = iter(read([each for each, name in zip(requests, names, strict=True) if name in shown]))
    return {"results": [next(found) if name in shown else no_manifests("the token may not get it") for name in names]}


def reported(fleet: Fleet, instance: str, apps: list[ObjectName]) -> ReportedReply:
    require_all_clusters(fleet, instance, "A rollout")
    found, access = reported_apps(instance, apps).items(), fleet.access[instance]
    return {"results": [each for name, each in found if access.sees_app(each["outline"]["project"], *name)]}
