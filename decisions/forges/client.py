"""A JSON client for one API at a listed address. Its token goes nowhere else."""

import copy
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

import orjson

from decisions.base.errors import LimitExceeded, Unknown
from inventory.argocd.repositories import longest_prefix, without_credentials
from inventory.secrets.credentials import UnreadableSecret, UrlCredential
from inventory.sources.deadline import Deadline

if TYPE_CHECKING:
    import requests

MAX_PAGES = 100
MAX_REPLY_MIB = 16
MAX_REQUESTS = 2000
MAX_WAIT_SECONDS = 10  # before another try
TIMEOUT_SECONDS = 30
GATEWAY_FAILURES = (502, 503, 504)
_MIB = 1024 * 1024
_TRIES = 3
_MAX_REDIRECTS = 5

Query = Mapping[str, str]


class ServiceFailure(Unknown):
    """Its message holds nothing that the service wrote, since that could repeat the token."""

    def __init__(self, reason: str, status: int = 0) -> None:
        super().__init__(reason)
        self.status = status


class Remedies(NamedTuple):
    """What to do about a failure, which depends on where the user gave the token and the address."""

    by_status: Mapping[int, str]
    private_certificate: str


class Allowance:
    """The time and the requests that the clients of one task share. Only time spent asking counts."""

    def __init__(
        self, seconds: float, remedy: str = "narrow the generator's filters", longest_wait: float = MAX_WAIT_SECONDS
    ) -> None:
        self._limit, self._remedy, self.longest_wait = seconds, remedy, longest_wait
        self.seconds, self.requests = seconds, MAX_REQUESTS

    def check(self) -> None:
        if self.seconds <= 0 or self.requests <= 0:
            limit = f"{self._limit:g} seconds" if self.seconds <= 0 else f"{MAX_REQUESTS:,} requests"
            raise LimitExceeded(f"asking services takes more than the limit of {limit}; {self._remedy}")


class ServiceReply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


class ServiceClient:
    """Raises ServiceFailure for all but a whole, successful reply."""

    def __init__(
        self,
        base: str,
        credential: UrlCredential,
        sign_in: Callable[[str], dict[str, str]],
        allowance: Allowance,
        remedies: Remedies,
    ) -> None:
        """`base` is the API's address, and `sign_in` makes the headers that carry a token."""
        self.base, self._credential, self._allowance = without_credentials(base).rstrip("/"), credential, allowance
        self._remedies = remedies
        token = _token_of(credential)
        self._headers = {"User-Agent": "argoview", "Accept": "application/json", **(sign_in(token) if token else {})}
        self.identity = self.base, credential, hash(token)  # clients with the same one get the same answers
        self._outage = ""  # once it is down or out of quota, further requests would only wait

    def at(self, base: str) -> "ServiceClient":
        """For another API of the same service. It too must lie below the credential's address."""
        other = copy.copy(self)
        other.base = base
        return other

    def call(
        self, method: str, path: str, query: Query | None = None, body: Any = None, timeout: float = TIMEOUT_SECONDS
    ) -> Any:
        """Gives the reply's JSON; None for an empty reply. `path` is below the base, and quoted already."""
        return self._json(path, self._reply(method, path, query or {}, body, timeout))

    def find(self, path: str, query: Query | None = None) -> Any:
        """As a GET, but gives None for 404."""
        try:
            return self.call("GET", path, query)
        except ServiceFailure as failure:
            if failure.status != 404:
                raise
        return None

    def pages(self, path: str, query: Query) -> list[Any]:
        """Gives the items of all pages. Of a link to the next page it takes only the number, never the address."""
        items: list[Any] = []
        for _ in range(MAX_PAGES):
            reply = self._reply("GET", path, query, None, TIMEOUT_SECONDS)
            if not isinstance(page := self._json(path, reply), list):
                raise self._failure(path, "answers with something other than a list; check the address")
            items += page
            if (number := _next_page(reply.headers)) is None:
                return items
            if not number.isdecimal():
                raise self._failure(path, "names a next page without its number, so the list is not whole")
            query = {**query, "page": number}
        raise self._failure(path, f"has more than the limit of {MAX_PAGES} pages; ask for less")

    def _failure(self, path: str, what: str, status: int = 0) -> ServiceFailure:
        return ServiceFailure(f"{f'{self.base}/{path}'[:200]} {what}", status)

    def _json(self, path: str, reply: ServiceReply) -> Any:
        try:
            return orjson.loads(reply.content) if reply.content else None
        except orjson.JSONDecodeError:
            raise self._failure(path, "answers with something other than JSON; check the address") from None

    def _reply(self, method: str, path: str, query: Query, body: Any, timeout: float) -> ServiceReply:
        url = f"{self.base}/{path}" + (f"?{urlencode(query)}" if query else "")
        # The other redirects would turn a write into a GET.
        followed = (301, 302, 303, 307, 308) if method == "GET" else (307, 308)
        for _ in range(_MAX_REDIRECTS + 1):
            if longest_prefix(url, [self._credential.url]) is None or "@" in urlsplit(url).netloc:
                raise self._failure(path, f"leads away from {self._credential.url}; name the address that it has now")
            reply = self._with_retries(method, url, path, body, timeout)
            if 200 <= reply.status < 300:
                return reply
            if reply.status not in followed:
                remedy = self._remedies.by_status.get(reply.status, "see whether the service works, and try again")
                raise self._failure(path, f"answers {reply.status}; {remedy}", reply.status)
            with suppress(ValueError):
                url = urljoin(url, reply.headers.get("location", ""))
        raise self._failure(path, f"redirects more than {_MAX_REDIRECTS} times; check the address")

    def _with_retries(self, method: str, url: str, path: str, body: Any, timeout: float) -> ServiceReply:
        for attempt in range(1, _TRIES + 1):
            reply = self._send(method, url, path, body, timeout)
            wait, is_limited = _seconds_to_wait(reply.headers), _is_rate_limited(reply)
            # A write that failed at a gateway may have happened.
            if not is_limited and not (method == "GET" and reply.status in GATEWAY_FAILURES):
                break
            wait = attempt / 2 if wait is None else wait
            if attempt == _TRIES or wait > min(self._allowance.longest_wait, self._allowance.seconds):
                if is_limited:
                    self._outage = f"is over its rate limit; try again in {wait:.0f} seconds, or give another token"
                    raise self._failure(path, self._outage)
                break
            time.sleep(wait)
            self._allowance.seconds -= wait
        return reply

    @cached_property
    def _session(self) -> "requests.Session":
        import requests  # slow to import, and most commands ask no service

        return requests.Session()

    def _send(self, method: str, url: str, path: str, body: Any, timeout: float) -> ServiceReply:
        import requests
        import urllib3

        if self._outage:
            raise self._failure(path, self._outage)
        self._allowance.check()
        started, seconds = time.monotonic(), min(timeout, self._allowance.seconds)
        deadline = Deadline(seconds)
        try:
            # Not `session.request`, which adds what ~/.netrc has for the host, and follows redirects anywhere.
            request = requests.Request(method, url, self._headers, json=body).prepare()
            options: Any = self._session.merge_environment_settings(
                url, {}, True, self._credential.ca_file or None, None
            )
            send = partial(self._session.get_adapter(url).send, request, timeout=seconds, **options)
            with deadline.headers(send) as reply:
                content = deadline.body(reply.raw).read(MAX_REPLY_MIB * _MIB + 1)
            if len(content) <= MAX_REPLY_MIB * _MIB:
                return ServiceReply(reply.status_code, reply.headers, content)
            cause = f"answers with more than the limit of {MAX_REPLY_MIB} MiB; ask for less"
        except requests.exceptions.SSLError:
            cause = f"fails the TLS check; if its certificate is private, {self._remedies.private_certificate}"
            self._outage = cause
        except (TimeoutError, requests.Timeout, urllib3.exceptions.TimeoutError):
            cause = f"gives no whole answer within {seconds:.0f} seconds; try again"
        except requests.ConnectionError:
            cause = self._outage = "cannot be reached from here; check the address and the network"
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:  # its text can quote a header
            cause = f"cannot be asked ({type(error).__name__}); check its address, token and CA file"
        finally:
            self._allowance.seconds -= time.monotonic() - started
            self._allowance.requests -= 1
        self._allowance.check()
        raise self._failure(path, cause)


def _token_of(credential: UrlCredential) -> str:
    """Refuses an empty one: without it, a forge would list only what is public."""
    try:
        token = credential.secret.read()
    except UnreadableSecret as problem:
        raise ServiceFailure(f"the token for {credential.url} is missing: {problem}") from None
    if credential.secret and not token:
        raise ServiceFailure(f"the token for {credential.url} is missing: put it in {credential.secret}")
    return token


def _next_page(headers: Mapping[str, str]) -> str | None:
    from requests.utils import parse_header_links

    for link in parse_header_links(headers.get("link", "")):
        if link.get("rel") == "next":
            return parse_qs(link["url"].partition("?")[2]).get("page", [""])[0]
    return headers.get("x-next-page") or None


def _is_out_of_quota(headers: Mapping[str, str]) -> bool:
    return "0" in (headers.get("x-ratelimit-remaining"), headers.get("ratelimit-remaining"))


def _is_rate_limited(reply: ServiceReply) -> bool:
    """GitHub says so with 403 too."""
    has_sign = "retry-after" in reply.headers or _is_out_of_quota(reply.headers)
    return reply.status == 429 or (reply.status == 403 and has_sign)


def _seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    with suppress(KeyError, ValueError, InvalidHeader):
        return Retry().parse_retry_after(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset") or headers.get("ratelimit-reset", "")
    return max(0, float(reset) - time.time()) if reset.isdecimal() and _is_out_of_quota(headers) else None
