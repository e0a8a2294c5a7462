"""Remote git repositories, read through shallow bare clones. Nothing is ever checked out."""

import fcntl
import hashlib
import os
import re
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.base.memo import memoized
from decisions.git.clone_cache import (
    LOCK_FILE,
    UNLISTED,
    drop_leftovers,
    forget_size,
    lease_of,
    note_size,
    trim_clones,
)
from decisions.git.keyring import Keyring, Login
from decisions.git.merges import scratch_repository
from decisions.git.processes import run_git
from decisions.git.signing_in import address_for_git, advice_for, ways_to_sign_in
from decisions.git.submodules import with_submodules
from decisions.git.tree import MAX_FILE_BYTES, MAX_FILES, NoRepositories, Tree
from decisions.languages.semver import Version, newest
from inventory.argocd.repositories import address_key, without_credentials
from inventory.secrets.credentials import UrlCredential
from inventory.system.files import Lease, write_whole

TIMEOUT_SECONDS = 60
MAX_REVISIONS = 100  # in one evaluation
MERGE_BASE_DEPTHS = (1, 30, 300, 3_000)  # the history is fetched in these steps, until two revisions meet
_READ_AHEAD_FILES = 2_000
_READ_AHEAD_BYTES = 4 * MAX_FILE_BYTES
_COMMIT = re.compile(r"[0-9a-fA-F]{7,40}")


class NoSuchRevision(Unknown):
    """The repository can be read, and lacks what was asked for."""


def _listed_as(url: str) -> str:
    """Normalises a URL for the allow-list. As a guard, it matches fewer spellings than `--repo` does."""
    return address_key(url, unify_ssh=False)


def is_network_url(url: str) -> bool:
    """Whether git would reach this URL over HTTP or SSH, and so not through a local path or a helper program."""
    return re.fullmatch(r"(https?://|ssh://|\w[\w.-]*@)\w[^\s?#\\]*", url) is not None


def branch_at_head(listing: bytes) -> str:
    """Reads what `git ls-remote --symref` gives for HEAD. Empty if the remote does not say."""
    found = re.match(rb"ref: refs/heads/(\S+)\tHEAD", listing)
    return found[1].decode(errors="replace") if found else ""


class Remotes:
    """Reads the allowed repositories. Use one for one evaluation, since it asks each remote for its refs once."""

    def __init__(
        self,
        urls: Collection[str],
        cache: Path,
        credentials: Iterable[UrlCredential] = (),
        *,
        follow_redirects: bool = True,
        max_revisions: int = MAX_REVISIONS,
    ) -> None:
        self._keyring = Keyring(urls, credentials)
        # git only ever gets the URL that the admin wrote, never the manifest's spelling of it.
        self._clones = {
            _listed_as(url): _Clone(url, cache, self._keyring, follow_redirects=follow_redirects) for url in urls
        }
        self._max_revisions, self._revisions_asked = max_revisions, 0

    def _clone(self, url: str) -> "_Clone | None":
        return self._clones.get(_listed_as(url))

    def tree(self, url: str, revision: str) -> Tree:
        clone = self._clone(url)
        return self._tree(clone, revision or "HEAD") if clone else NoRepositories().tree(url, revision)

    @memoized
    def _tree(self, clone: "_Clone", revision: str) -> Tree:
        self._revisions_asked += 1
        if self._revisions_asked > self._max_revisions:
            raise LimitExceeded(f"more than the limit of {self._max_revisions} git revisions are asked for")
        try:
            return with_submodules(clone.tree(revision), clone.url, self)
        except NoSuchRevision as problem:
            raise NoSuchRevision(without_credentials(f"the repository {clone.url} {problem}")) from None
        except Unknown as problem:
            raise Unknown(without_credentials(f"the repository {clone.url} cannot be read: {problem}")) from None

    def default_branch(self, url: str) -> str:
        """Empty if the remote does not say."""
        clone = self._clone(url)
        return clone.default_branch() if clone else ""

    def branches(self, url: str) -> dict[str, str]:
        """Gives each branch's commit."""
        clone = self._clone(url)
        return clone.branches() if clone else {}

    def commit_object(self, url: str, commit: str) -> bytes:
        """Of a commit that `tree` has given."""
        clone = self._clone(url)
        assert clone
        return clone.commit_object(commit)

    def merge_base(self, url: str, first: str, second: str) -> str:
        """Finds where two commits that `tree` has given meet. Empty if that is too far back, or nowhere."""
        clone = self._clone(url)
        return clone.merge_base(first, second) if clone else ""

    def merged(self, url: str, into: Tree, other: Tree) -> Tree:
        """Merges two trees whose `merge_base` was found. Raises MergeConflict."""
        clone = self._clone(url)
        assert clone
        return clone.merged(into, other)


class OpenRemotes(Remotes):
    """Reads the listed repositories and any other on the network, or with `fetch` off, what was fetched of it before.

    The others have a cache of their own, so that what was fetched because it is listed is only read while it is.
    """

    def __init__(
        self,
        urls: Collection[str],
        cache: Path,
        credentials: Iterable[UrlCredential],
        *,
        fetch: bool,
        max_revisions: int,
    ) -> None:
        super().__init__(urls, cache, credentials, follow_redirects=fetch, max_revisions=max_revisions)
        self._cache, self._fetch = cache, fetch

    def _clone(self, url: str) -> "_Clone | None":
        if _listed_as(url) not in self._clones and is_network_url(url):
            protocols = "https:http:ssh" if self._fetch else "none"
            clone = _Clone(url, self._cache, self._keyring, protocols=protocols)
            if self._fetch or clone.saved_refs.exists():
                self._clones[_listed_as(url)] = clone
        return super()._clone(url)


class _Clone:
    def __init__(
        self, url: str, cache: Path, keyring: Keyring, *, follow_redirects: bool = True, protocols: str = ""
    ) -> None:
        """Only a repository that is not listed has `protocols`."""
        self.url, self._keyring, self._written = address_for_git(url), keyring, Login.written_in(url)
        name = hashlib.sha256(self.url.encode()).hexdigest()[:32]
        self._cache, self._folder = cache, cache / UNLISTED / name if protocols else cache / name
        self._lease: Lease | None = None  # its trees read from it for as long as they live
        self.saved_refs = self._folder / "argoview.refs"
        self._protocols = protocols
        self._options = [f"--git-dir={self._folder}", "-c", "protocol.ext.allow=never", "-c", "gc.auto=0"]
        if not follow_redirects:
            self._options += ["-c", "http.followRedirects=false"]

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        return run_git(self._options, arguments, os.environ, TIMEOUT_SECONDS, given).checked()

    def _ask_remote(self, *arguments: str) -> bytes:
        login = self._keyring.login(self.url).or_else(self._written)
        environment = {**os.environ, **({"GIT_ALLOW_PROTOCOL": self._protocols} if self._protocols else {})}
        for variables in ways_to_sign_in(self.url, login):
            done = run_git(self._options, arguments, environment | variables, TIMEOUT_SECONDS)
            if not (advice := done.status and advice_for(done.complaint, login)):
                return done.checked()
        raise Unknown(f"{done.complaint.strip().splitlines()[0].rstrip('.')}. {advice}")

    def _fetch_objects(self, *arguments: str) -> None:
        drop_leftovers(self._folder)
        forget_size(self._folder)
        try:
            self._ask_remote("fetch", "--quiet", "--no-tags", *arguments)
        except Unknown:
            drop_leftovers(self._folder)
            raise
        note_size(self._folder)
        trim_clones([self._cache])

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            if not self._lease and self._protocols != "none":
                trim_clones([self._cache])  # the only time at which this one can go, if it has outgrown the bound
            self._lease = lease_of(self._folder)
            with (self._folder / LOCK_FILE).open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not all((self._folder / each).exists() for each in ("HEAD", "objects")):
                    drop_leftovers(self._folder)
                    self._git("init", "--quiet", "--bare")
                yield
        except OSError as error:
            raise Unknown(f"the git cache cannot be written: {error.strerror}") from None

    def tree(self, revision: str) -> Tree:
        with self._locked():
            commit = self._fetch(revision)
        return self._list(commit)

    def default_branch(self) -> str:
        with self._locked():
            return branch_at_head(self._ask_remote("ls-remote", "--symref", "--", self.url, "HEAD"))

    def branches(self) -> dict[str, str]:
        with self._locked():
            refs = self._remote_refs().items()
        return {name.removeprefix("refs/heads/"): commit for name, commit in refs if name.startswith("refs/heads/")}

    def commit_object(self, commit: str) -> bytes:
        return self._git("cat-file", "commit", commit)

    def merge_base(self, first: str, second: str) -> str:
        wanted = [f"+{commit}:refs/fetched/{commit}" for commit in {first, second}]
        with self._locked():
            for depth in MERGE_BASE_DEPTHS:
                if depth > 1:
                    self._fetch_objects(f"--depth={depth}", "--", self.url, *wanted)
                with suppress(Unknown):
                    return self._git("merge-base", first, second).decode().strip()
        return ""

    def merged(self, into: Tree, other: Tree) -> Tree:
        with (
            self._locked(),
            scratch_repository(self._folder / "objects", self._folder / "shallow", into.commit) as scratch,
        ):
            return scratch.merge(into.commit, other.commit, (into, other))

    @memoized
    def _remote_refs(self) -> dict[str, str]:
        if self._protocols != "none":
            write_whole(self.saved_refs, self._ask_remote("ls-remote", "--", self.url))
        lines = self.saved_refs.read_bytes().decode(errors="replace").splitlines()
        return {name: commit for commit, _, name in (line.partition("\t") for line in lines)}

    def _has(self, commit: str) -> bool:
        return b"missing" not in self._git("cat-file", "--batch-check", given=f"{commit}^{{commit}}\n".encode())

    def _fetch(self, revision: str) -> str:
        """Fetches a revision and gives its commit.

        Only hexadecimal ids and names that the remote itself gave reach git's command line.
        """
        refs = self._remote_refs()
        name = _find_ref(refs, revision)
        if name is None and not _COMMIT.fullmatch(revision):
            raise NoSuchRevision(f"has no branch, tag or commit `{revision[:100]}`")
        commit = refs[name] if name else revision
        if not self._has(commit):
            if self._protocols == "none":
                raise Unknown(f"`{revision}` is not in the cache, and only listed repositories are fetched")
            self._download(name, commit)
            if not self._has(commit):
                raise Unknown(f"it has no commit {commit}")
        # The id may be abbreviated, or an annotated tag's.
        return self._git("rev-parse", "--verify", f"{commit}^{{commit}}").decode().strip()

    def _download(self, name: str | None, commit: str) -> None:
        """Fetches one commit without its history. An abbreviated id, or a server that cannot do that, takes it all."""
        only = f"+{name or commit}:refs/fetched/{commit}"
        if name or len(commit) == 40:
            try:
                self._fetch_objects("--depth=1", "--", self.url, only)
                return
            except LimitExceeded:
                raise
            except Unknown:
                pass
        deepen = ["--unshallow"] if (self._folder / "shallow").exists() else []
        wanted = [only] if name else ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        self._fetch_objects(*deepen, "--", self.url, *wanted)

    def _list(self, commit: str) -> Tree:
        contents: dict[str, bytes] = {}
        lock = threading.Lock()

        def load(path: str) -> bytes:
            with lock:
                if path not in contents:
                    if sum(map(len, contents.values())) > 3 * _READ_AHEAD_BYTES:
                        contents.clear()
                    contents.update(self._read(_files_to_read_ahead(tree, path), tree.blob_ids))
                return contents[path]

        tree = Tree({}, load, commit=commit)
        entries = self._git("ls-tree", "-r", "-l", "-z", commit).split(b"\0")[:-1]
        if len(entries) > MAX_FILES:
            raise LimitExceeded(f"it has more than the limit of {MAX_FILES:,} files")
        tree.add_listing(entry.decode(errors="replace") for entry in entries)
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
            if len(paths) == _READ_AHEAD_FILES:
                break
    return paths


def _find_ref(refs: dict[str, str], revision: str) -> str | None:
    named = [name for name in (revision, f"refs/heads/{revision}", f"refs/tags/{revision}") if name in refs]
    if len({refs.get(name + "^{}", refs[name]) for name in named}) > 1:
        raise Unknown(f"`{revision}` is both a branch and a tag")
    if named or _is_version(revision):
        return named[0] if named else None
    tags = [tag for name in refs if (tag := name.removeprefix("refs/tags/")) != name and _is_version(tag)]
    return f"refs/tags/{found}" if (found := newest(tags, revision)) else None


def _is_version(text: str) -> bool:
    try:
        Version.parse(text)
    except ArgoError:
        return False
    return True
