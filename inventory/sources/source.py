"""The `Source` protocol: all that a full sync and a watch need from the place where objects come from."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

from inventory.kube.objects import ApiResource, Object
from inventory.sources.config import InstanceConfig


class Unreachable(Exception):
    """Nothing can be read from the source, because of the connection, a timeout, TLS or the credentials."""


class Refused(Exception):
    """The source answered this request with an error. `status` has the meaning that it has in HTTP."""

    def __init__(self, status: int, message: str) -> None:
        self.status = status
        super().__init__(f"HTTP {status}: {message}" if message else f"HTTP {status}")


class ObjectList(NamedTuple):
    """Names the objects of one kind that are listed or watched together."""

    api_version: str
    plural: str
    namespace: str = ""  # empty for all
    label_selector: str = ""

    @property
    def path(self) -> str:
        """Its path in Kubernetes' API, which is also the key under which its last version is stored."""
        root = f"/apis/{self.api_version}" if "/" in self.api_version else f"/api/{self.api_version}"
        return f"{root}/namespaces/{self.namespace}/{self.plural}" if self.namespace else f"{root}/{self.plural}"


class Page(NamedTuple):
    items: list[Any]
    version: str  # a watch goes on from here
    remaining: int = 0  # items on later pages, if that is known


class Source(Protocol):
    """Lists and watches the objects of one instance. Every method may raise `Unreachable` or `Refused`."""

    address: str  # for messages, so without credentials

    def discover(self, api_version: str) -> dict[str, ApiResource]:
        """The resources of an apiVersion, by plural; none if it is not installed."""

    def lacks_namespace(self, name: str) -> bool:
        """True only if the namespace is known not to exist."""

    def pages(self, objects: ObjectList) -> Iterator[Page]:
        """The whole list, at one version. It must raise rather than end early: objects not listed are deleted.

        Status 410 makes the caller start the list again.
        """

    def watch(self, objects: ObjectList, version: str) -> Iterator[list[Object]]:
        """Batches of Kubernetes watch events after a version. When it ends, the caller starts it again."""

    def close(self) -> None: ...


Connect = Callable[[InstanceConfig], Source]
