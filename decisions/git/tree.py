"""The files of one revision, wherever they come from."""

import hashlib
import posixpath
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from inventory.argocd.repositories import without_credentials

MAX_FILES = 500_000
MAX_FILE_BYTES = 4 * 1024 * 1024
LINK_MODE, SUBMODULE_MODE = "120000", "160000"
_MAX_LINKS_FOLLOWED = 40


class LinkCircle(Unknown):
    """A path cannot be followed to its end."""


@dataclass(eq=False)  # so that a tree can be a key
class Tree:
    files: dict[str, int]  # path -> size; symbolic links included
    load: Callable[[str], bytes]  # a file's content, or a link's target
    links: set[str] = field(default_factory=set)
    submodules: set[str] = field(default_factory=set)  # see `enter` for their content
    empty_directories: set[str] = field(default_factory=set)
    blob_ids: dict[str, str] = field(default_factory=dict)  # git's, as far as they are known without reading
    commit: str = ""  # empty for a folder
    # Gives a submodule from a working copy, if that has it. It takes its path, its URL as written, and its commit.
    local_submodule: Callable[[str, str, str], "Tree | None"] = field(default=lambda path, url, commit: None)

    @property
    def own(self) -> "Tree":
        """The repository's own files, without those of any submodule."""
        return self

    def enter(self, submodule: str) -> None:
        """Adds a submodule's files to this tree. Only one from `with_submodules` knows where to get them."""
        raise Unknown(f"the submodule `{submodule[:200]}` is not read here")

    def enter_all(self, is_wanted: Callable[[str], bool]) -> None:
        """Enters the wanted submodules, and those that come to light in them."""
        entered: set[str] = set()
        while wanted := sorted(filter(is_wanted, self.submodules - entered)):
            for submodule in wanted:
                self.enter(submodule)
            entered.update(wanted)

    def enter_below(self, directory: str) -> None:
        self.enter_all(lambda submodule: not directory or f"{submodule}/".startswith(f"{directory}/"))

    def add_listing(self, records: Iterable[str]) -> None:
        """Adds what `git ls-tree -r -l` lists."""
        for record in records:
            details, _, path = record.partition("\t")
            mode, _, self.blob_ids[path], size = details.split()
            if mode == SUBMODULE_MODE:
                self.submodules.add(path)
                continue
            self.files[path] = int(size)
            if mode == LINK_MODE:
                self.links.add(path)

    def blob_id(self, path: str) -> str:
        """Identifies a file's content, or a link's target, as git does."""
        if path not in self.blob_ids:
            content = self.load(path)
            self.blob_ids[path] = hashlib.sha1(
                b"blob %d\0%b" % (len(content), content), usedforsecurity=False
            ).hexdigest()
        return self.blob_ids[path]

    def differences_from(self, old: "Tree") -> set[str]:
        """The paths that are added, removed or edited."""
        found = {
            *(old.files.keys() ^ self.files.keys()),
            *(old.links ^ self.links),
            *(old.submodules ^ self.submodules),
        }
        before, after = old.blob_ids, self.blob_ids
        unsure = (path for path in self.files if before.get(path, "") != after.get(path) and path in old.files)
        found |= {path for path in unsure if old.blob_id(path) != self.blob_id(path)}
        # A plain folder does not tell a submodule's commit, so that may have moved.
        return found | {
            path for path in old.submodules & self.submodules if old.blob_ids.get(path, "") != self.blob_ids.get(path)
        }

    @cached_property
    def directories(self) -> set[str]:
        found: set[str] = set()
        for directory in {*(path.rpartition("/")[0] for path in self.files), *self.submodules, *self.empty_directories}:
            while directory and directory not in found:
                found.add(directory)
                directory = directory.rpartition("/")[0]
        return found

    @cached_property
    def outside_links(self) -> list[str]:
        return sorted(filter(self.is_outside_link, self.links))

    def is_outside_link(self, link: str) -> bool:
        """Whether it is absolute or climbs above the root, going by its own text alone."""
        target = self.load(link).decode(errors="replace")
        return target.startswith("/") or f"{posixpath.normpath(f'{link}/../{target}')}/".startswith("../")

    @cached_property
    def _sorted_files(self) -> list[str]:
        return sorted(self.files)

    def below(self, directory: str) -> list[str]:
        """Lists the files and links at any depth of a directory, without following links."""
        paths = self._sorted_files
        if not directory:
            return paths[:]
        return paths[bisect_left(paths, directory + "/") : bisect_left(paths, directory + "0")]  # "0" follows "/"

    def resolve(self, path: str, passed: list[str] | None = None) -> str:
        """Follows links and enters submodules, without asking the file system. It adds both to `passed`."""
        passed = [] if passed is None else passed
        done: list[str] = []
        pending = path.split("/")
        followed = 0
        while pending:
            part = pending.pop(0)
            if part == ".." and not done:
                raise Unknown("it leads out of the repository")
            if part == "..":
                done.pop()
            elif (here := "/".join([*done, part])) in self.links:
                passed.append(here)
                target, followed = self.load(here).decode(errors="replace"), followed + 1
                if target.startswith("/"):
                    raise Unknown("it is a link that leads out of the repository")
                if followed > _MAX_LINKS_FOLLOWED:
                    raise LinkCircle("it is a link that leads in a circle")
                pending[:0] = target.split("/")
            elif part not in ("", "."):
                if here in self.submodules:
                    passed.append(here)
                    self.enter(here)
                done.append(part)
        return "/".join(done)

    def read(self, path: str) -> bytes:
        real = self.resolve(path)
        if real not in self.files:
            raise ArgoError("it is a directory" if real in self.directories else "it is a link to nothing")
        if self.files[real] > MAX_FILE_BYTES:
            raise LimitExceeded(f"it is larger than the limit of {MAX_FILE_BYTES // 1024 // 1024} MiB")
        return self.load(real)


class Repositories(Hashable, Protocol):
    def tree(self, url: str, revision: str) -> Tree:
        """Raises Unknown, with the reason, for a repository that cannot be read."""


class NotListed(Unknown):
    """These repositories do not have the URL at all, so others may be asked."""


class NoRepositories:
    def tree(self, url: str, revision: str) -> Tree:
        raise NotListed(
            f"the repository {without_credentials(url)} cannot be read: it must be under `repositories` in the "
            "instances file and you must be allowed to get it, or the command needs --repo URL=DIR"
        )
