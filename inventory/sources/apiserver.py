"""A Kubernetes API server as a `Source`. The client library is used only for credentials."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from time import monotonic, sleep
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson
import urllib3

from inventory.kube.objects import ApiResource, Object, list_at, map_at, object_name, text_at
from inventory.secrets.free_text import redacted
from inventory.sources.config import InstanceConfig
from inventory.sources.credentials import ClusterAccess, CredentialError
from inventory.sources.deadline import Deadline
from inventory.sources.source import ObjectList, Page, Quiet, Refused, Survey, Unreachable
from inventory.sources.transport import what_went_wrong
from inventory.sources.unblocked import UnblockedReplies, allow_unblocked

# A page takes six times its bytes in memory, so its size follows that of the objects seen so far.
FIRST_PAGE_SIZE, MAX_PAGE_SIZE = 100, 500
_PAGE_BYTES = 8 * 1024 * 1024
CONNECT_SECONDS = 5
SILENCE_SECONDS = 15
PAGE_SECONDS, LIST_SECONDS = 120, 600  # the whole wait for one reply, and for all pages of a list
# A watch is renewed after this, which shows a server that hangs. Only that of Applications needs to be so quick: the
# others take twice as long, which is still within the minute after which load balancers drop an idle connection.
WATCH_SECONDS = 22
FIRST_WATCH_SECONDS = 5  # so that a new watch soon shows that it works
_CLOCK_SLACK_SECONDS = 0.25
_THROTTLED_TRIES = 5
_LONGEST_RETRY_AFTER = 20
_API_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]*/)?[a-z0-9][-a-z0-9]*")


class _Continuation(NamedTuple):
    token: str  # empty after the last page
    limit: int


def _status_message(body: bytes) -> str:
    """Returns the message of a Kubernetes Status. Other bodies are dropped, as they may echo request headers."""
    try:
        status = orjson.loads(body)
    except orjson.JSONDecodeError:
        return ""
    return " ".join(text_at(status, "message").split())[:300] if text_at(status, "kind") == "Status" else ""


def _times_of(kubeconfig: str) -> list[int]:
    times = []
    for path in filter(None, kubeconfig.split(os.pathsep)):
        with suppress(OSError):
            times.append(Path(path).expanduser().stat().st_mtime_ns)
    return times


class ApiServer:
    def __init__(self, instance: InstanceConfig) -> None:
        self._instance, self._has_watched = instance, False
        self._connect()

    def _connect(self) -> None:
        self._kubeconfig_times = _times_of(self._instance.kubeconfig)
        try:
            self._access = ClusterAccess(self._instance)
        except CredentialError as error:
            raise Unreachable(str(error)) from None
        allow_unblocked(self._access.pool)
        self.address: str = redacted(self._access.server)

    def close(self) -> None:
        self._access.pool.clear()

    @contextmanager
    def _transport(self) -> Iterator[None]:
        try:
            yield
        except CredentialError as error:
            raise Unreachable(str(error)) from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise Unreachable(
                f"{self.address} {what_went_wrong(error, 'that the kubeconfig does not trust')}"
            ) from None

    def _open(self, path: str, query: Mapping[str, Any], silence: float, deadline: Deadline) -> Any:
        """Sends a GET and returns the successful response, unread. It retries on 429, and once on 401."""
        renewed, encoding = False, "identity" if "watch" in query else "gzip"
        target = f"{path}?{_encoded(query)}".removesuffix("?")
        timeout = urllib3.Timeout(connect=CONNECT_SECONDS, read=silence)
        for _ in range(_THROTTLED_TRIES):
            access = self._access
            headers = access.headers()
            headers.update({"Accept": "application/json", "Accept-Encoding": encoding, "User-Agent": "argoview"})
            send = partial(access.pool.request, "GET", access.server + target, headers=headers, timeout=timeout)
            response = deadline.headers(partial(send, preload_content=False, redirect=False))
            if response.status == 200:
                return response
            with closing(response):
                refusal = Refused(response.status, _status_message(deadline.error_body(response)))
            if response.status == 401:
                if renewed:
                    raise Unreachable(f"{self.address} does not accept the credentials (HTTP 401 Unauthorized)")
                renewed = True
                self.close()
                self._connect()
            elif response.status == 429:
                wait = response.headers.get("Retry-After", "")
                sleep(min(int(wait) if wait.isdecimal() else 1, _LONGEST_RETRY_AFTER))
            else:
                break
        raise refusal

    def lacks_namespace(self, name: str) -> bool:
        try:
            self._read(f"/api/v1/namespaces/{name}", {})
        except Refused as refusal:
            return refusal.status == 404
        return False

    def config_map(self, namespace: str, name: str) -> Object | None:
        """Reads one by its name, which takes only the right to get that one. None if there is none."""
        try:
            found, _ = self._read(f"{ObjectList('v1', 'configmaps', namespace).path}/{name}", {})
        except Refused as refusal:
            if refusal.status == 404 and f'"{name}" not found' in str(refusal):  # a proxy's 404 does not say so
                return None
            raise
        if object_name(found) != (namespace, name):
            raise Refused(200, "the reply is not that ConfigMap")
        return found

    def _read(self, path: str, query: Mapping[str, Any]) -> tuple[Object, int]:
        """Fetches a JSON reply, and returns it with its size in bytes."""
        with self._transport():
            deadline = Deadline(PAGE_SECONDS)
            with closing(self._open(path, query, SILENCE_SECONDS, deadline)) as response:
                body = deadline.body(response).read()
        try:
            reply = orjson.loads(body)
        except orjson.JSONDecodeError:
            reply = None
        if not isinstance(reply, dict):
            raise Unreachable(f"{self.address} does not answer as a Kubernetes API server does")
        return reply, len(body)

    def pages(self, objects: ObjectList) -> Iterator[Page]:
        deadline = Deadline(LIST_SECONDS)
        # The server works on the next page while the caller stores this one.
        with ThreadPoolExecutor(1) as ahead:
            page, rest = self._page(objects, _Continuation("", FIRST_PAGE_SIZE), deadline)
            while rest.token:
                coming = ahead.submit(self._page, objects, rest, deadline)
                yield page
                page, rest = coming.result()
            yield page

    def _page(self, objects: ObjectList, start: _Continuation, deadline: Deadline) -> tuple[Page, _Continuation]:
        query = {"limit": start.limit, "labelSelector": objects.label_selector, "continue": start.token}
        with self._transport(), deadline.waiting():
            reply, size = self._read(_checked_path(objects), query)
        # Taking some other reply with status 200 for a list would delete what it lacks.
        if flaw := _flaw_of_list(reply):
            raise Refused(200, f"the reply is not a list as Kubernetes gives it: {flaw}")
        items, metadata = reply["items"], map_at(reply, "metadata")
        next_size = min(max(len(items), 1) * _PAGE_BYTES // size + 1, MAX_PAGE_SIZE)
        version, token = text_at(metadata, "resourceVersion"), text_at(metadata, "continue")
        return Page(items, version, metadata.get("remainingItemCount", 0)), _Continuation(token, next_size)

    def _discovery(self, path: str, key: str) -> list[Any]:
        found = self._read(path, {})[0].get(key)
        if not isinstance(found, list):
            raise Refused(200, f"the reply has no `{key}`")
        return found

    @cached_property
    def _api_versions(self) -> set[str]:
        versions = (each for group in self._discovery("/apis", "groups") for each in list_at(group, "versions"))
        return {"v1", *(text_at(each, "groupVersion") for each in versions)}

    def discover(self, api_version: str) -> dict[str, ApiResource]:
        try:
            resources = self._discovery(_checked_path(ObjectList(api_version, "")).rstrip("/"), "resources")
        except Refused as refusal:
            # A proxy's 404 looks the same, and the objects of a kind that is not installed are deleted.
            if refusal.status == 404 and api_version not in self._api_versions:
                return {}
            raise
        return {
            each["name"]: ApiResource(text_at(each, "kind"), bool(each.get("namespaced")))
            for each in resources
            if text_at(each, "name") and "/" not in each["name"]
        }

    def survey(self, api_versions: Iterable[str], objects: ObjectList) -> Survey:
        if _times_of(self._instance.kubeconfig) != self._kubeconfig_times:
            self.close()
            self._connect()
        vars(self).pop("_api_versions", None)
        served = {each: self.discover(each) if each in self._api_versions else {} for each in api_versions}
        return Survey(served, self._page(objects, _Continuation("", 1), Deadline(PAGE_SECONDS))[0].version)

    def watch(self, objects: ObjectList, version: str) -> Iterator[list[Object] | Quiet]:
        """Renews itself while that goes well. If it does not, the cause shows when the caller starts it again."""
        usual = WATCH_SECONDS if objects.plural == "applications" else 2 * WATCH_SECONDS
        seconds = usual if self._has_watched else min(usual, FIRST_WATCH_SECONDS)
        self._has_watched = True

        def query() -> dict[str, Any]:
            own = {"resourceVersion": version, "timeoutSeconds": seconds, "labelSelector": objects.label_selector}
            return {"watch": "true", "allowWatchBookmarks": "true", **own}

        started = monotonic()
        with self._transport():
            path, deadline = _checked_path(objects), Deadline(PAGE_SECONDS)
            with closing(self._open(path, query(), seconds + CONNECT_SECONDS, deadline)) as response:
                yield Quiet(response.fileno(), 0)
                replies = UnblockedReplies(response)
                while True:
                    for batch in _events(replies.body(seconds + CONNECT_SECONDS)):
                        yield batch
                        if isinstance(batch, list):
                            version = text_at(batch[-1], "object", "metadata", "resourceVersion") or version
                    if not replies.is_answered or monotonic() - started < seconds - _CLOCK_SLACK_SECONDS:
                        return
                    # A kind in which nothing changes gets no bookmarks. A watch that ends on time says as much.
                    yield [{"type": "BOOKMARK"}]
                    started, seconds = monotonic(), usual
                    if not replies.ask_again(_encoded(query())):
                        return


def _encoded(query: Mapping[str, Any]) -> str:
    return urlencode({key: value for key, value in query.items() if value})


def _events(body: Iterator[bytes | Quiet]) -> Iterator[list[Object] | Quiet]:
    rest = b""
    try:
        for chunk in body:
            if isinstance(chunk, Quiet):
                yield chunk
                continue
            *lines, rest = (rest + chunk).split(b"\n")
            if events := [orjson.loads(line) for line in lines if line.strip()]:
                yield events
        if rest.strip():
            yield [orjson.loads(rest)]
    except orjson.JSONDecodeError:
        raise Refused(200, "a watch event is not JSON") from None


def _flaw_of_list(reply: Object) -> str:
    """Kubernetes gives `[]` for no objects, never null."""
    items, metadata = reply.get("items"), map_at(reply, "metadata")
    if not isinstance(items, list):
        return "it has no `items`"
    if not text_at(metadata, "resourceVersion"):
        return "it has no `resourceVersion`"
    if not all(object_name(map_at(each)).name for each in items):
        return "an item has no name"
    if metadata.get("remainingItemCount") and not text_at(metadata, "continue"):
        return "items remain, but it has no `continue`"
    return ""


def _checked_path(objects: ObjectList) -> str:
    """Refuses an apiVersion that would lead to another path, since it can come from a ConfigMap."""
    if not _API_VERSION.fullmatch(objects.api_version):
        raise Refused(404, "that is not an apiVersion")
    return objects.path
