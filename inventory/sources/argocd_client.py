"""GET requests to Argo CD's API, with a token that is read anew for each and goes to no other host."""

import hashlib
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from time import monotonic
from typing import Any
from urllib.parse import urljoin, urlsplit

import orjson
import requests
import urllib3
from requests.adapters import HTTPAdapter

from inventory.formats.documents import Document, InputError
from inventory.formats.json_reader import stream_json
from inventory.kube.objects import Object, text_at
from inventory.secrets.credentials import UnreadableSecret
from inventory.sources.config import ApiConfig
from inventory.sources.deadline import Deadline
from inventory.sources.loopback import is_loopback
from inventory.sources.source import Refused, Unreachable
from inventory.sources.transport import is_timeout, proxy_as_go_reads_it, tls_context, what_went_wrong

CONNECT_SECONDS = 5
SILENCE_SECONDS = 120  # Argo CD builds a whole list before it sends the first byte
LIST_SECONDS, REPLY_SECONDS = 300, 30  # the whole wait for a list, and for any other reply
MAX_EVENT_BYTES = 64 * 1024 * 1024
_REDIRECTS = 3
_UNTRUSTED = "from an unknown authority or for another name; give its CA with `caFile` or REQUESTS_CA_BUNDLE"
_NOT_THE_API = "a proxy's sign-in page may be in the way, or the address may lack Argo CD's sub-path"


class ServerFailure(Unreachable):
    """Argo CD, or a proxy before it, answered that it fails."""


class _GoLikeAdapter(HTTPAdapter):
    """Takes the certificates and proxies that Argo CD's own CLI takes."""

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, ssl_context=tls_context(), **options)

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return super().proxy_manager_for(proxy_as_go_reads_it(proxy), ssl_context=tls_context(), **options)


class ArgoCdClient:
    def __init__(self, config: ApiConfig) -> None:
        self.address, self._config = config.address, config
        self._session = requests.Session()
        for scheme in ("https://", "http://"):
            self._session.mount(scheme, config.adapter or _GoLikeAdapter())
        self._session.headers["User-Agent"] = "argoview"
        self._session.auth = self._authorize  # as `auth`, so that no .netrc replaces it
        host = urlsplit(config.address).hostname or ""
        self._proxies = {"no_proxy": host} if is_loopback(host) else {}  # as for Argo CD's own CLI

    @cached_property
    def _options(self) -> Any:
        """Proxies and certificates. Finding them costs as much as a request, and every request is to one host."""
        verify = self._config.ca_file or None
        return self._session.merge_environment_settings(self.address, dict(self._proxies), True, verify, None)

    def close(self) -> None:
        self._session.close()

    def _token(self) -> str:
        try:
            token = self._config.token.read()
        except UnreadableSecret as problem:
            raise Unreachable(f"the token file {problem}") from None
        if not re.fullmatch(r"[!-~]+", token):
            found = "more than a token" if token else "no token"
            raise Unreachable(f"{self._config.token} holds {found}; `argocd account generate-token` makes one")
        return token

    def token_digest(self) -> str:
        return hashlib.sha256(self._token().encode()).hexdigest()

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token()}"
        return request

    def _quoted(self, message: str) -> str:
        """A server's own words, on one line and without the token, which a proxy may echo."""
        return " ".join(message.replace(self._token(), "***").split())[:200]

    def _refusal(self, response: requests.Response, deadline: Deadline) -> Exception:
        status = response.status_code
        try:
            message = self._quoted(text_at(orjson.loads(deadline.error_body(response.raw)), "message"))
        except orjson.JSONDecodeError:
            message = ""
        answer = f"HTTP {status}: {message}" if message else f"HTTP {status}"
        if status == 401:
            place = self._config.token
            return Unreachable(f"{self.address} does not accept the token ({answer}); put a new one in {place}")
        if status >= 500 or status == 429:
            return ServerFailure(f"{self.address} fails ({answer})")
        return Refused(status, message or _NOT_THE_API)

    def _follow(self, url: str, accept: str, silence: float) -> requests.Response:
        for _ in range(_REDIRECTS + 1):
            # Sent by the adapter, since a session reads the body of a redirect, and prepares to follow it.
            request = self._session.prepare_request(requests.Request("GET", url, {"Accept": accept}))
            if accept != "application/json":
                request.headers["Accept-Encoding"] = "identity"  # a compressor would hold events back
            adapter = self._session.get_adapter(url)
            response = adapter.send(request, timeout=(CONNECT_SECONDS, silence), **self._options)
            if not response.is_redirect:
                return response
            response.close()
            target = urlsplit(urljoin(url, response.headers["Location"]))
            if target[:2] != urlsplit(url)[:2]:
                elsewhere = self._quoted(f"{target.scheme}://{target.netloc.rpartition('@')[2]}")
                raise Unreachable(
                    f"{self.address} redirects to {elsewhere}, where the token is not sent; "
                    "give Argo CD's final address, on a route that needs no sign-in of a proxy"
                )
            url = target.geturl()
        raise Unreachable(f"{self.address} redirects again and again; {_NOT_THE_API}")

    @contextmanager
    def _get(self, path: str, accept: str, silence: float, deadline: Deadline) -> Iterator[Any]:
        """Yields a successful urllib3 response, unread."""
        if self._config.ca_file and not os.access(self._config.ca_file, os.R_OK):
            raise Unreachable(f"the CA file {self._config.ca_file} cannot be read")
        try:
            with deadline.headers(partial(self._follow, self.address + path, accept, silence)) as response:
                if response.status_code != 200:
                    raise self._refusal(response, deadline)
                if "html" in response.headers.get("Content-Type", ""):
                    raise Unreachable(f"{self.address} answers with a web page, not as Argo CD's API; {_NOT_THE_API}")
                response.raw.decode_content, response.raw.auto_close = True, False
                yield response.raw
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise Unreachable(f"{self.address} {what_went_wrong(error, _UNTRUSTED)}") from None
        except InputError as error:
            cause = "was cut off" if "cut off" in error.cause else f"is not Argo CD's ({error.cause}); {_NOT_THE_API}"
            raise Unreachable(f"the reply of {self.address} {cause}") from None
        except ValueError:
            raise Unreachable(f"{self.address} gives a reply that cannot be read; {_NOT_THE_API}") from None

    def documents(self, path: str, seconds: float | None = None) -> Iterator[Document]:
        """Reads a list as `stream_json` does, so that one of any length takes little memory."""
        seconds = seconds or LIST_SECONDS
        deadline = Deadline(seconds)
        with self._get(path, "application/json", min(seconds, SILENCE_SECONDS), deadline) as response:
            yield from stream_json(io.TextIOWrapper(deadline.body(response), "utf-8", "replace"))

    def reply(self, path: str, seconds: float | None = None) -> Object:
        found = next(self.documents(path, seconds or REPLY_SECONDS), None)
        if found is None or not isinstance(found.value, dict):
            raise Unreachable(f"{self.address} does not answer as Argo CD's API does; {_NOT_THE_API}")
        return found.value

    def events(self, path: str, silence: float) -> Iterator[list[Object]]:
        """Reads a stream as server-sent events, whose comment every 15 s keeps proxies from ending it.

        It ends after `silence` seconds without an event. Comments do not count, since a stalled stream sends them too.
        """
        try:
            with self._get(path, "text/event-stream", silence, Deadline(silence)) as body:
                rest, ends_at = b"", monotonic() + silence
                while chunk := body.read1(1024 * 1024):
                    *lines, rest = (rest + chunk).split(b"\n")
                    if len(rest) > MAX_EVENT_BYTES:
                        raise Unreachable(f"{self.address} sent an event of over {MAX_EVENT_BYTES // 2**20} MiB")
                    texts = (line.removeprefix(b"data:").strip() for line in lines if not line.startswith(b":"))
                    events = [self._event(orjson.loads(text)) for text in texts if text]
                    yield events
                    if events:
                        ends_at = monotonic() + silence
                    elif monotonic() > ends_at:
                        return
        except Unreachable as error:
            if error.__context__ and is_timeout(error.__context__):
                return
            raise
        raise Unreachable(f"the stream of {self.address} was cut")

    def _event(self, message: Any) -> Object:
        if not text_at(message, "result", "type"):
            cause = self._quoted(text_at(message, "error", "message")) or "it sent what is no event"
            raise Unreachable(f"the stream of {self.address} ended: {cause}")
        event: Object = message["result"]
        return event
