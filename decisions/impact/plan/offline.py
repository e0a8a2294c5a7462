"""Plans without an instance, by comparing git with git.

Each root of the repository stands for an Argo CD to which it was applied. What that would hold before the commit is
worked out first, and then planned on as any instance is.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from decisions.appset.compare import Comparer
from decisions.appset.evaluate import evaluate
from decisions.appset.generators.clusters import NO_CLUSTER_SECRETS
from decisions.appset.generators.context import Environment
from decisions.appset.generators.registry import inputs_of
from decisions.appset.model import AppSet
from decisions.base.errors import ArgoError
from decisions.base.snapshot import AppSummary, Snapshot, changed_names
from decisions.git.tree import Repositories
from decisions.impact.changes import cluster_of
from decisions.impact.deletion import owner_of
from decisions.impact.gate import NO_INSTANCE
from decisions.impact.overlay import is_judged
from decisions.impact.plan import engine
from decisions.impact.plan.commit import Commit
from decisions.impact.plan.memory import KnownApplications
from decisions.impact.plan.objects import desired_objects
from decisions.impact.plan.reach import Reach
from decisions.impact.plan.reply import PlanRecord
from decisions.impact.plan.roots import APPS_CHART, THIS_REPOSITORY, Root, files_declaring_apps, find_roots
from decisions.impact.plan.stand_ins import stand_ins
from decisions.impact.plan.target import Target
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
    GroupKind,
    MalformedObject,
    Object,
    ObjectName,
    group_kind,
    map_at,
    object_name,
    text_at,
)
from inventory.sync.kinds import KINDS
from inventory.warnings import WarningCode
from inventory.wording import listed

URL_INFERRED = WarningCode("url-inferred")

_EVERY_NAMESPACE = dict.fromkeys((APPLICATION_NAMESPACES, APPLICATION_SET_NAMESPACES), "*")
_NO_SETTINGS = ArgoSettings()
# A kustomization that inflates a chart works only with this, so it holds unless the repository has an argocd-cm.
_ASSUMED_SETTINGS = {"kustomize.buildOptions": "--enable-helm"}
_READS_CLUSTERS = "the change may reach the apps that it makes for registered clusters, which only an instance knows"


def plan_without_instance(
    commit: Commit, may_infer_url: bool, data_kinds: tuple[GroupKind, ...], tools: engine.Tools
) -> PlanRecord:
    given_urls, commit = commit.urls, replace(commit, urls=(*commit.urls, THIS_REPOSITORY))
    tools.progress("finding the repository's root apps", 0, 0)
    declaring = files_declaring_apps(commit)
    search = _Search(commit, tools)
    roots = find_roots(
        commit, declaring, lambda root, paths: search.reads(root.application(commit.branch, "argocd"), paths)
    )
    root_apps = [root.application(commit.branch, "argocd") for root in roots]
    outcomes = search.render(root_apps, 1, ArgoSettings(settings=_ASSUMED_SETTINGS))
    declared = [
        [each for each in found.objects if group_kind(each) in (APPLICATION, APPLICATION_SET)]
        if isinstance(found, Rendered)
        else []
        for found in outcomes
    ]
    inferred = _own_urls([each for objects in declared for each in objects], commit) if may_infer_url else []
    commit = replace(commit, urls=(*commit.urls, *inferred))
    search = _Search(commit, tools)
    hubs = [
        _Hub(root, _namespace_of(objects), search, declaring) for root, objects in zip(roots, declared, strict=True)
    ]
    outermost = list(_outermost(hubs))
    doubts = [each for hub in outermost for each in hub.doubts()] if commit.changed else []
    targets = [hub.as_target(data_kinds) for hub in outermost]
    record = engine.plan(commit, targets, tools)
    record["unknown"] += ({"appset": "", "reason": each} for each in _in_words(doubts))
    for instance in record["instances"]:  # the doubts name these sets, once
        instance["warnings"] = [each for each in instance["warnings"] if each["code"] != NO_CLUSTER_SECRETS.code]
    if not targets:
        record["unknown"] = [
            {
                "appset": "",
                "reason": "no instance is stored, and the repository declares no Application to start from",
            }
        ]
    elif not any(hub.reads_repository for hub in hubs):
        urls = listed(map(without_credentials, given_urls)) or "it"
        record["unknown"].append(
            {
                "appset": "",
                "reason": f"none of its own Applications reads {urls}; give the URL that they name with --url",
            }
        )
    starts = f", from {listed(each.instance for each in targets)}" if targets else ""
    message = f"No instance is stored, so git is compared with git{starts}"
    record["warnings"].insert(
        0, NO_INSTANCE.warning(f"{message}. Live resources, clusters and projects are not known.")
    )
    if inferred:
        names = listed(map(without_credentials, inferred))
        record["warnings"].append(
            URL_INFERRED.warning(
                f"The repository is taken for {names}, whose paths it has. If that is wrong, give --url."
            )
        )
    return record


class _Doubt(NamedTuple):
    reason: str
    appset: str = ""


def _in_words(doubts: list[_Doubt]) -> Iterator[str]:
    """Says each reason once, though it may hold under many roots."""
    for reason in dict.fromkeys(each.reason for each in doubts):
        names = sorted({each.appset for each in doubts if each.reason == reason and each.appset})
        yield f"ApplicationSet {listed(names)}: {reason}" if names else reason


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
    generators = {each.url for obj in objects for inputs in inputs_of(obj) for each in inputs.repositories}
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
    commit: Commit
    tools: engine.Tools
    _path_sets: dict[frozenset[str], ChangedPaths] = field(default_factory=dict)

    @cached_property
    def sides(self) -> tuple[Repositories, Repositories]:
        return self.tools.sides(self.commit)

    @cached_property
    def _at_hand(self) -> tuple[Repositories, Repositories]:
        return self.tools._replace(others=self.tools.at_hand).sides(self.commit)

    def reads(self, application: Object, paths: frozenset[str]) -> list[str]:
        """Picks the paths of this repository that an Application reads, before or after the commit."""
        if paths not in self._path_sets:
            self._path_sets[paths] = ChangedPaths(paths)
        found = (each for side in self._at_hand for each in self.tools.renderer.reads(application, side, _NO_SETTINGS))
        return sorted(
            {
                path
                for each in found
                if self.commit.is_repository(each.url)
                for path in each.touches(self._path_sets[paths])
            }
        )

    def render(self, applications: list[Object], side: int, argo: ArgoSettings) -> list[Outcome]:
        jobs = [RenderJob(each, self.sides[side], argo, concealer=self.tools.concealer) for each in applications]
        return self.tools.renderer.render_all(
            jobs, lambda done, total: self.tools.progress("rendering root apps", done, total)
        )


class _Hub:
    """The Argo CD that results from applying one root, as the repository is before the commit (side 0) or after it."""

    def __init__(self, root: Root, namespace: str, search: _Search, declaring: frozenset[str], side: int = 0) -> None:
        self.root, self._search, self._declaring, self._side = root, search, declaring, side
        self.applies: set[str] = set()  # the declaring files that its own Applications read
        settings = {
            "apiVersion": "v1",
            "kind": CONFIG_MAP.kind,
            "metadata": {"name": "argocd-cm", "namespace": namespace},
            "data": _ASSUMED_SETTINGS,
        }
        self._snapshot = Snapshot(
            namespace, param_overrides=_EVERY_NAMESPACE, concealer=search.tools.concealer
        ).changed([settings])
        self._parents: list[Object] = []
        self._root_app = root.application(search.commit.branch, namespace)
        self._apps = {object_name(self._root_app): self._root_app}
        self._unknown: dict[ObjectName, str] = {}
        self._unjudged_sets: dict[ObjectName, str] = {}
        seen: set[ObjectName] = set()
        for _ in range(engine.MAX_DEPTH):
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
        cluster = cluster_of(app, self._snapshot.clusters)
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
        environment = Environment(self._snapshot, self._search.sides[self._side], has_instance=False)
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

    def doubts(self) -> Iterator[_Doubt]:
        """Says what the commit may reach that cannot be worked out. Adds a stand-in where one can show the effect."""
        yield from map(_Doubt, self._unknown.values())
        search, before = self._search, self._snapshot
        commit, after = search.commit, self
        if any(search.reads(each, commit.changed) for each in (self._root_app, *self._parents)):
            after = _Hub(self.root, before.namespace, search, self._declaring, side=1)
        changed = changed_names(before, after._snapshot, APPLICATION_SET)
        changed |= Reach(commit, search.tools.renderer, search.sides[1]).appsets(before)
        if before.argo.settings != after._snapshot.argo.settings:
            changed |= self._unjudged_sets.keys()
        for name, reason in (self._unjudged_sets | after._unjudged_sets).items():
            appset = before.of(APPLICATION_SET).get(name)
            is_fed = appset and self._may_read_repository(appset) and (reason != _READS_CLUSTERS or self._feed(appset))
            if is_fed or (name in changed and reason == _READS_CLUSTERS):
                yield _Doubt(reason, name.name)

    def _feed(self, appset: Object) -> bool:
        """Adds a stand-in for each of the set's folders that reads a changed file. Tells whether any may do so."""
        commit = self._search.commit
        old, new = ({"", *tree.directories, *tree.links} for tree in (commit.before, commit.after))
        possible = stand_ins(appset, old | new)
        if possible is None:
            return True
        fed = [each for each in possible if self._search.reads(each.application, commit.changed)]
        generated = [_sources(app) for app in self._apps.values() if owner_of(app) == object_name(appset).name]
        known = {text_at(each, "path").strip("/") for sources in generated for each in sources}
        for folder, application, is_likely in fed:
            if is_likely and folder in old and folder in new and folder not in known:
                self._apps.setdefault(object_name(application), application)
        return bool(fed)

    def as_target(self, data_kinds: tuple[GroupKind, ...]) -> Target:
        live = KnownApplications(self._apps)
        for name, app in self._apps.items():
            cluster = cluster_of(app, self._snapshot.clusters)
            place = (cluster.name, cluster.server) if cluster else ("", "")
            live.summaries[name] = AppSummary(
                owner_of(app), text_at(app, "spec", "project"), *place, has_status=False, compared=False
            )
        root = object_name(self._root_app)
        return Target(root.name, self._snapshot, live, data_kinds, root=root)
