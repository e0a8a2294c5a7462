"""Argo CD's own API as a `Source`. It gives its replies the form of the Kubernetes objects that they stand for."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import islice

from inventory.argocd.api_report import NOT_IN_THE_API, ApiReport, shared_lists
from inventory.argocd.bundled import KUSTOMIZE_PATH, PROGRAMS
from inventory.argocd.clusters import listed_cluster_as_secret
from inventory.argocd.customizations import CUSTOMIZATIONS
from inventory.argocd.listed_clusters import match_listed
from inventory.argocd.settings import (
    GLOBAL_PROJECTS_BY_LABELS,
    INSTANCE_LABEL,
    RBAC_CONFIG_MAP,
    SETTINGS_CONFIG_MAP,
    TRACKING_METHOD,
)
from inventory.formats.documents import InputError
from inventory.kube.objects import (
    CONFIG_MAP,
    ApiResource,
    Object,
    group_kind,
    guess_plural,
    list_at,
    map_at,
    object_name,
    text_at,
)
from inventory.kube.trim import to_json, without_empty
from inventory.sources.apiserver import ApiServer
from inventory.sources.argocd_client import ArgoCdClient
from inventory.sources.argocd_global_projects import read_global_projects
from inventory.sources.argocd_lookup import Lookup
from inventory.sources.config import NAMESPACE_NAME, ApiConfig, Supplement
from inventory.sources.files import read_objects
from inventory.sources.source import NotOffered, ObjectList, Page, Refused, Survey, Unconfirmed, Unreachable

_PAGE_SIZE = 100
_FIRST_EVENT_SECONDS = 2
_ROUTES = {"applications": "applications", "applicationsets": "applicationsets", "appprojects": "projects"}
_HAVE_HEALTH = ("Deployment", "StatefulSet", "DaemonSet", "Pod", "Job", "Service", "Ingress", "PersistentVolumeClaim")
_CLUSTER_KEYS = ("name", "server", "project", "labels", "annotations", "namespaces", "clusterResources", "shard")
_DENIED_OR_REMOVED = (
    "Argo CD answers alike for a removed cluster and for one that is denied to the token. "
    "If it was removed, pipe `argocd cluster list -o json` into `argoview import - --prune --instance NAME`. "
    f"With {RBAC_CONFIG_MAP} under the instance's `fromKubernetes` or `objects`, argoview can tell by itself"
)


class ArgoCdApi:
    """Use one for one sync, since it asks for the clusters, the settings and each right once."""

    def __init__(self, config: ApiConfig, namespace: str, connect_to_kubernetes: Callable[[], ApiServer]) -> None:
        self.address, self._client = config.address, ArgoCdClient(config)
        self._files, self._given_namespace = config.objects, namespace
        self._lookup, self._supplement = Lookup(self._client), config.supplement or Supplement(())
        self._connect_to_kubernetes = connect_to_kubernetes

    @cached_property
    def _kubernetes(self) -> ApiServer:
        return self._connect_to_kubernetes()

    def close(self) -> None:
        self._client.close()
        if "_kubernetes" in vars(self):
            self._kubernetes.close()

    def _items(self, route: str) -> Iterator[tuple[Object, str]]:
        """Yields each item of a list with the list's version. An empty list gives one empty item."""
        is_list = False
        for entry in self._client.documents(f"/api/v1/{route}"):
            whole = map_at(entry.enclosing or entry.value)
            is_empty = entry.enclosing is None and bool(whole) and whole.keys() <= {"metadata", "items"}
            is_item = entry.enclosing is not None and _has_identity(route, map_at(entry.value))
            if not (is_list := is_item or (is_empty and not whole.get("items"))):
                break
            yield {} if is_empty else map_at(entry.value), text_at(whole, "metadata", "resourceVersion")
        # Taking some other reply for an empty list would delete everything.
        if not is_list:
            raise Unreachable(f"{self.address} does not answer with a list of {route}, as Argo CD's API does")

    @cached_property
    def _clusters(self) -> list[Object]:
        clusters: list[Object] = []
        lists: dict[tuple[str, ...], tuple[str, ...]] = {}  # they are long, so equal ones are held once
        for each, _ in self._items("clusters"):
            if text_at(each, "server"):
                version = text_at(each, "info", "serverVersion") or text_at(each, "serverVersion")
                apis = tuple(sorted(map(str, list_at(each, "info", "apiVersions"))))
                clusters.append(_kept_of_cluster(each) | {"version": version, "apis": lists.setdefault(apis, apis)})
        return clusters

    @cached_property
    def _projects(self) -> list[tuple[Object, str]]:
        return list(self._items("projects"))

    @cached_property
    def _settings(self) -> Object:
        return self._reply_with("/api/v1/settings", "appLabelKey")

    def _reply_with(self, path: str, key: str) -> Object:
        """Checks for a key that Argo CD always sends, so that an empty reply does not blank what is stored."""
        reply = self._client.reply(path)
        if not text_at(reply, key):
            raise Refused(200, f"{path} has no `{key}`")
        return reply

    @cached_property
    def _namespace(self) -> str:
        named = text_at(self._settings, "controllerNamespace")
        return named if NAMESPACE_NAME.fullmatch(named) else self._given_namespace

    @cached_property
    def _given(self) -> list[Object]:
        try:
            return [each.obj for each in read_objects(self._files)]
        except InputError as error:
            raise Unreachable(f"the instance's `objects` cannot be read: {error}") from None

    def describe(self) -> tuple[str, ApiReport]:
        try:
            # The clusters come first, since the other two routes answer a bad token too.
            versions = {each["server"].rstrip("/"): each["version"] for each in self._clusters if each["version"]}
            reply = self._reply_with("/api/version", "Version")
            return self._namespace, ApiReport(
                reply["Version"],
                versions,
                address=self.address,
                token_digest=self._client.token_digest(),
                programs=without_empty({name: text_at(reply, f"{name.title()}Version") for name in PROGRAMS}),
                served=shared_lists({each["server"].rstrip("/"): each["apis"] for each in self._clusters}),
            )
        except Refused as refusal:
            raise Unreachable(f"{self.address} does not answer as Argo CD's API does ({refusal})") from None

    def may_get(self, resource: str, name: str) -> bool:
        return self._lookup.may_get(resource, name)

    def may_get_cluster(self, name: str) -> bool:
        if not self.may_get("clusters", name):
            return False
        # Argo CD 3.6 takes `https://host` for `project/namespace/name`, and so answers for another name.
        if name.count("/") != 2:
            return True
        if RBAC_CONFIG_MAP not in self._given_config_maps:
            raise Unconfirmed(_DENIED_OR_REMOVED)
        return self._lookup.policy_allows(map_at(self._given_config_maps[RBAC_CONFIG_MAP], "data"), "clusters", name)

    def current(self, obj: Object) -> Object | None:
        return self._lookup.current(obj)

    def confirm_none(self, resource: str) -> None:
        if resource == "clusters" and self._clusters:  # `in-cluster` is listed without a secret
            return
        has_some = any(item for item, _ in self._items(resource))
        if resource == "applications" and not has_some:
            with suppress(Refused, Unreachable), closing(self.stream(_FIRST_EVENT_SECONDS)) as stream:
                has_some = any(stream)
        if has_some:
            raise Unreachable(f"{self.address} gave an empty list of {resource}, though it has some")

    def _listed_at(self, server: str) -> list[Object]:
        return [each for each in self._clusters if each["server"].rstrip("/") == server.rstrip("/")]

    def lists_cluster(self, server: str) -> bool:
        return bool(self._listed_at(server))

    def agrees_with_list(self, server: str) -> bool:
        found, listed = self._lookup.cluster(server), self._listed_at(server)
        return _kept_of_cluster(found) in map(_kept_of_cluster, listed) if found else not listed

    def lacks_namespace(self, name: str) -> bool:
        return False

    def discover(self, api_version: str) -> dict[str, ApiResource]:
        if self._supplement.lists(api_version):
            return self._kubernetes.discover(api_version)
        kinds = {each["kind"] for each in self._given if each["apiVersion"] == api_version}
        if not kinds:
            raise NotOffered(NOT_IN_THE_API.format(api_version))
        return {guess_plural(kind): ApiResource(kind, True) for kind in kinds}

    def pages(self, objects: ObjectList) -> Iterator[Page]:
        if objects.api_version.startswith("argoproj.io/") and objects.plural in _ROUTES:
            route = _ROUTES[objects.plural]
            items = iter(self._projects) if route == "projects" else self._items(route)
            while page := list(islice(items, _PAGE_SIZE)):
                yield Page([item for item, _ in page if item], page[-1][1])
        elif (objects.api_version, objects.plural) == ("v1", "secrets"):
            yield Page(self._cluster_secrets(), "")
        elif (objects.api_version, objects.plural) == ("v1", "configmaps"):
            yield Page(self._config_maps(), "")
        elif self._supplement.lists(objects.api_version):
            yield from self._kubernetes.pages(objects)
        else:
            yield Page(self._from_files(objects), "")

    def _placed(self, obj: Object) -> Object:
        return {
            **obj,
            "metadata": {**map_at(obj, "metadata"), "namespace": object_name(obj).namespace or self._namespace},
        }

    def _cluster_secrets(self) -> list[Object]:
        # Sorted, so that two clusters of one name get the same made-up secrets every time.
        clusters = sorted(self._clusters, key=lambda each: each["server"])
        return list(
            match_listed((self._placed(listed_cluster_as_secret(each)) for each in clusters), {}).secrets.values()
        )

    def _named_config_map(self, name: str) -> Object | None:
        try:
            return self._kubernetes.config_map(self._namespace, name)
        except Refused as refusal:
            rule = f'{{apiGroups: [""], resources: ["configmaps"], resourceNames: ["{name}"], verbs: ["get"]}}'
            remedy = f"; grant it with this rule in a Role in the namespace {self._namespace}: {rule}"
            cause = f"it is forbidden{remedy}" if refusal.status == 403 else str(refusal)
            raise Unreachable(f"the ConfigMap {name} cannot be read: {cause}") from None

    @cached_property
    def _given_config_maps(self) -> dict[str, Object]:
        named = filter(None, map(self._named_config_map, self._supplement.config_maps))
        return {
            object_name(each).name: each
            for each in (*map(self._placed, self._given), *named)
            if group_kind(each) == CONFIG_MAP and object_name(each).namespace == self._namespace
        }

    def _config_maps(self) -> list[Object]:
        given = dict(self._given_config_maps)
        from_file = given.pop(SETTINGS_CONFIG_MAP, {})
        data = {
            **map_at(from_file, "data"),
            "url": text_at(self._settings, "url") or self.address,
            "kustomize.buildOptions": text_at(self._settings, "kustomizeOptions", "BuildOptions"),
            **{f"{KUSTOMIZE_PATH}{name}": "" for name in list_at(self._settings, "kustomizeVersions")},
            INSTANCE_LABEL: text_at(self._settings, "appLabelKey"),
            CUSTOMIZATIONS: to_json(map_at(self._settings, "resourceOverrides")),
            **without_empty({TRACKING_METHOD: text_at(self._settings, "trackingMethod")}),
        }
        if "globalProjects" not in data:
            with suppress(Refused):  # the projects' own turn reports that
                answers = read_global_projects(self._client, [item for item, _ in self._projects if item])
                if any(each != [] for each in answers.values()):  # else none is in use, whatever the labels
                    data[GLOBAL_PROJECTS_BY_LABELS] = to_json(answers)
        return [*given.values(), self._placed({"metadata": {"name": SETTINGS_CONFIG_MAP}, "data": data})]

    def _from_files(self, objects: ObjectList) -> list[Object]:
        group = objects.api_version.rpartition("/")[0]
        found = [
            each
            for each in self._given
            if (group_kind(each).group, guess_plural(each["kind"])) == (group, objects.plural)
        ]
        if not found:
            raise NotOffered(NOT_IN_THE_API.format(objects.plural))
        return found

    def survey(self, api_versions: Iterable[str], objects: ObjectList) -> Survey:
        raise NotOffered("Argo CD's API gives a version only with a whole list")

    def watch(self, objects: ObjectList, version: str) -> Iterator[list[Object]]:
        raise NotOffered("Argo CD's API has a stream of Applications, and no watch that goes on from a version")

    def stream(self, silence: float) -> Generator[list[Object], None, None]:
        # With a resourceVersion it would skip what changed between the list and now.
        for events in self._client.events("/api/v1/stream/applications", silence):
            yield [{"type": each["type"], "object": _marking_health(map_at(each, "application"))} for each in events]


def _has_identity(route: str, item: Object) -> bool:
    if route == "clusters":
        return isinstance(item.get("server"), str)  # empty where its secret has none
    return bool(object_name(item).name)


def _kept_of_cluster(cluster: Object) -> Object:
    return {key: cluster[key] for key in _CLUSTER_KEYS if key in cluster}


def _marking_health(application: Object) -> Object:
    """Drops the mark that says that health is left out, unless Argo CD's cache had none to put in."""
    status = map_at(application, "status")
    entries = [each for each in list_at(status, "resources") if isinstance(each, dict)]
    if any(each.get("health") for each in entries) or not any(each.get("kind") in _HAVE_HEALTH for each in entries):
        status.pop("resourceHealthSource", None)
    return application
