"""Which URLs may be fetched."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from decisions.git.remotes import OpenRemotes
from decisions.git.tree import Repositories
from inventory.argocd.repositories import without_credentials

MAX_REVISIONS = 1_000


@dataclass(frozen=True)
class FetchPolicy:
    listed: tuple[str, ...] = ()  # URLs that the operator listed: git, chart and OCI repositories
    anywhere: bool = False  # also any https://, http:// or oci:// URL, and ssh for git

    def repositories(self, cache: Path) -> Repositories:
        """Gives the git repositories that this policy allows. `cache` is the renderer's."""
        return OpenRemotes(self.listed, cache / "git", fetch=self.anywhere, max_revisions=MAX_REVISIONS)

    def listing(self, url: str) -> str | None:
        """Finds the listed URL that this one is, or lies below. One without a scheme is an OCI repository."""
        wanted = _segments(url)
        if any(part in (".", "..") or ";" in part for part in wanted[1:]) or "\\" in unquote(url):
            return None
        found = [each for each in self.listed if (prefix := _segments(each)) and wanted[: len(prefix)] == prefix]
        return max(found, key=lambda each: len(_segments(each)), default=None)


def _segments(url: str) -> list[str]:
    try:
        parts = urlsplit(without_credentials(url if "://" in url else f"oci://{url}"))
    except ValueError:
        return []
    path = unquote(unquote(parts.path))
    return [f"{parts.scheme}://{parts.netloc.lower()}", *filter(None, path.split("/"))] if parts.netloc else []
