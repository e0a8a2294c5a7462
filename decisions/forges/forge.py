"""What generators and comments ask of a forge, and the plain data that they get."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from decisions.forges.service import ServiceApi

T = TypeVar("T")


class PullRequest(NamedTuple):
    number: int
    title: str
    branch: str
    target_branch: str
    head_sha: str
    author: str
    labels: tuple[str, ...]


class ForgeRepository(NamedTuple):
    id: int
    organization: str
    name: str
    ssh_url: str
    https_url: str
    default_branch: str
    is_archived: bool
    topics: tuple[str, ...] = ()


class ForgeBranch(NamedTuple):
    name: str
    sha: str


class RequestState(NamedTuple):
    head_sha: str
    target_branch: str
    is_open: bool


class ForgeComment(NamedTuple):
    id: int
    author_id: int | None  # None if the account is gone
    body: str


class Forge(ServiceApi, ABC):
    """Each forge also has `pull_requests` and `repositories`, with the options that its API takes.

    The calls for comments name a repository by its path, such as `acme/fleet`. Their answers are never kept.
    """

    def labels(self, repository: ForgeRepository) -> tuple[str, ...]:
        return repository.topics

    @abstractmethod
    def default_branch(self, repository: ForgeRepository) -> ForgeBranch | None:
        """None if the repository has no commit yet."""

    @abstractmethod
    def branches(self, repository: ForgeRepository) -> list[ForgeBranch]: ...

    @abstractmethod
    def has_path(self, repository: ForgeRepository, branch: str, path: str) -> bool:
        """Whether there is such a file or directory."""

    @abstractmethod
    def own_id(self) -> int:
        """The account that the token acts as."""

    @abstractmethod
    def request_state(self, repository: str, number: int) -> RequestState: ...

    @abstractmethod
    def merged_request(self, repository: str, commit: str) -> int | None:
        """The number of the request that brought this commit, by a merge, a squash or a rebase."""

    @abstractmethod
    def comments(self, repository: str, number: int) -> list[ForgeComment]: ...

    @abstractmethod
    def add_comment(self, repository: str, number: int, body: str) -> int:
        """Gives its id."""

    @abstractmethod
    def edit_comment(self, repository: str, number: int, comment: int, body: str) -> None: ...

    @abstractmethod
    def delete_comment(self, repository: str, number: int, comment: int) -> None: ...


def segment(name: str) -> str:
    """Quotes a name as one part of a URL's path."""
    return quote(name, safe="")


def exactly(kind: type[T], value: Any) -> T:
    """Checks the type of a reply's field, so that a strange reply is a failure and never a wrong parameter."""
    if type(value) is not kind:
        raise TypeError
    return value


def likeliest_request(commit: str, merged: Mapping[int, Iterable[str | None]]) -> int | None:
    """Of the requests that a commit passed through, prefers one that ended in it. `merged` has each one's ends."""
    ended_in_it = [number for number, ends in merged.items() if any((each or "").startswith(commit) for each in ends)]
    return max(ended_in_it or merged, default=None)


def texts(values: Any) -> tuple[str, ...]:
    return tuple(exactly(str, each) for each in exactly(list, values or []))
