"""Finds the Applications and ApplicationSets that read a commit's files. It may include too many, never too few."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from decisions.appset.generators.git import GIT
from decisions.base.snapshot import Snapshot
from decisions.git.tree import Repositories
from decisions.plan.inputs.commit import HEAD, Commit
from decisions.plan.model import Change, Present, Tools
from decisions.plan.plugins import as_discovered
from decisions.render.layout import joined
from decisions.render.reads import ChangedPaths
from decisions.render.renderer import SourceRenderer
from decisions.render.sources import KUSTOMIZATION_NAMES
from inventory.argocd.application import sources_of
from inventory.argocd.generators import generators_of, leaves
from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import APPLICATION, APPLICATION_SET, Object, ObjectName, list_at, map_at, text_at

# Whatever a pattern dialect or a matrix could fill in.
_ANYTHING = re.compile(r"\{\{.*?\}\}|\{.*\}|\[.*\]|\*+/?|[?\\]")
_PLAIN_SOURCE = frozenset(("repoURL", "path", "targetRevision"))
_NAMES_OTHER_FILES = frozenset((*KUSTOMIZATION_NAMES, "Chart.yaml"))


class Reach:
    def __init__(self, commit: Commit, renderer: SourceRenderer, after: Repositories) -> None:
        self._commit, self._renderer, self._after = commit, renderer, after
        self._changed = ChangedPaths(commit.changed)
        self.is_repository_read = False  # by any Application or generator so far, at whichever revision
        self.is_read_at_head = False  # whether one on HEAD reads a change, if that is to the default branch

    @cached_property
    def _folders_that_point_outside(self) -> set[str]:
        return {
            folder
            for folder, _, name in (path.rpartition("/") for path in self._commit.after.files)
            if name in _NAMES_OTHER_FILES or name.endswith(".jsonnet") or name.startswith(".argocd-source")
        }

    @cached_property
    def _decisive_links(self) -> list[str]:
        """The first links that lead out of the repository, or the last: with one, Argo CD renders no source at all."""
        before, after = self._commit.before.outside_links, self._commit.after.outside_links
        return [] if before and after else before or after

    def _is_an_untouched_folder(self, application: Object) -> bool:
        """Rules out, in a fraction of the time, an app that only reads plain manifests from a folder with no change."""
        spec, tree = application["spec"], self._commit.after
        source = map_at(spec, "source")
        if (
            tree.links
            or self._decisive_links
            or tree.submodules
            or spec.get("sources")
            or spec.get("sourceHydrator")
            or source.keys() - _PLAIN_SOURCE
        ):
            return False
        folder = joined("", text_at(source, "path"))
        return (
            self._commit.is_followed_by(text_at(source, "repoURL"), text_at(source, "targetRevision"))
            and folder not in self._folders_that_point_outside
            and not self._changed.has_any_in(folder)
        )

    def files_feeding(self, application: Object, argo: ArgoSettings) -> list[str]:
        """Lists the changed files that an Application reads.

        The new tree is enough: the app reads other files than before only if a file that it still reads has changed.
        """
        application = self._commit.as_rendered(application)
        if self._is_an_untouched_folder(application):
            self.is_repository_read = True
            return []
        reads = [
            each
            for each in self._renderer.reads(application, self._after, argo)
            if self._commit.is_repository(each.url)
        ]
        self.is_repository_read |= bool(reads)
        self.is_read_at_head |= any(
            each.revision in HEAD and (each.touches(self._changed) or self._decisive_links) for each in reads
        )
        return sorted(
            {
                path
                for each in reads
                if self._commit.is_branch(each.revision)
                for path in (*each.touches(self._changed), *self._decisive_links)
            }
        )

    def appsets(self, snapshot: Snapshot) -> set[ObjectName]:
        """Finds those whose git generators may give other parameters."""
        return {
            name
            for name, appset in snapshot.of(APPLICATION_SET).items()
            for generator in git_generators(appset)
            if self._feeds(generator)
        }

    @cached_property
    def _changed_folders(self) -> set[str]:
        return self._commit.before.directories ^ self._commit.after.directories

    def _feeds(self, generator: Object) -> bool:
        commit, url, revision = self._commit, text_at(generator, "repoURL"), text_at(generator, "revision")
        self.is_repository_read |= commit.is_repository(url)
        is_fed = ("{{" in url or commit.is_repository(url)) and (
            _may_match(list_at(generator, "directories"), self._changed_folders)
            or _may_match(list_at(generator, "files"), commit.changed)
            or any(
                may_lead_into(text_at(entry, "path"), submodule)
                for submodule in commit.changed_submodules
                for entry in (*list_at(generator, "directories"), *list_at(generator, "files"))
            )
        )
        self.is_read_at_head |= is_fed and revision in HEAD
        return is_fed and ("{{" in revision or commit.is_branch(revision))


@dataclass
class Reached:
    """What a commit reaches in one instance. Any other change reaches nothing by its files."""

    live: dict[ObjectName, Object] = field(default_factory=dict)  # all its Applications
    files: dict[ObjectName, tuple[str, ...]] = field(default_factory=dict)  # the changed ones that each of them reads
    appsets: set[ObjectName] = field(default_factory=set)  # those whose git generators may give something else
    is_concerned: bool = True
    is_read_at_head: bool = False


def reached_by(change: Change, present: Present, tools: Tools) -> Reached:
    if not change.commit or not tools.renderer:
        return Reached()
    tools.progress(f"{present.instance}: finding the Applications that read the change", 0, 0)
    snapshot, reach = present.snapshot, Reach(change.commit, tools.renderer, change.searched.after)
    live = present.live.get(present.live.summaries)
    summaries = present.live.summaries
    files = {
        name: tuple(found)
        for name, app in live.items()
        if (found := reach.files_feeding(as_discovered(app, summaries[name]), snapshot.argo))
    }
    appsets = reach.appsets(snapshot)
    # An instance whose data is incomplete may read the repository although nothing stored says so.
    is_incomplete = present.doubts or snapshot.unreadable.keys() & {APPLICATION, APPLICATION_SET}
    is_concerned = bool(reach.is_repository_read or is_incomplete or not live)
    return Reached(live, files, appsets, is_concerned, reach.is_read_at_head)


def follows(commit: Commit | None, application: Object) -> bool:
    """Whether the commit gives an Application a new revision."""
    return commit is not None and any(
        commit.is_followed_by(text_at(each, "repoURL"), text_at(each, "targetRevision"))
        for each in sources_of(commit.as_rendered(application))
    )


def git_generators(appset: Object) -> Iterator[Object]:
    return (node.spec for node in leaves(generators_of(appset)) if node.kind == GIT.key)


def loose_pattern(path: str) -> str:
    """Gives a pattern for `fnmatchcase` that matches at least what a path does, in any dialect."""
    return _ANYTHING.sub("*", path).removeprefix("./").strip("/").rstrip(".")


def may_lead_into(path: str, folder: str) -> bool:
    """Whether a generator's path may match something below a folder."""
    start, wildcard, _ = loose_pattern(path).partition("*")
    return start.startswith(f"{folder}/") or bool(wildcard and folder.startswith(start))


def _may_match(entries: Iterable[Object], paths: Collection[str]) -> bool:
    patterns = [loose_pattern(text_at(each, "path")) + "*" for each in entries]
    return any(fnmatchcase(path, pattern) for pattern in patterns for path in paths)
