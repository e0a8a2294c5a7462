"""Which URLs may be fetched, and with whose credentials."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from decisions.git.remotes import OpenRemotes
from decisions.git.tree import Repositories
from inventory.argocd.repositories import longest_prefix
from inventory.secrets.credentials import UrlCredential

MAX_REVISIONS = 1_000


@dataclass(frozen=True)
class FetchPolicy:
    listed: tuple[str, ...] = ()  # URLs that the operator listed: git, chart and OCI repositories
    anywhere: bool = False  # also any https://, http:// or oci:// URL, and ssh for git
    credentials: tuple[UrlCredential, ...] = ()  # they allow no URL by themselves
    names: Mapping[str, str] = field(default_factory=dict)  # the URL that a chart's `@name` stands for
    uses_own_logins: bool = False  # those in the Helm and Docker files of the user that runs this process

    def repositories(self, cache: Path) -> Repositories:
        """Gives the git repositories that this policy allows. `cache` is the renderer's."""
        return OpenRemotes(
            self.listed, cache / "git", self.credentials, fetch=self.anywhere, max_revisions=MAX_REVISIONS
        )

    def listing(self, url: str) -> str | None:
        """Finds the listed URL that this one is, or lies below. One without a scheme is an OCI repository."""
        return longest_prefix(url, self.listed)
