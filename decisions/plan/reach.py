"""Finds the Applications and ApplicationSets that read a commit's files. It may include too many, never too few."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from decisions.appset.generators.git import GIT
from decisions.base.errors import EvaluationStopped
from decisions.base.memo import memoized
from decisions.base.snapshot import Snapshot
from decisions.git.tree import Repositories
from decisions.plan.inputs.commit import HEAD, Commit
from decisions.plan.model import Change, LiveFleet, PlainSource, Present, Tools
from decisions.plan.plugins import as_discovered
from decisions.render.layout import joined
from decisions.render.reads import ChangedPaths
from decisions.render.renderer import SourceRenderer
from decisions.render.sources import KUSTOMIZATION_NAMES
from inventory.argocd.application import sources_of
from inventory.argocd.generators import generators_of, leaves
from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import APPLICATION, APPLICATION_SET, Object, ObjectName, list_at, text_at

# Whatever a pattern dialect or a matrix could fill in.
_ANYTHING = re.compile(r"\{\{.*?\}\}|\{.*\}|\[.*\]|\*+/?|[?\\]")
_NAMES_OTHER_FILES = frozenset((*KUSTOMIZATION_NAMES, "Chart.yaml"))


class Reach:
    def __init__(self, commit: Commit, renderer: SourceRenderer, after: Repositories) -> None:
        self._commit, self._renderer, self._after = commit, renderer, after
        self._changed = ChangedPaths(commit.changed)
        self._followed: dict[tuple[str, str], bool] = {}  # thousands of Applications name a few revisions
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

    @cached_property
    def _has_only_plain_files(self) -> bool:
        return not (self._commit.after.links or self._commit.after.submodules or self._decisive_links)

    @memoized
    def _is_out_of_sight(self, url: str, revision: str) -> bool:
        """Whether it is another repository, whose files cannot be searched for references to this one."""
        if self._commit.is_repository(url) or url.startswith("oci://"):
            return False
        try:
            self._after.tree(url, revision)
        except EvaluationStopped:
            return True
        return False

    def rules_out(self, source: PlainSource) -> bool:
        """Tells, in a fraction of the time of `files_feeding`, that it would find nothing. It may fail to."""
        revision = source.url, source.revision
        if revision not in self._followed:
            self._followed[revision] = self._commit.is_followed_by(*revision)
        if not self._followed[revision]:
            return self._is_out_of_sight(*revision)
        self.is_repository_read = True
        folder = joined("", source.path)
        return (
            self._has_only_plain_files
            and folder not in self._folders_that_point_outside
            and not self._changed.has_any_in(folder)
        )

    def files_feeding(self, application: Object, argo: ArgoSettings) -> list[str]:
        """Lists the changed files that an Application reads.

        The new tree is enough: the app reads other files than before only if a file that it still reads has changed.
        """
        application = self._commit.as_rendered(application)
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

    live: dict[ObjectName, Object] = field(default_factory=dict)  # its Applications, but for those that are ruled out
    ruled_out: set[ObjectName] = field(default_factory=set)  # known to read no changed file, and so not loaded
    files: dict[ObjectName, tuple[str, ...]] = field(default_factory=dict)  # the changed ones that each of them reads
    appsets: set[ObjectName] = field(default_factory=set)  # those whose git generators may give something else
    is_concerned: bool = True
    is_read_at_head: bool = False

    @property
    def names(self) -> set[ObjectName]:
        return self.ruled_out | self.live.keys()

    def loaded(self, fleet: LiveFleet, names: Iterable[ObjectName]) -> dict[ObjectName, Object]:
        """Gives these Applications, also those that are ruled out."""
        names = list(names)
        self.live |= fleet.get([each for each in names if each in self.ruled_out and each not in self.live])
        return {each: self.live[each] for each in names if each in self.live}


def reached_by(change: Change, present: Present, tools: Tools) -> Reached:
    if not change.commit or not tools.renderer:
        return Reached()
    tools.progress(f"{present.instance}: finding the Applications that read the change", 0, 0)
    snapshot, reach = present.snapshot, Reach(change.commit, tools.renderer, change.searched.after)
    summaries = present.live.summaries
    ruled_out = {
        name
        for name, source in present.live.plain_sources()
        if (summary := summaries.get(name)) and not summary.uses_plugin and reach.rules_out(source)
    }
    live = present.live.get(name for name in summaries if name not in ruled_out)
    files = {
        name: tuple(found)
        for name, app in live.items()
        if (found := reach.files_feeding(as_discovered(app, summaries[name]), snapshot.argo))
    }
    appsets = reach.appsets(snapshot)
    # An instance whose data is incomplete may read the repository although nothing stored says so.
    is_incomplete = present.doubts or snapshot.unreadable.keys() & {APPLICATION, APPLICATION_SET}
    is_concerned = bool(reach.is_repository_read or is_incomplete or not (live or ruled_out))
    return Reached(live, ruled_out, files, appsets, is_concerned, reach.is_read_at_head)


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
