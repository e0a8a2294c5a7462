"""What generators ask of a forge, and the plain data that they get."""

from abc import ABC, abstractmethod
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


class Forge(ServiceApi, ABC):
    """Each forge also has `pull_requests` and `repositories`, with the options that its API takes."""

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


def segment(name: str) -> str:
    """Quotes a name as one part of a URL's path."""
    return quote(name, safe="")


def exactly(kind: type[T], value: Any) -> T:
    """Checks the type of a reply's field, so that a strange reply is a failure and never a wrong parameter."""
    if type(value) is not kind:
        raise TypeError
    return value


def texts(values: Any) -> tuple[str, ...]:
    return tuple(exactly(str, each) for each in exactly(list, values or []))
