"""The repositories of the instances file, read through bare clones. Nothing is ever checked out."""

import fcntl
import hashlib
import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.git.tree import MAX_FILE_BYTES, MAX_FILES, NoRepositories, Tree
from decisions.languages.semver import Version, satisfies
from inventory.argocd.repositories import repository_key, without_credentials

TIMEOUT_SECONDS = 60
MAX_REVISIONS = 100  # in one evaluation
_READ_AHEAD_BYTES = 4 * MAX_FILE_BYTES
_COMMIT = re.compile(r"[0-9a-fA-F]{7,40}")


def _listed_as(url: str) -> str:
    """Normalises a URL for the allow-list. As a guard, it matches fewer spellings than `--repo` does."""
    return repository_key(url, unify_ssh=False)


class Remotes:
    """Reads the allowed repositories. Use one for one evaluation, since it asks each remote for its refs once."""

    def __init__(self, urls: Iterable[str], cache: Path) -> None:
        # git only ever gets the URL that the admin wrote, never the manifest's spelling of it.
        self._clones = {_listed_as(url): _Clone(url, cache) for url in urls}
        self._trees: dict[tuple[str, str], Tree | Unknown] = {}

    def tree(self, url: str, revision: str) -> Tree:
        clone = self._clones.get(_listed_as(url))
        if clone is None:
            return NoRepositories().tree(url, revision)
        key = (clone.url, revision or "HEAD")
        if key not in self._trees:
            if len(self._trees) >= MAX_REVISIONS:
                raise LimitExceeded(f"more than the limit of {MAX_REVISIONS} git revisions are asked for")
            try:
                self._trees[key] = clone.tree(revision or "HEAD")
            except Unknown as problem:
                self._trees[key] = Unknown(without_credentials(f"the repository {clone.url} cannot be read: {problem}"))
        found = self._trees[key]
        if isinstance(found, Unknown):
            raise Unknown(found.reason)  # a new one, since each caller adds its own field path
        return found


class _Clone:
    def __init__(self, url: str, cache: Path) -> None:
        self.url = url
        self._folder = cache / hashlib.sha256(url.encode()).hexdigest()[:32]
        self._refs: dict[str, str] | Unknown | None = None

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        command = ["git", f"--git-dir={self._folder}", "-c", "protocol.ext.allow=never", "-c", "gc.auto=0", *arguments]
        environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        try:
            done = subprocess.run(
                command,
                input=given,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                env=environment,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise Unknown(f"git {arguments[0]} took more than {TIMEOUT_SECONDS} seconds") from None
        except OSError as error:
            raise Unknown(f"the git program cannot be run: {error.strerror}") from None
        if done.returncode:
            raise Unknown(done.stderr.decode(errors="replace").strip().partition("\n")[0] or "git failed")
        return done.stdout

    def tree(self, revision: str) -> Tree:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with (self._folder / "argoview.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not (self._folder / "HEAD").exists():
                    self._git("init", "--quiet", "--bare")
                commit = self._fetch(revision)
        except OSError as error:
            raise Unknown(f"the git cache cannot be written: {error.strerror}") from None
        return self._list(commit)

    def _remote_refs(self) -> dict[str, str]:
        if self._refs is None:
            try:
                lines = self._git("ls-remote", "--", self.url).decode(errors="replace").splitlines()
                self._refs = {name: commit for commit, _, name in (line.partition("\t") for line in lines)}
            except Unknown as problem:
                self._refs = problem
        if isinstance(self._refs, Unknown):
            raise self._refs
        return self._refs

    def _has(self, commit: str) -> bool:
        return b"missing" not in self._git("cat-file", "--batch-check", given=f"{commit}^{{commit}}\n".encode())

    def _fetch(self, revision: str) -> str:
        """Fetches a revision and gives its commit.

        Only hexadecimal ids and names that the remote itself gave reach git's command line.
        """
        refs = self._remote_refs()
        name = _find_ref(refs, revision)
        if name is None and not _COMMIT.fullmatch(revision):
            raise Unknown(f"it has no branch, tag or commit `{revision[:100]}`")
        commit = refs[name] if name else revision
        if not self._has(commit):
            wanted = (
                [f"+{name}:refs/fetched/{commit}"]
                if name
                else ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
            )
            self._git("fetch", "--quiet", "--no-tags", "--", self.url, *wanted)
            if not self._has(commit):
                raise Unknown(f"it has no commit {commit}")
        return commit

    def _list(self, commit: str) -> Tree:
        blobs: dict[str, str] = {}
        contents: dict[str, bytes] = {}

        def load(path: str) -> bytes:
            if path not in contents:
                contents.clear()
                contents.update(self._read(_files_to_read_ahead(tree, path), blobs))
            return contents[path]

        tree = Tree({}, load, blob_ids=blobs, commit=commit)
        entries = self._git("ls-tree", "-r", "-l", "-z", commit).split(b"\0")[:-1]
        if len(entries) > MAX_FILES:
            raise LimitExceeded(f"it has more than the limit of {MAX_FILES:,} files")
        for entry in entries:
            details, _, path = entry.decode(errors="replace").partition("\t")
            mode, kind, blobs[path], size = details.split()
            if kind == "commit":
                tree.submodules.add(path)
                continue
            tree.files[path] = int(size)
            if mode == "120000":
                tree.links.add(path)
        return tree

    def _read(self, paths: list[str], blobs: dict[str, str]) -> dict[str, bytes]:
        output = self._git("cat-file", "--batch", given="".join(blobs[path] + "\n" for path in paths).encode())
        contents, position = {}, 0
        for path in paths:
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start].split()[2])
            contents[path], position = output[start:end], end + 1
        return contents


def _files_to_read_ahead(tree: Tree, path: str) -> list[str]:
    """Lists the file and the next ones with its suffix, so that one git process reads them all."""
    paths, size, suffix = [path], 0, path[path.rfind(".") :]
    for other, length in tree.files.items():
        if other > path and other.endswith(suffix) and size + length <= _READ_AHEAD_BYTES:
            paths.append(other)
            size += length
    return paths


def _find_ref(refs: dict[str, str], revision: str) -> str | None:
    named = [name for name in (revision, f"refs/heads/{revision}", f"refs/tags/{revision}") if name in refs]
    if len({refs.get(name + "^{}", refs[name]) for name in named}) > 1:
        raise Unknown(f"`{revision}` is both a branch and a tag")
    if named or _is_version(revision):
        return named[0] if named else None
    tags = [tag for name in refs if (tag := name.removeprefix("refs/tags/")) != name and _is_version(tag)]
    try:
        admitted = [tag for tag in tags if satisfies(revision, tag)]
    except ArgoError:
        return None
    return "refs/tags/" + max(admitted, key=lambda tag: Version.parse(tag).rank) if admitted else None


def _is_version(text: str) -> bool:
    try:
        Version.parse(text)
    except ArgoError:
        return False
    return True
