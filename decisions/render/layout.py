"""The files that one build reads, named by content, and written to disk only if it has to run."""

import hashlib
import posixpath
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.git.processes import MIB
from decisions.git.tree import LinkCircle, Tree
from decisions.render.cache import digest

MAX_FILES = 20_000
MAX_FILE_BYTES = 32 * MIB
MAX_BYTES = 256 * MIB
_MAX_DEPTH = 20


class Blob(NamedTuple):
    id: str
    size: int
    read: Callable[[], bytes]

    @classmethod
    def of(cls, content: bytes) -> "Blob":
        return cls(hashlib.sha256(content).hexdigest(), len(content), lambda: content)

    @classmethod
    def at(cls, tree: Tree, path: str) -> "Blob":
        """Takes a file of the tree whose path has no links."""
        if tree.files[path] > MAX_FILE_BYTES:
            raise LimitExceeded(f"{path} is larger than the limit of {MAX_FILE_BYTES // MIB} MiB")
        return cls(tree.blob_id(path), tree.files[path], lambda: tree.load(path))


def as_text(content: bytes) -> str:
    """Decodes a file as the repo server does."""
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")


def joined(directory: str, reference: str) -> str:
    """Joins paths without following links. The root is "", and what leaves it starts with `..`."""
    path = posixpath.normpath(f"{directory}/{reference}".lstrip("/"))
    return "" if path == "." else path


def is_outside(path: str) -> bool:
    """Whether a path from `joined` leaves the repository."""
    return path.split("/")[0] == ".."


def inside(directory: str, name: str) -> str:
    """Joins a clean directory and a plain name, at a fraction of the cost of `joined`."""
    return f"{directory}/{name}" if directory else name


def located(tree: Tree, path: str, passed: list[str] | None = None) -> str:
    """Follows links and enters submodules. Raises Unknown for a path that leaves the repository."""
    try:
        return tree.resolve(path, passed)
    except LinkCircle as problem:
        raise ArgoError(f"`{path[:200]}` cannot be read: {problem}") from None
    except Unknown as problem:
        raise Unknown(f"`{path[:200]}` is not read: {problem}") from None


def files_below(tree: Tree, directory: str) -> Iterator[tuple[str, str | None]]:
    """Gives each file's path from the directory, and its real path. Links are followed; a broken one gives None."""
    pending, count = [("", directory, 0)], 0
    while pending:
        prefix, folder, depth = pending.pop()
        start = f"{folder}/" if folder else ""
        tree.enter_below(folder)
        for path in tree.below(folder):
            if (count := count + 1) > MAX_FILES or depth > _MAX_DEPTH:
                raise LimitExceeded(f"`{directory}` has more than {MAX_FILES:,} files, or links in a circle")
            name, real = prefix + path[len(start) :], located(tree, path) if path in tree.links else path
            if real in tree.files:
                yield name, real
            elif not real or real in tree.directories:
                pending.append((name + "/", real, depth + 1))
            else:
                yield name, None


class Layout:
    def __init__(self) -> None:
        self.files: dict[str, Blob] = {}
        self._links: dict[str, str] = {}
        self._directories: set[str] = set()

    def with_files(self, files: dict[str, Blob]) -> "Layout":
        other = Layout()
        other.files, other._links, other._directories = {**self.files, **files}, self._links, self._directories
        return other

    def add_directory(self, path: str) -> None:
        self._directories.add(path)

    def add_broken_link(self, path: str) -> None:
        self._links[path] = f"{path}.missing"

    def add_all(self, folder: str, other: "Layout") -> None:
        self.files |= {joined(folder, path): blob for path, blob in other.files.items()}
        self._links |= {joined(folder, path): joined(folder, target) for path, target in other._links.items()}

    def add_path(self, root: str, tree: Tree, path: str) -> str:
        """Adds a file, or an empty directory, with the links that lead to it. Gives its real path."""
        passed: list[str] = []
        real = located(tree, path, passed)
        for link in tree.links.intersection(passed):
            self._links[f"{root}/{link}"] = f"{root}/{located(tree, link)}"
        if real in tree.files:
            if f"{root}/{real}" not in self.files:
                self.files[f"{root}/{real}"] = Blob.at(tree, real)
        elif not real or real in tree.directories:
            self.add_directory(f"{root}/{real}")
        return real

    @cached_property
    def id(self) -> str:
        """Identifies the content. Nothing may be added afterwards."""
        if len(self.files) > MAX_FILES or sum(blob.size for blob in self.files.values()) > MAX_BYTES:
            raise LimitExceeded(f"it reads more than the limit of {MAX_FILES:,} files or {MAX_BYTES // MIB} MiB")
        files = sorted((path, blob.id) for path, blob in self.files.items())
        return digest(ascii((files, sorted(self._links.items()), sorted(self._directories))))

    def write(self, folder: Path) -> None:
        for path in (*self.files, *self._links, *self._directories):
            if path.startswith("/") or ".." in path.split("/"):
                raise Unknown(f"the path `{path[:200]}` leads out of the repository")
        for directory in {*self._directories, *map(posixpath.dirname, (*self.files, *self._links))}:
            (folder / directory).mkdir(parents=True, exist_ok=True)
        for path, blob in self.files.items():
            (folder / path).write_bytes(blob.read())
        for path, target in self._links.items():  # last, so that nothing is written through one
            (folder / path).symlink_to(folder / target)
