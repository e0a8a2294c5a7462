"""Plans without an instance, by comparing git with git.

A root is a folder that defines Applications and that no app deploys. Each root, as it is before the commit, is applied
to an empty Argo CD. The commit is then planned on that, as on any instance.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from decisions.appset.compare import Comparer
from decisions.appset.evaluate import evaluate
from decisions.appset.generators.clusters import NO_CLUSTER_SECRETS
from decisions.appset.generators.context import Environment
from decisions.appset.generators.registry import inputs_of
from decisions.appset.model import AppSet
from decisions.base.errors import ArgoError
from decisions.base.snapshot import AppSummary, Snapshot, changed_names
from decisions.plan import engine
from decisions.plan.generate.removal import owner_of
from decisions.plan.inputs.assumed_apps import assumed_apps
from decisions.plan.inputs.changes import with_urls
from decisions.plan.inputs.commit import Commit
from decisions.plan.inputs.known_apps import KnownApplications
from decisions.plan.inputs.overlay import is_judged
from decisions.plan.inputs.roots import APPS_CHART, THIS_REPOSITORY, Root, files_declaring_apps, find_roots
from decisions.plan.instance_plan import MAX_DEPTH
from decisions.plan.judge.objects import desired_objects
from decisions.plan.model import NO_INSTANCE, Change, Doubt, Part, Plan, Present, Tools, doubt
from decisions.plan.reach import Reach
from decisions.render.guesses import Assumptions
from decisions.render.jobs import Outcome, Rendered, RenderJob
from decisions.render.reads import ChangedPaths
from inventory.argocd.application import sources_of
from inventory.argocd.clusters import IN_CLUSTER_SERVER
from inventory.argocd.repositories import repository_key, without_credentials
from inventory.argocd.settings import APPLICATION_NAMESPACES, APPLICATION_SET_NAMESPACES, ArgoSettings
from inventory.kube.objects import (
    APPLICATION,
    APPLICATION_SET,
    CONFIG_MAP,
    SECRET,
    MalformedObject,
    Object,
    ObjectName,
    group_kind,
    map_at,
    object_name,
    text_at,
)
from inventory.secrets.concealer import Concealer
from inventory.sync.kinds import KINDS
from inventory.warnings import WarningCode
from inventory.wording import listed

URL_INFERRED = WarningCode("url-inferred")

_EVERY_NAMESPACE = dict.fromkeys((APPLICATION_NAMESPACES, APPLICATION_SET_NAMESPACES), "*")
_NO_SETTINGS = ArgoSettings()
# A kustomization that inflates a chart works only with this, so it holds unless the repository has an argocd-cm.
_ASSUMED_SETTINGS = {"kustomize.buildOptions": "--enable-helm"}
_STORE_ONE = "Sync or import the instance"
_READS_CLUSTERS = "the change may reach the apps that it makes for registered clusters, which only an instance knows"


def plan_without_instance(
    change: Change, may_infer_url: bool, empty: Present, tools: Tools, named: Sequence[Root] = ()
) -> Plan:
    """`empty` has no objects, and says how secrets are hidden and which kinds hold data. `named` spares the search."""
    assert change.commit
    given_urls, concealer = change.commit.urls, empty.snapshot.concealer
    search = _Search(with_urls(change, [THIS_REPOSITORY]), tools, concealer)
    commit = search.commit
    tools.progress("finding the repository's root apps", 0, 0)
    declaring = files_declaring_apps(commit)
    roots = named or find_roots(
        commit, declaring, lambda root, paths: search.reads(root.application(commit.branch, "argocd"), paths)
    )
    root_apps = [root.application(commit.branch, "argocd") for root in roots]
    declared = [
        [each for each in found.objects if group_kind(each) in (APPLICATION, APPLICATION_SET)]
        if isinstance(found, Rendered)
        else []
        for found in search.render(root_apps, 1, ArgoSettings(settings=_ASSUMED_SETTINGS))
    ]
    inferred = _own_urls([each for objects in declared for each in objects], commit) if may_infer_url else []
    search = _Search(with_urls(search.change, inferred), tools, concealer)
    hubs = [
        _Hub(root, _namespace_of(objects), search, declaring) for root, objects in zip(roots, declared, strict=True)
    ]
    outermost = hubs if named else list(_outermost(hubs))
    doubts = list(_merged([each for hub in outermost for each in hub.doubts()] if commit.changed else []))
    plan = engine.plan(search.change, [hub.as_present(empty) for hub in outermost], tools)
    for part in plan["parts"]:  # the doubts name these sets, once
        part["warnings"] = [each for each in part.get("warnings", ()) if each["code"] != NO_CLUSTER_SECRETS.code]
    if not outermost:
        plan["parts"][0]["doubts"] = []
        doubts.append(
            doubt("no instance is stored, and the repository declares no Application to start from", _STORE_ONE)
        )
    elif not any(hub.reads_repository for hub in hubs):
        urls = listed(map(without_credentials, given_urls)) or "it"
        doubts.append(doubt(f"none of its own Applications reads {urls}", "Give the URL that they name with --url"))
    starts = f", from {listed(plan['instances'])}" if plan["instances"] else ""
    cause = f"No instance is {'read' if named else 'stored'}, so git is compared with git{starts}. "
    cause += "Live resources, clusters and projects are not known"
    own: Part = {"doubts": [doubt(cause, _STORE_ONE, "gates", NO_INSTANCE), *doubts]}
    if inferred:
        message = f"The repository is taken for {listed(map(without_credentials, inferred))}, whose paths it has."
        own["warnings"] = [URL_INFERRED.warning(f"{message} If that is wrong, give --url.")]
    return {**plan, "parts": [own, *plan["parts"]]}


def _merged(doubts: list[Doubt]) -> Iterator[Doubt]:
    """Says each cause once, though it may hold under many roots."""
    for cause in dict.fromkeys(each["cause"] for each in doubts):
        names = sorted({each["appset"] for each in doubts if each["cause"] == cause and each["appset"]})
        yield doubt(f"ApplicationSet {listed(names)}: {cause}" if names else cause, _STORE_ONE)


def _sources(obj: Object) -> list[Object]:
    """The sources of an Application, or of an ApplicationSet's template."""
    try:
        return sources_of({"spec": map_at(obj, "spec", "template", "spec") or map_at(obj, "spec")})
    except MalformedObject:
        return []


def _own_urls(objects: list[Object], commit: Commit) -> list[str]:
    """Where no remote is the URL that the apps name, as in a fork, finds the one whose paths the repository has."""
    sources = [(text_at(each, "repoURL"), text_at(each, "path")) for obj in objects for each in _sources(obj)]
    if any(commit.is_repository(url) for url, _ in sources):
        return []
    votes: Counter[str] = Counter()
    for url, path in sources:
        folder = re.sub(r"[^/]*\{\{.*", "", path, flags=re.DOTALL).removeprefix("./").strip("/")
        if path and "{{" not in url:
            votes[url] += 1 if folder in commit.after.directories else -1 if folder not in ("", ".") else 0
    # A template's path may be nothing but a tag, which its git generator fills in.
    generators = {url for obj in objects for inputs in inputs_of(obj) for url in inputs.repositories}
    found = {
        repository_key(url): url for url, count in votes.items() if count > 0 or (count == 0 and url in generators)
    }
    return sorted(found.values())


def _namespace_of(objects: list[Object]) -> str:
    counts = Counter(filter(None, (object_name(each).namespace for each in objects)))
    return counts.most_common(1)[0][0] if counts else "argocd"


def _outermost(hubs: list["_Hub"]) -> Iterator["_Hub"]:
    """Leaves out each root that another root's Applications apply. Of two that apply each other, the first stays."""
    for at, hub in enumerate(hubs):
        covering = (
            position for position, other in enumerate(hubs) if other is not hub and hub.root.files <= other.applies
        )
        if not any(position < at or not hubs[position].root.files <= hub.applies for position in covering):
            yield hub


@dataclass
class _Search:
    change: Change
    tools: Tools
    concealer: Concealer
    _path_sets: dict[frozenset[str], ChangedPaths] = field(default_factory=dict)

    def __post_init__(self) -> None:
        assert self.change.commit and self.tools.renderer
        self.commit, self.renderer, self.sides = self.change.commit, self.tools.renderer, self.change.sources

    def reads(self, application: Object, paths: frozenset[str]) -> list[str]:
        """Picks the paths of this repository that an Application reads, before or after the commit."""
        if paths not in self._path_sets:
            self._path_sets[paths] = ChangedPaths(paths)
        found = (each for side in self.change.searched for each in self.renderer.reads(application, side, _NO_SETTINGS))
        return sorted(
            {
                path
                for each in found
                if self.commit.is_repository(each.url)
                for path in each.touches(self._path_sets[paths])
            }
        )

    def render(self, applications: list[Object], side: int, argo: ArgoSettings) -> list[Outcome]:
        # This only finds the apps. Whether Argo CD would refuse a link is for their own plans to say.
        assumed = Assumptions(allows_outside_links=True)
        jobs = [
            RenderJob(each, self.sides[side], argo, concealer=self.concealer, assumed=assumed) for each in applications
        ]
        found = self.renderer.render_all(
            jobs, lambda done, total: self.tools.progress("rendering root apps", done, total)
        )
        return [outcome for outcome, _ in found]


class _Hub:
    """The Argo CD that results from applying one root, as the repository is before the commit (side 0) or after it."""

    def __init__(self, root: Root, namespace: str, search: _Search, declaring: frozenset[str], side: int = 0) -> None:
        self.root, self._search, self._declaring, self._side = root, search, declaring, side
        self.applies: set[str] = set()  # the declaring files that its own Applications read
        metadata = {"name": "argocd-cm", "namespace": namespace}
        settings = {"apiVersion": "v1", "kind": CONFIG_MAP.kind, "metadata": metadata, "data": _ASSUMED_SETTINGS}
        empty = Snapshot(namespace, param_overrides=_EVERY_NAMESPACE, concealer=search.concealer)
        self._snapshot = empty.changed([settings])
        self._parents: list[Object] = []
        self._root_app = root.application(search.commit.branch, namespace)
        self._apps = {object_name(self._root_app): self._root_app}
        self._unknown: dict[ObjectName, str] = {}
        self._unjudged_sets: dict[ObjectName, str] = {}
        seen: set[ObjectName] = set()
        for _ in range(MAX_DEPTH):
            new = [app for name, app in self._apps.items() if name not in seen]
            seen |= self._apps.keys()
            if not new:
                break
            self._apply(list(filter(self._may_be_parent, new)))
            self._generate()

    def _may_be_parent(self, app: Object) -> bool:
        if app is self._root_app:
            tree = self._search.commit.after if self._side else self._search.commit.before
            return not self.root.folder or self.root.folder in tree.directories
        files = self._search.reads(app, self._declaring)
        self.applies.update(files)
        cluster = self._snapshot.clusters.cluster_of(app)
        is_here = cluster is not None and cluster.server == IN_CLUSTER_SERVER
        return is_here and (bool(files) or any(each.get("chart") == APPS_CHART for each in _sources(app)))

    def _apply(self, parents: list[Object]) -> None:
        put = []
        self._parents += parents
        for parent, outcome in zip(parents, self._search.render(parents, self._side, self._snapshot.argo), strict=True):
            if not isinstance(outcome, Rendered):
                self._unknown[object_name(parent)] = (
                    f"the apps that `{object_name(parent).name}` makes are not known: {outcome}"
                )
                continue
            for desired in desired_objects(outcome, text_at(parent, "spec", "destination", "namespace")).values():
                if (kind := KINDS.get(group_kind(desired.obj))) and is_judged(desired.obj):
                    try:
                        put.append(kind.as_stored(desired.obj, self._snapshot.concealers))
                    except MalformedObject as problem:
                        self._unknown[object_name(desired.obj)] = (
                            f"{desired.obj['kind']} {object_name(desired.obj)} cannot be read: {problem}"
                        )
        for app in (each for each in put if group_kind(each) == APPLICATION):
            self._apps.setdefault(object_name(app), app)
        self._snapshot = self._snapshot.changed(each for each in put if group_kind(each) != APPLICATION)

    def _generate(self) -> None:
        search = self._search
        environment = Environment(
            self._snapshot, search.sides[self._side], has_instance=False, services=search.tools.services
        )
        self._unjudged_sets = {}
        for name, obj in self._snapshot.of(APPLICATION_SET).items():
            try:
                evaluation = evaluate(AppSet.read(obj), environment)
            except ArgoError as error:
                self._unjudged_sets[name] = f"it cannot be read: {error}"
                continue
            if evaluation.halted:
                self._unjudged_sets[name] = (
                    f"it cannot be generated: {[*evaluation.generation.errors, *evaluation.generation.unknown][0]}"
                )
            elif not self._snapshot.of(SECRET) and any(SECRET in inputs.kinds for inputs in inputs_of(obj)):
                self._unjudged_sets[name] = _READS_CLUSTERS
            owner = {
                "apiVersion": obj["apiVersion"],
                "kind": APPLICATION_SET.kind,
                "name": name.name,
                "controller": True,
            }
            comparer = Comparer(evaluation.appset, self._snapshot.argo)
            for generated, _ in evaluation.valid.values():
                app = comparer.target(generated, None)
                self._apps.setdefault(
                    object_name(app), {**app, "metadata": {**app["metadata"], "ownerReferences": [owner]}}
                )

    def _may_read_repository(self, obj: Object) -> bool:
        urls = (text_at(each, "repoURL") for each in _sources(obj))
        return any("{{" in url or self._search.commit.is_repository(url) for url in urls)

    @property
    def reads_repository(self) -> bool:
        objects = (*self._apps.values(), *self._snapshot.of(APPLICATION_SET).values())
        return bool(self._unknown) or any(
            self._may_read_repository(each) for each in objects if each is not self._root_app
        )

    def doubts(self) -> Iterator[Doubt]:
        """Says what the commit may reach that cannot be worked out. Adds an assumed app where one shows it."""
        yield from (doubt(each, _STORE_ONE) for each in self._unknown.values())
        search, before = self._search, self._snapshot
        commit, after = search.commit, self
        if any(search.reads(each, commit.changed) for each in (self._root_app, *self._parents)):
            after = _Hub(self.root, before.namespace, search, self._declaring, side=1)
        changed = changed_names(before, after._snapshot, APPLICATION_SET)
        changed |= Reach(commit, search.renderer, search.sides[1]).appsets(before)
        if before.argo.settings != after._snapshot.argo.settings:
            changed |= self._unjudged_sets.keys()
        for name, reason in (self._unjudged_sets | after._unjudged_sets).items():
            appset = before.of(APPLICATION_SET).get(name)
            is_fed = appset and self._may_read_repository(appset) and self._feed(appset)
            if is_fed or (name in changed and (reason == _READS_CLUSTERS or appset)):
                yield doubt(reason, _STORE_ONE, appset=name.name)

    def _feed(self, appset: Object) -> bool:
        """Adds an assumed app for each of the set's folders that reads a changed file. Tells whether any may do so."""
        commit = self._search.commit
        old, new = ({"", *tree.directories, *tree.links} for tree in (commit.before, commit.after))
        possible = assumed_apps(appset, old | new)
        if possible is None:
            return True
        fed = [each for each in possible if self._search.reads(each.application, commit.changed)]
        generated = [_sources(app) for app in self._apps.values() if owner_of(app) == object_name(appset).name]
        known = {text_at(each, "path").strip("/") for sources in generated for each in sources}
        for folder, application, is_likely in fed:
            if is_likely and folder in old and folder in new and folder not in known:
                self._apps.setdefault(object_name(application), application)
        return bool(fed)

    def as_present(self, empty: Present) -> Present:
        live = KnownApplications(self._apps)
        for name, app in self._apps.items():
            cluster = self._snapshot.clusters.cluster_of(app)
            place = (cluster.name, cluster.server) if cluster else ("", "")
            live.summaries[name] = AppSummary(
                owner_of(app), text_at(app, "spec", "project"), *place, sync="", compared=False
            )
        root = object_name(self._root_app)
        return replace(empty, instance=root.name, snapshot=self._snapshot, live=live, root=root)
