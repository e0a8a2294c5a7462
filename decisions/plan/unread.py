"""Finds changed files that look deployed, but that nothing known reads. An unknown instance may deploy them."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain

from decisions.appset.generators.git import NEW_GLOBBING
from decisions.base.errors import EvaluationStopped
from decisions.git.tree import Repositories, Tree
from decisions.plan.inputs.commit import Commit, RepositoriesAt
from decisions.plan.inputs.file_roles import FileRoles, Role, resembles
from decisions.plan.inputs.repository_settings import SETTINGS_FILE
from decisions.plan.model import Change, Part, Present, doubt
from decisions.plan.plugins import as_discovered
from decisions.plan.reach import Reached, git_generators, loose_pattern, may_lead_into
from decisions.render.reads import ChangedPaths, FilesRead
from decisions.render.renderer import SourceRenderer
from inventory.argocd.application import sources_of
from inventory.argocd.settings import ArgoSettings
from inventory.formats.documents import InputError
from inventory.formats.yaml_reader import load_yaml_documents
from inventory.kube.objects import APPLICATION_SET, Object, dig, group_kind, list_at, object_name, text_at
from inventory.warnings import WarningCode
from inventory.wording import listed

FILES_NOT_READ = WarningCode("files-not-read")
NEW_FILES_NOT_READ = WarningCode("new-files-not-read")

_TAG = re.compile(r"\{\{.*?\}\}")
_PINNED = re.compile(r"[0-9a-f]{7,64}|refs/tags/.*|[v<>=~^ ]*[0-9*].*")  # a commit, a version or a range of them


@dataclass(frozen=True, eq=False)
class _AtEveryRevision:
    """Asks what an app would read of one side, whichever revision it is on. That fetches none of them."""

    side: RepositoriesAt

    def tree(self, url: str, revision: str) -> Tree:
        return self.side.whole_side(url) if self.side.commit.is_repository(url) else self.side.tree(url, revision)

    def changed_tree(self, url: str, revision: str) -> Tree | None:
        return self.side.changed_tree(url, revision)


class UnreadFiles:
    """Starts from all changed files, and strikes out those that each instance reads."""

    def __init__(self, change: Change, commit: Commit, renderer: SourceRenderer) -> None:
        self._commit, self._renderer = commit, renderer
        self._sides: list[Repositories] = [
            _AtEveryRevision(each) for each in change.searched if isinstance(each, RepositoriesAt)
        ]
        self._old, self._new = FileRoles(commit.before), FileRoles(commit.after)
        self._roles = {
            path: role
            for path in commit.changed
            if not commit.settings.is_not_deployed(path) and (role := self._role(path)) is not Role.OTHER
        }
        self._elsewhere: set[str] = set()  # read, but on another branch
        self._named: set[str] = set()  # patterns of the values files and generators' files that are read
        self._is_branch_followed = self._ignores_missing_values = False

    def _role(self, path: str) -> Role:
        sides = ((self._old, self._commit.before), (self._new, self._commit.after))
        roles = (roles.of(path) for roles, tree in sides if path in tree.files)
        return min(roles, key=lambda role: role.value, default=Role.SOURCE)  # a submodule can hold anything

    def strike(self, present: Present, reached: Reached, judged: Iterable[Object]) -> None:
        """`judged` are the Applications that the change reaches, creates or deletes, as they are and will be."""
        if any(each["stops"] == "always" for each in present.doubts):
            self._roles.clear()  # its missing part may read them, and the answer says so already
        fed = set(chain(*reached.files.values()))
        self._is_branch_followed |= bool(fed)
        self._strike([path for path in fed if self._roles.get(path) is not Role.VALUES], self._commit.branch)
        for appset in chain(present.snapshot.of(APPLICATION_SET).values(), self._written_appsets(fed)):
            for generator in git_generators(appset):
                self._strike_generated(generator, present.snapshot.argo)
        changed = ChangedPaths(self._roles)

        def applications() -> Iterator[Object]:
            yield from judged
            if self._roles:
                yield from reached.loaded(present.live, reached.names).values()

        for application in applications():
            if not self._roles:
                return
            found = as_discovered(application, present.live.summaries.get(object_name(application)))
            self._strike_read(self._commit.as_rendered(found), present.snapshot.argo, changed)

    def _strike(self, paths: Iterable[str], revision: str) -> None:
        is_followed = "{{" in revision or self._commit.is_branch(revision)
        self._is_branch_followed |= is_followed and bool(paths)
        for path in paths:
            # A pinned app gets the change later, by a commit that moves its pin, and that is planned too.
            if is_followed or _PINNED.fullmatch(revision):
                self._roles.pop(path, None)
            else:
                self._elsewhere.add(path)

    def _written_appsets(self, paths: Iterable[str]) -> Iterator[Object]:
        """Those that the change brings or edits, as far as they are plain manifests."""
        for path in paths if self._roles else ():
            with suppress(EvaluationStopped, InputError):
                if b"ApplicationSet" in (content := self._commit.after.read(path)):
                    documents = (each for each in load_yaml_documents(content) if isinstance(each, dict))
                    yield from (each for each in documents if group_kind(each) == APPLICATION_SET)

    def _strike_generated(self, generator: Object, argo: ArgoSettings) -> None:
        url = text_at(generator, "repoURL")
        if "{{" in url or self._commit.is_repository(url):
            written = [text_at(each, "path") for each in list_at(generator, "files")]
            self._named.update(_TAG.sub("*", each) for each in written)
            patterns = list(map(loose_pattern, written))
            read = [path for path in self._roles if any(_matches(path, each) for each in patterns)]
            if argo.params.get(NEW_GLOBBING, "").lower() == "true":  # the default matching sees no submodule's files
                submodules = self._commit.changed_submodules
                read += (path for path in submodules if any(may_lead_into(each, path) for each in written))
            self._strike(read, text_at(generator, "revision"))

    def _strike_read(self, application: Object, argo: ArgoSettings, changed: ChangedPaths) -> None:
        for found in (each for side in self._sides for each in self._renderer.reads(application, side, argo)):
            if self._commit.is_repository(found.url):
                self._is_branch_followed |= self._commit.is_branch(found.revision)
                self._named |= found.values
                self._ignores_missing_values |= any(
                    dig(each, "helm", "ignoreMissingValueFiles") for each in sources_of(application)
                )
                self._strike([path for path in found.touches(changed) if self._counts(path, found)], found.revision)

    def _counts(self, path: str, found: FilesRead) -> bool:
        """Reading a chart's folder does not make Helm use the other values files in it."""
        return (
            self._roles.get(path) is not Role.VALUES
            or path in found.paths
            or any(fnmatchcase(path, loose_pattern(each)) for each in found.values)
        )

    def _may_delete(self, path: str) -> bool:
        """A new file only adds, unless it changes how the files that were there are rendered."""
        before = self._commit.before
        if path in before.files or path in before.submodules:
            return True
        if self._roles[path] is Role.ENTRY:
            folder = posixpath.dirname(path)
            beside = (each for each in before.below(folder) if posixpath.dirname(each) == folder)
            return any(self._old.of(each) in (Role.ENTRY, Role.SOURCE) for each in beside)
        return self._roles[path] is Role.VALUES and self._ignores_missing_values

    def part(self, instances: Iterable[str]) -> Part:
        # Where nothing known follows this branch, an instance that does is likely to be missing.
        explained = self._elsewhere if self._is_branch_followed else set()
        unread = sorted(
            path
            for path, role in self._roles.items()
            if path not in explained
            and (role is not Role.DATA or path in self._elsewhere or resembles(path, self._named))
        )
        risky = dict.fromkeys(filter(self._may_delete, unread))
        nothing = f"No Application or git generator in {listed(instances)} reads"
        part: Part = {}
        if risky:
            cause = f"{nothing} {listed(risky)} on `{self._commit.branch}`, so what that change does is not known"
            remedy = (
                "Sync or import the instance that deploys it, or name its root app with --root and --root-values. "
                f"If nothing does, list it under `notDeployed` in `{SETTINGS_FILE}` on the base branch"
            )
            part["doubts"] = [doubt(cause, remedy, "gates", FILES_NOT_READ)]
        if new := [path for path in unread if path not in risky]:
            part["warnings"] = [NEW_FILES_NOT_READ.warning(f"{nothing} the new {listed(new)} yet.")]
        return part


def _matches(path: str, pattern: str) -> bool:
    """As a git generator's `files` does, where a folder stands for all that is in it."""
    return fnmatchcase(path, pattern or "*") or fnmatchcase(path, f"{pattern}/*")
