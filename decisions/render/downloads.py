"""Fetches over HTTP, as far as a FetchPolicy allows."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from decisions.base.errors import LimitExceeded, Unknown
from decisions.base.memo import Remembered
from decisions.git.keyring import Login
from decisions.git.processes import MIB
from decisions.render.cache import DiskCache, digest
from decisions.render.fetching import FetchPolicy
from decisions.render.layout import as_text
from decisions.render.logins import Logins, is_same_origin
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
    url: str  # that gave this answer, after any redirects
    login: Login  # with which it was asked


def shown(url: str) -> str:
    """Words a URL for a message, without its credentials or a query that may hold a token."""
    return without_credentials(url).partition("?")[0][:200]


def _without_hidden_credentials(url: str) -> str:
    address, sign, query = url.partition("?")
    address = without_credentials(address) if STAND_IN.search(address) or f"//{MASK}@" in address else address
    kept = "&".join(each for each in query.split("&") if not STAND_IN.search(each))
    return address + (sign + kept if kept or not query else "")


def _tls_advice(login: Login) -> str:
    if login.ca_file:
        return f"TLS fails with the CA in {login.ca_file}; check that file, and whether it needs a client certificate"
    remedy = "set REQUESTS_CA_BUNDLE, or `caFile` under `credentials` in the instances file"
    return f"TLS fails; if its certificate is private, {remedy}{login.problem and f'. Also, {login.problem}'}"


class Downloads:
    def __init__(self, policy: FetchPolicy, cache: DiskCache) -> None:
        self._policy, self._cache, self._memo = policy, cache, Remembered()
        self._unreachable: dict[object, str] = {}
        self.logins = Logins(policy)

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
        # What was fetched because it is listed is only read while it is.
        key = digest(url, what, listing and without_credentials(listing))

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
            advice = "add the URL under `credentials` in the instances file, or keep the file in git"
            raise Unknown(f"{problem}. argoview does not keep the credential in its URL, so {advice}") from None

    def get(self, url: str, repository: str = "") -> bytes:
        """`repository` is the chart repository whose index names the URL."""
        reply = self.request(url, self.logins.of_chart(url, repository) if repository else self.logins.of(url))
        if reply.status == 200:
            return reply.content
        who = "the server" if is_same_origin(reply.url, url) else f"{shown(reply.url)}, where it leads,"
        problem = f"{shown(url)} cannot be fetched: {who} answers {reply.status}"
        # Some servers answer 404 for what is private.
        if reply.status in (401, 403) or (reply.status == 404 and reply.login.problem):
            problem += f". {self.logins.advice(reply.login, 'helm repo add')}"
        raise Unknown(problem)

    def request(
        self,
        url: str,
        login: Login,
        headers: Mapping[str, str] | None = None,
        on_behalf_of: str = "",
        form: Mapping[str, str] | None = None,
    ) -> Download:
        """Checks the URL and each redirect. `on_behalf_of` is an OCI repository, which is checked for the first.

        The login, the headers and the form to post stay with the URL's scheme, host and port.
        """
        deadline = time.monotonic() + TIMEOUT_SECONDS
        for _ in range(_MAX_REDIRECTS + 1):
            self._check(on_behalf_of or url)
            reply = self._send(url, login, headers or {}, form, deadline)
            if reply.status not in (301, 302, 303, 307, 308):
                return reply
            url = urljoin(url, reply.headers.get("location", ""))
            if not is_same_origin(url, reply.url):
                headers, on_behalf_of, form = None, "", None
            if not on_behalf_of:
                login = self.logins.following(url, reply.url, login)
        raise Unknown(f"{shown(url)} cannot be fetched: it redirects more than {_MAX_REDIRECTS} times")

    def _check(self, url: str) -> None:
        if not url.startswith(("https://", "http://", "oci://")):
            raise Unknown(f"{shown(url)} is not fetched: only https, http and oci URLs are")
        if not self._policy.anywhere and self._policy.listing(url) is None:
            raise Unknown(f"{shown(url)} is not fetched: list it under `repositories` in the instances file")

    def _send(
        self, url: str, login: Login, headers: Mapping[str, str], form: Mapping[str, str] | None, deadline: float
    ) -> Download:
        import requests  # slow to import, and most renders fetch nothing
        import urllib3

        host = (*urlsplit(url)[:2], login.ca_file, login.client_certificate)
        auth = (login.username.encode(), login.password.encode()) if login.username or login.password else None
        request = requests.Request(
            "POST" if form else "GET", url, {"User-Agent": "argoview", **headers}, data=form, auth=auth
        )
        if host not in self._unreachable:
            try:
                with requests.Session() as session:
                    # Not `session.get`, which adds what ~/.netrc has for the host, and reads a redirect's whole body.
                    options: Any = session.merge_environment_settings(
                        url, {}, True, login.ca_file or None, login.client_certificate
                    )
                    reply = session.get_adapter(url).send(request.prepare(), timeout=(_CONNECT_SECONDS, 30), **options)
                    with reply:
                        content = bytearray()
                        while chunk := reply.raw.read1(MIB, decode_content=True):
                            content += chunk
                            if len(content) > MAX_BYTES:
                                raise LimitExceeded(f"{shown(url)} is larger than the limit of {MAX_BYTES // MIB} MiB")
                            if time.monotonic() > deadline:
                                raise LimitExceeded(f"{shown(url)} took more than {TIMEOUT_SECONDS} seconds")
                        return Download(reply.status_code, reply.headers, bytes(content), url, login)
            except requests.exceptions.SSLError:
                self._unreachable[host] = _tls_advice(login)
            except (requests.ConnectionError, requests.Timeout):
                self._unreachable[host] = "the server cannot be reached"
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                raise Unknown(f"{shown(url)} cannot be fetched: {type(error).__name__}") from None
            except OSError as error:  # it names a certificate's file that is not there
                self._unreachable[host] = str(error)
        raise Unknown(f"{shown(url)} cannot be fetched: {self._unreachable[host]}")
