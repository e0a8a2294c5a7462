"""A working copy on this machine: its files as they stand, its commits, its remotes and its default branch."""

import os
import stat
import subprocess
from functools import cached_property
from pathlib import Path

from decisions.base.errors import LimitExceeded, Unknown
from decisions.base.memo import memoized
from decisions.git.tree import LINK_MODE, MAX_FILES, SUBMODULE_MODE, Tree

TIMEOUT_SECONDS = 120


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def containing(cls, folder: Path) -> "Checkout | None":
        """Finds the working copy that a folder is part of."""
        resolved = folder.resolve()
        root = next((each for each in (resolved, *resolved.parents) if (each / ".git").exists()), None)
        return cls(root) if root else None

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        command = ["git", "-C", str(self.root), "-c", "core.fsmonitor=false", "--no-optional-locks", *arguments]
        try:
            done = subprocess.run(
                command, input=given, capture_output=True, timeout=TIMEOUT_SECONDS, env={**os.environ, "LC_ALL": "C"}
            )
        except subprocess.TimeoutExpired:
            raise Unknown(f"git {arguments[0]} took more than {TIMEOUT_SECONDS} seconds") from None
        except OSError as error:
            raise Unknown(f"the git program cannot be run: {error.strerror}") from None
        if done.returncode:
            raise Unknown(done.stderr.decode(errors="replace").strip().partition("\n")[0] or "git failed")
        return done.stdout

    def _lines(self, *arguments: str) -> list[str]:
        return self._git(*arguments).decode(errors="replace").splitlines()

    def _records(self, *arguments: str) -> list[str]:
        return [os.fsdecode(each) for each in self._git(*arguments).split(b"\0") if each]

    @cached_property
    def remotes(self) -> dict[str, str]:
        """The URL of each remote, `upstream` and `origin` first."""
        found = {
            words[0]: words[1]
            for line in self._lines("remote", "-v")
            if len(words := line.split()) == 3 and words[2] == "(fetch)"
        }
        return dict(sorted(found.items(), key=lambda each: (each[0] != "upstream", each[0] != "origin")))

    @cached_property
    def _refs(self) -> dict[str, str]:
        """Each ref, with the ref that it points at if it is symbolic."""
        lines = self._lines("for-each-ref", "--format=%(refname) %(symref)")
        return {name: target for name, _, target in (line.partition(" ") for line in lines)}

    @property
    def default_branch(self) -> str:
        """The branch that a remote's HEAD names, else `main` or `master` if one exists; empty if none does."""
        for remote in self.remotes:
            if target := self._refs.get(f"refs/remotes/{remote}/HEAD"):
                return target.removeprefix(f"refs/remotes/{remote}/")
        return next((name for name in ("main", "master") if self.branch_ref(name)), "")

    def branch_ref(self, branch: str) -> str:
        """The ref that stands for a branch. A remote's comes first, since that is what Argo CD has seen."""
        names = [*(f"refs/remotes/{remote}/{branch}" for remote in self.remotes), f"refs/heads/{branch}"]
        return next((name for name in names if name in self._refs), "")

    def commit_of(self, revision: str) -> str:
        """Empty if there is no such commit here."""
        if not revision.isprintable():
            return ""
        answer = self._git("cat-file", "--batch-check", given=f"{revision}^{{commit}}\n".encode())
        found = answer.decode(errors="replace").split()
        return found[0] if found[1:2] == ["commit"] else ""

    def merge_base(self, commit: str) -> str:
        """Empty if the history here does not reach it, as in a shallow clone."""
        try:
            return self._lines("merge-base", commit, "HEAD")[0]
        except Unknown:
            return ""

    @memoized
    def tree_at(self, commit: str) -> Tree:
        def load(path: str) -> bytes:
            working = self.working_tree
            # A file that has not changed is read from the disk, which spares a process.
            if path in self._unchanged_on_disk and working.blob_ids[path] == tree.blob_ids[path]:
                return working.load(path)
            return self._git("cat-file", "blob", tree.blob_ids[path])

        tree = Tree({}, load, commit=commit)
        tree.add_listing(self._limited(self._records("ls-tree", "-r", "-l", "-z", commit)))
        return tree

    def _limited(self, records: list[str]) -> list[str]:
        if len(records) > MAX_FILES:
            raise LimitExceeded(f"{self.root} has more than the limit of {MAX_FILES:,} files")
        return records

    @cached_property
    def _index(self) -> dict[str, tuple[str, str, str]]:
        """Each tracked file's status letter, mode and blob."""
        records = (record.partition("\t") for record in self._limited(self._records("ls-files", "--stage", "-t", "-z")))
        return {
            path: (letter, mode, blob) for details, _, path in records for letter, mode, blob, _ in [details.split()]
        }

    @cached_property
    def _unchanged_on_disk(self) -> set[str]:
        edited = set(self._records("ls-files", "--modified", "-z"))
        return {path for path, (letter, *_) in self._index.items() if letter == "H" and path not in edited}

    @cached_property
    def working_tree(self) -> Tree:
        """The files as they stand, new ones included, but not those that git ignores."""

        def load(path: str) -> bytes:
            if path in sparse:
                return self._git("cat-file", "blob", tree.blob_ids[path])
            try:
                file = self.root / path
                return os.fsencode(file.readlink()) if path in tree.links else file.read_bytes()
            except OSError as error:
                raise Unknown(f"{path} cannot be read: {error.strerror}") from None

        tree, root = Tree({}, load), str(self.root)
        # A sparse checkout leaves files off the disk, which must not read as their removal.
        sparse = {path for path, (letter, *_) in self._index.items() if letter == "S"}
        new = self._records("ls-files", "--others", "--exclude-standard", "-z")
        for path in self._limited([*self._index, *new]):
            _, mode, blob = self._index.get(path, ("", "", ""))
            if path in self._unchanged_on_disk or path in sparse or mode == SUBMODULE_MODE:
                tree.blob_ids[path] = blob
            if mode == SUBMODULE_MODE:
                tree.submodules.add(path)
            elif path in sparse:
                tree.files[path] = 0
                tree.links.update([path] if mode == LINK_MODE else [])
            else:
                _add_from_disk(tree, root, path)
        return tree


def _add_from_disk(tree: Tree, root: str, path: str) -> None:
    try:
        found = os.lstat(f"{root}/{path}")
    except (FileNotFoundError, NotADirectoryError):
        return
    if stat.S_ISLNK(found.st_mode):
        tree.links.add(path)
    elif not stat.S_ISREG(found.st_mode):
        return
    tree.files[path] = found.st_size
