"""Finds the credential that the instances file has for a URL."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from inventory.argocd.repositories import longest_prefix, without_credentials
from inventory.secrets.credentials import UnreadableSecret, UrlCredential

T = TypeVar("T")
_TOKEN_USER = "x-access-token"  # a forge takes any name beside a token, but not none


@dataclass(frozen=True)
class Login:
    """How to connect to one URL. The empty one is anonymous."""

    username: str = field(default="", repr=False)  # it can be a token
    password: str = field(default="", repr=False)
    identity_token: str = field(default="", repr=False)  # a registry's token service takes it in place of both
    place: str = ""  # where those come from, for messages
    # Why a credential is missing. It is told only after a refusal, since a public repository needs none.
    problem: str = ""
    ca_file: str = ""
    ssh_key_file: str = ""
    client_certificate: tuple[str, str] | None = None  # its file, and its key's

    @classmethod
    def written_in(cls, url: str) -> "Login":
        try:
            parts = urlsplit(url)
        except ValueError:
            return cls()
        if parts.scheme not in ("https", "http", "oci") or not (parts.username or parts.password):
            return cls()
        return cls(unquote(parts.username or ""), unquote(parts.password or ""), place="its URL")

    @property
    def signs_in(self) -> bool:
        return bool(self.username or self.password or self.identity_token)

    def or_else(self, other: "Login") -> "Login":
        """Fills in what this one lacks."""
        return replace(
            self if self.signs_in or not other.signs_in else other,
            problem=self.problem or other.problem,
            ca_file=self.ca_file or other.ca_file,
            client_certificate=self.client_certificate or other.client_certificate,
        )

    def advice(self, other_way: str = "") -> str:
        """Gives the cause and the remedy, once a server has refused."""
        if self.signs_in:
            return f"The credential from {self.place} is refused; renew it, or give it the right to read this"
        if self.problem:
            return f"No credential was sent, since {self.problem}"
        remedy = "add its URL under `credentials` in the instances file"
        return f"It needs a sign-in; {f'{other_way}, or ' if other_way else ''}{remedy}"


def nearest(url: str, by_prefix: Mapping[str, T]) -> T | None:
    """Picks by the longest prefix. As in Argo CD, letter case and a final `.git` do not count."""

    def folded(each: str) -> str:
        return each.lower().rstrip("/").removesuffix(".git")

    entries = {folded(prefix): entry for prefix, entry in reversed(list(by_prefix.items()))}
    prefix = longest_prefix(folded(url), entries)
    return None if prefix is None else entries[prefix]


class Keyring:
    """Holds `credentials`, and the users and passwords that are written into listed URLs."""

    def __init__(self, listed: Iterable[str], credentials: Iterable[UrlCredential]) -> None:
        self._credentials = tuple(credentials)
        written = {without_credentials(url): login for url in listed if (login := Login.written_in(url)).signs_in}
        self._users = {url: login for url, login in written.items() if not login.password}
        self._passwords: dict[str, Login | UrlCredential] = {
            each.url: each for each in self._credentials if each.secret
        }
        self._passwords |= {url: login for url, login in written.items() if login.password}

    def login(self, url: str) -> Login:
        found = nearest(url, self._passwords) or nearest(url, self._users) or Login()
        return replace(
            _read(found) if isinstance(found, UrlCredential) else found,
            ca_file=nearest(url, {each.url: each.ca_file for each in self._credentials if each.ca_file}) or "",
            ssh_key_file=nearest(url, {each.url: each.ssh_key_file for each in self._credentials if each.ssh_key_file})
            or "",
        )


def _read(credential: UrlCredential) -> Login:
    try:
        password = credential.secret.read()
    except UnreadableSecret as problem:
        return Login(problem=f"{problem}; mend that, or `credentials` in the instances file")
    if not password or not password.isprintable():
        return Login(problem=f"{credential.secret} is not set, or is not one line; put the password or token there")
    return Login(credential.username or _TOKEN_USER, password, place=str(credential.secret))
