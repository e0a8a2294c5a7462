"""Tells which file of which repository a forge's raw-file URL serves, so that a planned change to it is seen."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Protocol, runtime_checkable
from urllib.parse import parse_qs, unquote

from decisions.base.errors import ArgoError
from decisions.git.tree import Repositories, Tree
from decisions.render.downloads import shown
from decisions.render.layout import Blob, joined

_URL = re.compile(r"(?i:https?)://(?:[^/?#]*@)?([^?#]*)\??([^#]*).*")
# Each form of host and path, with its repository. `rest` is a revision and a path. With `path`, the query has the
# revision.
_FORMS = [
    (re.compile(pattern, re.IGNORECASE), repository)
    for pattern, repository in (
        (r"raw\.githubusercontent\.com/([^/]+/[^/]+)/(?P<rest>.+)", r"github.com/\1"),
        (r"api\.bitbucket\.org/2\.0/repositories/([^/]+/[^/]+)/src/(?P<rest>.+)", r"bitbucket.org/\1"),
        (r"(.+?)/api/v4/projects/([^/]+)/repository/files/(?P<path>[^/]+)/raw", r"\1/\2"),  # GitLab's API
        (r"(.+?)/api/v1/repos/([^/]+/[^/]+)/(?:raw|media)/(?P<path>.+)", r"\1/\2"),  # Gitea's API
        (r"(.+?)/projects/([^/]+)/repos/([^/]+)/raw/(?P<path>.+)", r"\1/scm/\2/\3"),  # Bitbucket Data Center
        (r"(.+?)/-/raw/(?P<rest>.+)", r"\1"),  # GitLab
        (r"([^/]+/[^/]+/.+?)/(?:raw|media)/(?:branch|commit|(?P<tag>tag))/(?P<rest>.+)", r"\1"),  # Gitea, Forgejo
        (r"([^/]+/[^/]+/.+?)/raw/(?P<rest>.+)", r"\1"),  # GitHub, Bitbucket
        (r"(github\.com/[^/]+/[^/]+)/blob/(?P<rest>.+)", r"\1"),  # with `?raw=true`
        (r"raw\.([^/]+/[^/]+/[^/]+)/(?P<rest>.+)", r"\1"),  # GitHub Enterprise Server
        (r"([^/]+)/raw/([^/]+/[^/]+)/(?P<rest>.+)", r"\1/\2"),  # the same, without subdomains
    )
]
_MAX_URL = 2_000


class RawFile(NamedTuple):
    repository: str
    revision: str
    path: str


@runtime_checkable
class RepositoriesWithChange(Protocol):
    def changed_tree(self, url: str, revision: str) -> Tree | None:
        """Gives one side of the planned change, if that is to this branch of this repository."""


def _readings(url: str) -> Iterator[RawFile]:
    """Gives all that a URL can mean, the likeliest first. It does not tell where a branch with `/` in its name ends."""
    parts = _URL.fullmatch(url) if len(url) <= _MAX_URL else None
    if parts is None:
        return
    query = {name: values[0] for name, values in parse_qs(parts[2]).items()}
    for pattern, template in _FORMS:
        if found := pattern.fullmatch(parts[1]):
            repository, named = f"https://{unquote(found.expand(template))}", found.groupdict()
            if path := named.get("path"):
                yield RawFile(repository, query.get("ref") or query.get("at") or "HEAD", joined("", unquote(path)))
                continue
            rest = unquote(found["rest"]).removeprefix("refs/heads/")
            is_tag = named.get("tag") or query.get("ref_type") == "tags" or rest.startswith("refs/tags/")
            steps = rest.removeprefix("refs/tags/").split("/")
            for at in range(1, len(steps)):
                revision = ("refs/tags/" if is_tag else "") + "/".join(steps[:at])
                yield RawFile(repository, revision, joined("", "/".join(steps[at:])))


def _in_change(url: str, repositories: Repositories) -> tuple[RawFile, Tree] | None:
    if isinstance(repositories, RepositoriesWithChange):
        for each in _readings(url):
            if tree := repositories.changed_tree(each.repository, each.revision):
                return each, tree
    return None


def raw_file(url: str, repositories: Repositories) -> RawFile | None:
    found = _in_change(url, repositories)
    return found[0] if found else next(_readings(url), None)


def file_in_change(url: str, repositories: Repositories) -> bytes | None:
    """Gives what the URL serves on this side of the change. None if the change is not to its branch."""
    found = _in_change(url, repositories)
    if found is None:
        return None
    (_, revision, path), tree = found
    if path not in tree.files:
        raise ArgoError(f"{shown(url)} cannot be fetched: `{revision}` has no file `{path[:200]}`")
    return Blob.at(tree, path).read()  # a forge does not follow a link, but serves its text
