"""A working copy on this machine: its files as they stand, its commits, its remotes and its default branch."""

import os
import re
import stat
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from decisions.base.errors import LimitExceeded, Unknown
from decisions.base.memo import memoized
from decisions.git.merges import scratch_repository
from decisions.git.processes import Finished, run_git
from decisions.git.remotes import branch_at_head
from decisions.git.signing_in import config_variables
from decisions.git.submodules import submodule_url
from decisions.git.tree import LINK_MODE, MAX_FILES, SUBMODULE_MODE, Tree
from inventory.argocd.repositories import repository_key

TIMEOUT_SECONDS = 120
ASK_SECONDS = 5
_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_OUTER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_INDEX_ENTRY = re.compile(rb"([^\0]+)\0  ctime: .*\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+).*\n")


class Checkout:
    def __init__(self, root: Path, *, is_submodule: bool = False) -> None:
        self.root = root
        # In a hook, git names the outer repository in these variables.
        self._unset = _OUTER_REPOSITORY if is_submodule else ()

    @classmethod
    def containing(cls, folder: Path) -> "Checkout | None":
        """Finds the working copy that a folder is part of."""
        resolved = folder.resolve()
        root = next((each for each in (resolved, *resolved.parents) if (each / ".git").exists()), None)
        return cls(root) if root else None

    def _run(
        self, *arguments: str, given: bytes = b"", seconds: float = TIMEOUT_SECONDS, variables: Mapping[str, str] = {}
    ) -> Finished:
        options = ["-C", str(self.root), "-c", "core.fsmonitor=false", "--no-optional-locks"]
        environment = {name: value for name, value in os.environ.items() if name not in self._unset}
        return run_git(options, arguments, {**environment, **variables}, seconds, given)

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        return self._run(*arguments, given=given).checked()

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
        """The branch that a remote's HEAD names here; empty if none is recorded."""
        for remote in self.remotes:
            if target := self._refs.get(f"refs/remotes/{remote}/HEAD"):
                return target.removeprefix(f"refs/remotes/{remote}/")
        return ""

    def ask_for_default_branch(self) -> str:
        """Asks the first remote. Empty if it gives no answer soon, or wants a password."""
        for remote in list(self.remotes)[:1]:
            with suppress(Unknown):
                asked = self._run(
                    "ls-remote", "--symref", "--", remote, "HEAD", seconds=ASK_SECONDS, variables=_NO_PROMPTS
                )
                return branch_at_head(asked.output)
        return ""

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

    def commit_object(self, commit: str) -> bytes:
        return self._git("cat-file", "commit", commit)

    def fetch_if_missing(self, commit: str) -> None:
        """Adds objects, and moves no ref. A failure leaves the commit missing."""
        for remote in self.remotes:
            if not self.commit_of(commit):
                with suppress(Unknown):
                    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
                    self._run("fetch", *options, "--", remote, commit, variables=_NO_PROMPTS)

    def merge_base(self, *commits: str) -> str:
        """Empty if they have no commit in common here, as in a shallow clone."""
        return self._run("merge-base", *commits).output.decode().strip()

    def is_on_a_branch_of(self, remotes: Sequence[str], commit: str) -> bool:
        branches = [f"refs/remotes/{each}" for each in remotes]
        if not commit or not branches:
            return False
        names = self._lines("for-each-ref", "--format=%(refname:lstrip=3)", "--contains", commit, *branches)
        # People also fetch pull requests, those of forks among them, into these places.
        return any(not re.match(r"(pr|pull|merge-requests|mr)[/-][0-9]", each) for each in names)

    def merged_into(self, tip: str) -> Tree | None:
        """Merges the working tree into a commit. Raises MergeConflict.

        None if they have no commit in common here, as in a shallow clone.
        """
        parents = list(filter(None, map(self.commit_of, ("HEAD", "MERGE_HEAD"))))
        common = self.merge_base(tip, *parents)
        if not common or common == tip:
            return self.working_tree if common else None
        objects, shallow = self._lines("rev-parse", "--git-path", "objects", "--git-path", "shallow")
        files, sides = self.working_tree, (self.tree_at(tip), self.working_tree)
        with scratch_repository(self.root / objects, self.root / shallow, tip) as scratch:
            edits = scratch.commit(
                parents, self.tree_at(parents[0]), files, lambda path: os.access(self.root / path, os.X_OK)
            )
            return scratch.merge(tip, edits, sides)

    @memoized
    def tree_at(self, commit: str) -> Tree:
        def load(path: str) -> bytes:
            working = self.working_tree
            # A file that has not changed is read from the disk, which spares a process.
            if path in self._unchanged_on_disk and working.blob_ids[path] == tree.blob_ids[path]:
                return working.load(path)
            return self._git("cat-file", "blob", tree.blob_ids[path])

        tree = Tree({}, load, commit=commit, local_submodule=self._local_submodule)
        tree.add_listing(self._limited(self._records("ls-tree", "-r", "-l", "-z", commit)))
        return tree

    @memoized
    def _initialised(self, submodule: str) -> "Checkout | None":
        folder = self.root / submodule
        return Checkout(folder, is_submodule=True) if (folder / ".git").exists() else None

    def _local_submodule(self, path: str, url: str, commit: str) -> Tree | None:
        """A clone of another URL does not serve, since it would hide that a new URL lacks the commit."""
        inner = self._initialised(path)
        meant = {repository_key(submodule_url(url, each)) for each in (*self.remotes.values(), str(self.root))}
        with suppress(Unknown):  # it can still be fetched
            if inner and not meant.isdisjoint(map(repository_key, inner.remotes.values())) and inner.commit_of(commit):
                return inner.tree_at(commit)
        return None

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

    def _edited(self) -> set[str]:
        """To compare a file, git would run the filter that the branch's `.gitattributes` names, so those are off."""
        names = self._run("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process|required)$")
        keys = [os.fsdecode(each) for each in names.output.split(b"\0") if each]
        off = config_variables([(key, "") for key in keys])
        listing = self._run("ls-files", "--modified", "-z", variables=off).checked()
        edited = {os.fsdecode(each) for each in listing.split(b"\0") if each}
        return edited - self._filtered_and_untouched() if edited and keys else edited

    def _filtered_and_untouched(self) -> set[str]:
        """Without its filter, a file of LFS or git-crypt differs from its blob, so its time and size must tell."""
        found = set()
        listing = self._git("ls-files", "--debug", "-z", "--", ".", ":(exclude,attr:!filter)")
        for path, seconds, nanoseconds, size in _INDEX_ENTRY.findall(listing):
            with suppress(OSError):
                now = os.lstat(self.root / os.fsdecode(path))
                if (now.st_mtime_ns, now.st_size) == (int(seconds) * 10**9 + int(nanoseconds), int(size)):
                    found.add(os.fsdecode(path))
        return found

    @cached_property
    def _unchanged_on_disk(self) -> set[str]:
        edited = self._edited()
        return {path for path, (letter, _, _) in self._index.items() if letter == "H" and path not in edited}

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

        tree = Tree({}, load, local_submodule=self._local_submodule)
        with ThreadPoolExecutor(1) as meanwhile:  # git opens every folder, which takes as long as all the rest
            new = meanwhile.submit(self._records, "ls-files", "--others", "--exclude-standard", "-z")
            # A sparse checkout leaves files off the disk, which must not read as their removal.
            sparse = {path for path, (letter, _, _) in self._index.items() if letter == "S"}
            self._add_tracked(tree, sparse)
        self._limited([*self._index, *new.result()])
        for path in new.result():
            _add_from_disk(tree, str(self.root), path)
        return tree

    def _add_tracked(self, tree: Tree, sparse: set[str]) -> None:
        root, unchanged = str(self.root), self._unchanged_on_disk
        for path, (_, mode, blob) in self._index.items():
            if path in unchanged or path in sparse:
                tree.blob_ids[path] = blob
            if mode == SUBMODULE_MODE:
                tree.submodules.add(path)
                inner = None if path in tree.blob_ids else self._initialised(path)
                tree.blob_ids[path] = (inner and inner.commit_of("HEAD")) or blob  # as `git commit -a` would record
            elif path in sparse:
                tree.files[path] = 0
                tree.links.update([path] if mode == LINK_MODE else [])
            else:
                _add_from_disk(tree, root, path)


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
