"""Repository URLs: which spellings name the same repository."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote, urlsplit

_SCP_LIKE = re.compile(r"(?!ssh://)[^/:]*@[^@]+")
_URL = re.compile(r"(?P<origin>(?:[a-z][-+.a-z0-9]*:)?//(?:[^/?#]*@)?(?P<host>[^/?#]*))?(?P<path>[^?#]*)(?P<rest>.*)")
# What Go's URL parser refuses: a colon that ends no scheme, a bad host or port, a bad escape in the path.
_COLON_BUT_NO_SCHEME = re.compile(r"(?![a-z][-+.a-z0-9]*:)[^/?#]*:")
_VALID_HOST = re.compile(r"(\[[^\]]*\]|[^ \\^`{|}%:]*)(:[0-9]*)?")
_BAD_ESCAPE = re.compile("%(?![0-9a-f]{2})")
_NEEDS_NO_ESCAPE = re.compile(r"[-A-Za-z0-9._~!$&'()*+,;=:@/%\[\]]*")
_FORGE_ADDRESS = re.compile(
    r"(?:(?P<web>https?://)|ssh://)?(?:[^/@]+@)?(?P<host>[-.\w]+)(?P<port>:[0-9]+(?=/))?[:/](?P<path>[-./%\w]+?)/?",
    re.ASCII,
)
_GIT_ADDRESS = re.compile(r"(?:https?|ssh|git)://(?P<host>\[[^\]]*\]|[^/:]+)(?::[0-9]*)?/+(?P<path>.*)")
# Forges whose SSH address has another host or path than the web's.
_FORGE_ALIASES = (
    (re.compile(r"^(?:alt)?ssh\.(?=(?:github\.com|gitlab\.com|bitbucket\.org)/)"), ""),
    (re.compile(r"^ssh\.(dev\.azure\.com)/v3/(.+)/([^/]+)$"), r"\1/\2/_git/\3"),
    (re.compile(r"^([^/]+)/scm/(?=[^/]+/[^/]+$)"), r"\1/"),  # Bitbucket Data Center
)
# By host, or by its first label, which self-hosted ones mostly have too.
_COMMIT_PAGES = {
    **dict.fromkeys(("github.", "gitea.", "forgejo.", "codeberg.org", "dev.azure.com"), "commit"),
    "gitlab.": "-/commit",
    "bitbucket.org": "commits",
}


def without_credentials(text: str) -> str:
    """Removes the user and password from every URL in a text."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _segments(url: str) -> list[str]:
    if "://" not in url:
        url = f"ssh://{url.replace(':', '/', 1)}" if _SCP_LIKE.fullmatch(url) else f"oci://{url}"
    try:
        parts = urlsplit(url)
    except ValueError:
        return []
    # The user is cut off only after the split: `https://evil#@host` leads to `evil`.
    host, path = parts.netloc.rpartition("@")[2].lower(), unquote(unquote(parts.path))
    return [f"{parts.scheme}://{host}", *filter(None, path.split("/"))] if host else []


def longest_prefix(url: str, prefixes: Iterable[str]) -> str | None:
    """Finds the prefix that this URL is, or lies below. One without a scheme is an OCI repository, or `git@host:path`.

    Scheme, host and port must be equal, and the path is compared by whole parts. A URL with `..` matches none.
    """
    wanted = _segments(url)
    if any(part in (".", "..") or ";" in part for part in wanted[1:]) or "\\" in unquote(url) or not url.isprintable():
        return None
    found = [each for each in prefixes if (prefix := _segments(each)) and wanted[: len(prefix)] == prefix]
    return max(found, key=lambda each: len(_segments(each)), default=None)


def _folded(url: str, unify_ssh: bool = True) -> str:
    text = url.strip().lower()
    return f"ssh://{text.replace(':', '/', 1)}" if unify_ssh and _SCP_LIKE.fullmatch(text) else text


def address_key(url: str, unify_ssh: bool = True) -> str:
    """A key that is equal for two spellings of one URL. Deploys are stored by it, so it must not change.

    Letter case, credentials, a final slash and `.git` do not count, and `git@host:path` is `ssh://git@host/path`.
    A guard turns `unify_ssh` off: on a plain SSH server the first form starts in the user's home, so the two can
    be different repositories.
    """
    return without_credentials(_folded(url, unify_ssh)).rstrip("/").removesuffix(".git")


def repository_key(url: str) -> str:
    """A key that is equal for the SSH and web addresses of one repository. It is too loose for a guard.

    Scheme, user and port do not count, since a forge serves SSH and HTTP on different ports.
    """
    key = address_key(url)
    address = _GIT_ADDRESS.fullmatch(key)
    if not address:
        return key
    place = f"{address['host']}/{address['path']}"
    for pattern, replacement in _FORGE_ALIASES:
        place = pattern.sub(replacement, place)
    return f"git://{place}"


def as_project_rule_text(url: str) -> str:
    """Normalises a URL or pattern for matching against `sourceRepos`. Returns "" for an invalid URL.

    Unlike `address_key`, it keeps the user and a final slash, since Argo CD's projects tell those apart.
    """
    text = _folded(url).removesuffix(".git")
    parts = _URL.fullmatch(text)
    if parts is None:
        return ""
    origin, host, path, rest = (parts[name] or "" for name in ("origin", "host", "path", "rest"))
    if _COLON_BUT_NO_SCHEME.match(text) or not _VALID_HOST.fullmatch(host) or _BAD_ESCAPE.search(path):
        return ""
    escaped = path if _NEEDS_NO_ESCAPE.fullmatch(path) else quote(unquote(path), safe="$&+,/:;=@")
    return origin.removeprefix("ssh://") + escaped + rest


def commit_url(repository: str, revision: str) -> str:
    """The page of a commit on a well-known forge; empty for any other host, and for a revision that is no commit."""
    address = _FORGE_ADDRESS.fullmatch(repository.strip())
    if not address or not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", revision):
        return ""
    host, path = address["host"].lower(), address["path"].removesuffix(".git")
    if host == "ssh.dev.azure.com" and (names := re.fullmatch(r"v3/(.+)/([^/]+)", path)):
        host, path = "dev.azure.com", f"{names[1]}/_git/{names[2]}"
    origin = address["web"] or "https://"
    port = address["port"] if address["web"] and address["port"] else ""
    part = _COMMIT_PAGES.get(host) or _COMMIT_PAGES.get(host.partition(".")[0] + ".")
    return f"{origin}{host}{port}/{path}/{part}/{revision}" if part else ""
