"""Merges commits in a scratch repository, which borrows the objects of the real one and writes nothing to it.

It has no configuration, hooks or attributes, so a branch cannot choose a program to run.
"""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from decisions.base.errors import LimitExceeded, Unknown
from decisions.git.processes import Finished, run_git
from decisions.git.tree import LINK_MODE, MAX_FILES, SUBMODULE_MODE, Tree
from inventory.system.lifetime import scratch_folder
from inventory.wording import listed

TIMEOUT_SECONDS = 120
_CONFLICT, _BAD_USAGE = 1, 129
_EDITS = "refs/heads/edits"


class MergeConflict(Exception):
    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(f"it conflicts in {listed(paths)}" if paths else "it conflicts in a renamed folder")


@contextmanager
def scratch_repository(objects: Path, shallow: Path, commit: str) -> Iterator["ScratchRepository"]:
    """`objects` and `shallow` are those of the real repository, and `commit` is any of its ids."""
    try:
        with scratch_folder() as folder:
            scratch, hash_name = ScratchRepository(folder), "sha256" if len(commit) == 64 else "sha1"
            scratch.git("init", "--quiet", "--bare", "--template=", f"--object-format={hash_name}")
            (folder / "objects/info/alternates").write_bytes(os.fsencode(objects.resolve()) + b"\n")
            if shallow.exists():
                shutil.copyfile(shallow, folder / "shallow")
            yield scratch
    except OSError as error:
        raise Unknown(f"there is no temporary folder to merge in: {error.strerror}") from None


class ScratchRepository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _run(self, *arguments: str, given: bytes = b"") -> Finished:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        options = [f"--git-dir={self._folder}", "-c", f"core.attributesFile={os.devnull}"]
        return run_git(options, arguments, environment, TIMEOUT_SECONDS, given)

    def git(self, *arguments: str, given: bytes = b"") -> bytes:
        return self._run(*arguments, given=given).checked()

    def commit(self, parents: Sequence[str], first: Tree, files: Tree, is_executable: Callable[[str], bool]) -> str:
        """Commits `files` byte for byte. `first` is the tree of the first parent."""
        lines = [f"commit {_EDITS}\ncommitter argoview <> 0 +0000\ndata 0\nfrom {parents[0]}".encode()]
        lines += (f"merge {each}".encode() for each in parents[1:])
        changed = sorted(files.differences_from(first))
        lines += (b"D " + _quoted(path) for path in changed)  # first, since a file may become a folder
        for path in changed:
            if path in files.submodules:
                lines.append(f"M {SUBMODULE_MODE} {files.blob_ids[path]} ".encode() + _quoted(path))
            elif path in files.files:
                mode = LINK_MODE if path in files.links else "100755" if is_executable(path) else "100644"
                content = files.load(path)
                lines.append(b"M %b inline %b\ndata %d\n%b" % (mode.encode(), _quoted(path), len(content), content))
        self.git("fast-import", "--quiet", given=b"\n".join([*lines, b""]))
        return _EDITS

    def merge(self, into: str, commit: str, sides: Sequence[Tree]) -> Tree:
        """Raises MergeConflict. The tree outlives this repository, by reading what it can from the two `sides`."""
        done = self._run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", into, commit)
        if done.status == _BAD_USAGE:
            raise Unknown("to merge it takes git 2.38 or later; or merge the base branch into it first")
        if done.status == _CONFLICT and done.output:
            raise MergeConflict(_records(done.output)[1:])
        records = _records(self.git("ls-tree", "-r", "-l", "-z", _records(done.checked())[0]))
        if len(records) > MAX_FILES:
            raise LimitExceeded(f"the merge has more than the limit of {MAX_FILES:,} files")
        holders = {side.blob_id(path): (side, path) for side in sides for path in side.files}

        def load(path: str) -> bytes:
            if (blob := tree.blob_ids[path]) in blended:
                return blended[blob]
            side, place = holders[blob]
            return side.load(place)

        tree = Tree({}, load, local_submodule=sides[0].local_submodule)
        tree.add_listing(records)
        new = {tree.blob_ids[path] for path in tree.files} - holders.keys()
        blended = {blob: self.git("cat-file", "blob", blob) for blob in new}
        return tree


def _records(output: bytes) -> list[str]:
    return [os.fsdecode(each) for each in output.split(b"\0") if each]


def _quoted(path: str) -> bytes:
    return b'"%b"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
