"""Finds what a commit reaches through a generator that asks a forge. That takes no answer from the forge.

Such a generator can test for a path that the commit adds or removes. And it can pin its apps to the tip of a branch,
as `targetRevision: '{{sha}}'` does: those look pinned, but get the commit as soon as the generator runs again.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from decisions.appset.generators.pull_requests import PULL_REQUESTS
from decisions.appset.generators.registry import inputs_of
from decisions.appset.generators.scm_provider import SCM_PROVIDER
from decisions.base.errors import Unknown
from decisions.plan.inputs.commit import Commit
from decisions.plan.model import Change, Present, Tools
from decisions.plan.reach import Reach, Reached, loose_pattern
from decisions.plan.report import Report
from decisions.plan.steps import Step
from inventory.argocd.generators import generators_of, leaves
from inventory.kube.objects import APPLICATION_SET, Object, ObjectName, list_at, map_at, object_name, text_at

_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_SHA_PARAMETER = re.compile(r"(?:\b|_)sha(?:\b|_7)")


class ForgeReach:
    """`reached` is the given one, with these ApplicationSets and with these apps as if they named the branch."""

    def __init__(self, change: Change, present: Present, tools: Tools, reached: Reached) -> None:
        self.reached = reached
        self._following: dict[ObjectName, ObjectName] = {}  # each app, with its ApplicationSet
        self._undecided: set[ObjectName] = set()  # ApplicationSets of which some app may follow the branch
        commit, snapshot = change.commit, present.snapshot
        if not commit or not tools.renderer:
            return
        appsets = {name: obj for name, obj in snapshot.of(APPLICATION_SET).items() if _forge_generators(obj)}
        if not appsets:
            return
        self.reached = replace(
            reached,
            live=dict(reached.live),
            files=dict(reached.files),
            appsets=reached.appsets | _testing_changed_paths(commit, appsets),
        )
        reach = Reach(commit, tools.renderer, change.searched.after)
        pinning = [name for name, appset in appsets.items() if _SHA_PARAMETER.search(str(appset["spec"]))]
        for appset, apps in present.live.owned_by(pinning).items():
            for app, is_certain in _on_the_branch(commit, appsets[appset], apps):
                name, files = object_name(app), tuple(reach.files_feeding(app, snapshot.argo))
                if is_certain:
                    self.reached.live[name] = app
                if files and is_certain:
                    self.reached.files[name], self._following[name] = files, appset
                elif files:
                    self._undecided.add(appset)

    def report_doubts(self, report: Report, steps: Iterable[Step]) -> None:
        for appset in sorted(self._undecided):
            cause = "its apps are pinned to the tips of branches, and none is at the base of this change"
            report.add_unknown(appset, Unknown(cause), "Plan in a git checkout, once Argo CD has seen the base")
        edited = (each.change.name for each in steps if each.change and each.change.action == "update")
        for appset in sorted({self._following[name] for name in edited if name in self._following}):
            cause = "the change edits its apps, and also their files, at a commit that the forge does not have yet"
            report.add_unknown(appset, Unknown(cause), "Make those two changes one after the other")


def _forge_generators(appset: Object) -> list[tuple[str, Object]]:
    nodes = leaves(generators_of(appset))
    return [(node.kind, node.spec) for node in nodes if node.kind in (PULL_REQUESTS.key, SCM_PROVIDER.key)]


def _testing_changed_paths(commit: Commit, appsets: dict[ObjectName, Object]) -> set[ObjectName]:
    before, after = ({*tree.files, *tree.directories} for tree in (commit.before, commit.after))
    come_or_gone = before ^ after
    return {
        name
        for name, appset in appsets.items()
        for inputs in inputs_of(appset)
        for pattern in map(loose_pattern, inputs.tested_paths)
        if any(fnmatchcase(path, pattern) for path in come_or_gone)
    }


def _on_the_branch(commit: Commit, appset: Object, apps: list[Object]) -> Iterator[tuple[Object, bool]]:
    """Yields the apps that follow the commit's branch, or may, with its name in place of their pin."""
    providers = [spec for kind, spec in _forge_generators(appset) if kind == SCM_PROVIDER.key]
    has_all_branches = any(map_at(each).get("allBranches") for spec in providers for each in spec.values())
    if providers and not has_all_branches and commit.is_default_branch:
        yield from ((each, True) for each in _unpinned(commit, appset, apps))
    elif commit.before.commit and (at_tip := _unpinned(commit, appset, apps, commit.before.commit)):
        yield from ((each, True) for each in at_tip)
    elif has_all_branches:
        yield from ((each, False) for each in _unpinned(commit, appset, apps))


def _unpinned(commit: Commit, appset: Object, apps: list[Object], tip: str = "") -> list[Object]:
    """Rewrites the apps that are pinned to this commit of the repository, or to any, and leaves out the others."""
    written = str(appset["spec"])  # a pin that stands there was set by hand

    def source_of(source: Object) -> Object:
        revision = text_at(source, "targetRevision")
        is_pinned = _COMMIT.fullmatch(revision) and (tip or revision).startswith(revision) and revision not in written
        is_moved = is_pinned and commit.is_repository(text_at(source, "repoURL"))
        return {**source, "targetRevision": commit.branch} if is_moved else source

    def rewritten(app: Object) -> Object:
        spec = app["spec"]
        if sources := list_at(spec, "sources"):
            return {**app, "spec": {**spec, "sources": list(map(source_of, sources))}}
        return {**app, "spec": {**spec, "source": source_of(spec["source"])}} if spec.get("source") else app

    return [new for app in apps if (new := rewritten(app)) != app]
