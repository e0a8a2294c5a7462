"""The `Source` protocol: all that a full sync and a watch need from the place where objects come from."""

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from inventory.argocd.api_report import ApiReport
from inventory.kube.objects import ApiResource, Object
from inventory.sources.config import InstanceConfig

GRANT_READ_ONLY = "give the token's account `role:readonly`, with no `deny`"


class Unreachable(Exception):
    """Nothing can be read from the source, because of the connection, a timeout, TLS or the credentials."""


class Refused(Exception):
    """The source answered this request with an error. `status` has the meaning that it has in HTTP."""

    def __init__(self, status: int, message: str) -> None:
        self.status = status
        super().__init__(f"HTTP {status}: {message}" if message else f"HTTP {status}")


class NotOffered(Refused):
    """This type of source never has the kind. Its objects are unknown, and that is no fault of the instance."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        super().__init__(501, reason)


class Unconfirmed(Exception):
    """Argo CD gave no clear answer about an object or a right. The message has the cause and the remedy."""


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


class Survey(NamedTuple):
    """What no watch shows."""

    served: dict[str, dict[str, ApiResource]]  # as `discover` gives it, by apiVersion
    version: str  # that a list would have now


class Quiet(NamedTuple):
    """A watch has nothing more for now. Ask it again once its socket is readable, or after these seconds."""

    socket: int
    seconds: float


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

    def survey(self, api_versions: Iterable[str], objects: ObjectList) -> Survey:
        """Asks anew each time, with the credentials as they are now, which may change `address`."""

    def watch(self, objects: ObjectList, version: str) -> Iterator[list[Object] | Quiet]:
        """Batches of Kubernetes watch events after a version. When it ends, the caller starts it again.

        It may block until its first yield. After that it must yield `Quiet` instead, since watches share a thread.
        A batch of only BOOKMARKs, which need no version, says that every change until now has been given.
        """

    def close(self) -> None: ...


class ArgoCdSource(Source, Protocol):
    """Argo CD's own API, which `Connect` gives for an instance that does not read Kubernetes."""

    def describe(self) -> tuple[str, ApiReport]:
        """Argo CD's namespace, and the versions that it reports."""

    def may_get(self, resource: str, name: str) -> bool:
        """Whether the token may get an object, named as in an RBAC policy. It may raise `Unconfirmed`."""

    def may_get_cluster(self, name: str) -> bool:
        """As `may_get`, which Argo CD gets wrong for most clusters. It may raise `Unconfirmed`."""

    def current(self, obj: Object) -> Object | None:
        """Asks for one Application, ApplicationSet or AppProject; None if it is gone. It may raise `Unconfirmed`."""

    def confirm_none(self, resource: str) -> None:
        """Asks a second time whether there are none of a resource, and raises `Unreachable` if there are some."""

    def lists_cluster(self, server: str) -> bool: ...

    def agrees_with_list(self, server: str) -> bool:
        """Whether asking for one cluster gives what the list has, or lacks. It may raise `Unconfirmed`."""

    def stream(self, silence: float) -> Generator[list[Object], None, None]:
        """Batches of events of Applications, with the health of their resources. It starts with an ADDED for each.

        An empty batch is a keep-alive. It ends after `silence` seconds without an event, and raises if it is cut.
        """


Connect = Callable[[InstanceConfig], Source]
