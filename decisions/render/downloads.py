"""Fetches over HTTP, as far as a FetchPolicy allows."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from decisions.base.errors import LimitExceeded, Unknown
from decisions.base.memo import Remembered
from decisions.git.processes import MIB
from decisions.render.cache import DiskCache, digest
from decisions.render.fetching import FetchPolicy
from decisions.render.layout import as_text
from inventory.argocd.repositories import without_credentials
from inventory.secrets.concealer import Concealer
from inventory.secrets.stand_ins import MASK, STAND_IN

TIMEOUT_SECONDS = 60
MAX_BYTES = 64 * MIB
_CONNECT_SECONDS = 10
_MAX_REDIRECTS = 5


class Download(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


def shown(url: str) -> str:
    """Words a URL for a message, without its credentials or a query that may hold a token."""
    return without_credentials(url).partition("?")[0][:200]


def _without_hidden_credentials(url: str) -> str:
    address, sign, query = url.partition("?")
    address = without_credentials(address) if STAND_IN.search(address) or f"//{MASK}@" in address else address
    kept = "&".join(each for each in query.split("&") if not STAND_IN.search(each))
    return address + (sign + kept if kept or not query else "")


class Downloads:
    def __init__(self, policy: FetchPolicy, cache: DiskCache) -> None:
        self._policy, self._cache, self._memo = policy, cache, Remembered()
        self._unreachable: dict[str, str] = {}

    def cached(
        self,
        url: str,
        what: str,
        fetch: Callable[[], bytes],
        *,
        is_fixed: bool,
        may_keep: Callable[[bytes], bool] = bool,
    ) -> bytes:
        """Gives `what` of the repository at `url`. What can change comes from the cache only if fetching is off."""
        listing = self._policy.listing(url)
        key = digest(url, what, listing)  # what was fetched because it is listed is only read while it is

        def load() -> bytes:
            may_fetch = self._policy.anywhere or listing is not None
            content = self._cache.get(key) if is_fixed or not may_fetch else None
            if content is None:
                self._check(url)
                content = fetch()
                if may_keep(content):
                    self._cache.put(key, content)
            return content

        return self._memo.get(key, load)

    def file(self, url: str, concealer: Concealer) -> bytes:
        """Gives a value file or a manifest. One that holds a secret is not cached."""

        def has_no_secret(content: bytes) -> bool:
            return not concealer.text(as_text(content))[1]

        usable = _without_hidden_credentials(url)
        try:
            return self.cached(usable, "file", lambda: self.get(usable), is_fixed=False, may_keep=has_no_secret)
        except Unknown as problem:
            if usable == url:
                raise
            advice = "give a user and password with the listed URL, or keep the file in git"
            raise Unknown(f"{problem}. argoview does not keep the credential in its URL, so {advice}") from None

    def get(self, url: str) -> bytes:
        reply = self.request(url)
        if reply.status != 200:
            raise Unknown(f"{shown(url)} cannot be fetched: the server answers {reply.status}")
        return reply.content

    def credentials(self, url: str) -> tuple[str, str] | None:
        """Gives the user and password that the operator wrote into the listed URL."""
        listing = self._policy.listing(url) or ""
        parts = urlsplit(listing if "://" in listing else f"//{listing}")
        return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None

    def request(self, url: str, headers: Mapping[str, str] | None = None, on_behalf_of: str = "") -> Download:
        """Checks the URL and each redirect. `on_behalf_of` is an OCI repository, which is checked for the first."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        for _ in range(_MAX_REDIRECTS + 1):
            self._check(on_behalf_of or url)
            reply = self._send(url, headers or {}, None if on_behalf_of else self.credentials(url), deadline)
            if reply.status not in (301, 302, 303, 307, 308):
                return reply
            previous, url = url, urljoin(url, reply.headers.get("location", ""))
            if urlsplit(url)[:2] != urlsplit(previous)[:2]:
                headers, on_behalf_of = None, ""
        raise Unknown(f"{shown(url)} cannot be fetched: it redirects more than {_MAX_REDIRECTS} times")

    def _check(self, url: str) -> None:
        if not url.startswith(("https://", "http://", "oci://")):
            raise Unknown(f"{shown(url)} is not fetched: only https, http and oci URLs are")
        if not self._policy.anywhere and self._policy.listing(url) is None:
            raise Unknown(f"{shown(url)} is not fetched: list it under `repositories` in the instances file")

    def _send(self, url: str, headers: Mapping[str, str], auth: tuple[str, str] | None, deadline: float) -> Download:
        import requests  # slow to import, and most renders fetch nothing
        import urllib3

        host = urlsplit(url).netloc
        if host not in self._unreachable:
            try:
                with requests.Session() as session:
                    # Not `session.get`, which adds what ~/.netrc has for the host, and reads a redirect's whole body.
                    request = requests.Request("GET", url, {"User-Agent": "argoview", **headers}, auth=auth).prepare()
                    options: Any = session.merge_environment_settings(url, {}, True, None, None)
                    reply = session.get_adapter(url).send(request, timeout=(_CONNECT_SECONDS, 30), **options)
                    with reply:
                        content = bytearray()
                        while chunk := reply.raw.read1(MIB, decode_content=True):
                            content += chunk
                            if len(content) > MAX_BYTES:
                                raise LimitExceeded(f"{shown(url)} is larger than the limit of {MAX_BYTES // MIB} MiB")
                            if time.monotonic() > deadline:
                                raise LimitExceeded(f"{shown(url)} took more than {TIMEOUT_SECONDS} seconds")
                        return Download(reply.status_code, reply.headers, bytes(content))
            except requests.exceptions.SSLError:
                self._unreachable[host] = "TLS fails; set REQUESTS_CA_BUNDLE if its certificate is private"
            except (requests.ConnectionError, requests.Timeout):
                self._unreachable[host] = "the server cannot be reached"
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                raise Unknown(f"{shown(url)} cannot be fetched: {type(error).__name__}") from None
        raise Unknown(f"{shown(url)} cannot be fetched: {self._unreachable[host]}")
