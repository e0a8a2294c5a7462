"""Fetches charts from HTTP and OCI repositories, by version or range."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import replace
from urllib.parse import urljoin

import orjson

from decisions.base.errors import ArgoError, Unknown
from decisions.base.memo import memoized
from decisions.git.tree import Tree
from decisions.languages.semver import newest
from decisions.render.archives import unpack
from decisions.render.downloads import Downloads, shown
from decisions.render.registries import OciRepository
from inventory.formats.yaml_reader import InputError, load_yaml
from inventory.kube.objects import list_at, map_at, text_at

_EXACT = re.compile(r"v?\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?|sha256:\w+")

_Index = dict[str, dict[str, list[str]]]  # chart -> version -> its URL and digest


def _meant(versions: Collection[str], wanted: str) -> str | None:
    return wanted if wanted in versions else newest(versions, wanted or "*")


class ChartRepositories:
    def __init__(self, downloads: Downloads) -> None:
        self._downloads = downloads

    def url_of(self, name: str) -> str:
        """Gives the repository that a dependency calls `@name`."""
        url = self._downloads.logins.repository_named(name)
        if not url.startswith(("https://", "http://")):
            raise ArgoError(f"`@{name}` is no HTTP chart repository, and Argo CD gives Helm the names of only those")
        return url

    @memoized
    def archive(self, repository: str, chart: str, wanted: str) -> tuple[str, bytes]:
        """Gives the version that is meant, and its archive. A repository without a scheme is an OCI one."""
        url = (repository if "://" in repository else f"oci://{repository}").rstrip("/")
        if url.startswith("oci://"):
            return self._from_registry(f"{url}/{chart}", wanted)
        version = wanted if _EXACT.fullmatch(wanted) else self._in_index(url, chart, wanted)
        what = f"chart {chart} {version}"
        return version, self._downloads.cached(url, what, lambda: self._pull(url, chart, version), is_fixed=True)

    def chart(self, repository: str, chart: str, wanted: str) -> Tree:
        return self._unpacked(*self.archive(repository, chart, wanted))

    @memoized
    def _unpacked(self, version: str, archive: bytes) -> Tree:
        return replace(unpack(archive), commit=version)

    @memoized
    def artifact(self, url: str, wanted: str) -> Tree:
        """Gives the files of an `oci://` source that has a path, which may be a chart or plain manifests."""
        version, archive = self._from_registry(url.rstrip("/"), wanted or "latest")
        tree = unpack(archive, strip_folder=False)
        folders = {path.partition("/")[0] for path in tree.files}
        is_chart = folders == {name := url.rstrip("/").rpartition("/")[2]} and f"{name}/Chart.yaml" in tree.files
        return replace(unpack(archive) if is_chart else tree, commit=version)

    def _from_registry(self, url: str, wanted: str) -> tuple[str, bytes]:
        repository, version = OciRepository(url, self._downloads), wanted
        if not _EXACT.fullmatch(wanted) and not re.fullmatch(r"[a-zA-Z][\w.-]+", wanted):
            tags = self._downloads.cached(url, "tags", lambda: orjson.dumps(repository.tags()), is_fixed=False)
            # A tag cannot hold `+`, so Helm writes it as `_`.
            version = _meant([tag.replace("_", "+") for tag in orjson.loads(tags)], wanted) or ""
            if not version:
                raise ArgoError(f"{url} has no version `{wanted}`")
        tag, is_fixed = version.replace("+", "_"), bool(_EXACT.fullmatch(version))
        return version, self._downloads.cached(url, f"tag {tag}", lambda: repository.content(tag), is_fixed=is_fixed)

    def _in_index(self, url: str, chart: str, wanted: str) -> str:
        version = _meant(self._index(url).get(chart, ()), wanted)
        if version is None:
            raise ArgoError(f"{shown(url)} has no chart {chart} in version `{wanted}`")
        return version

    def _pull(self, url: str, chart: str, wanted: str) -> bytes:
        version = self._in_index(url, chart, wanted)
        location, checksum = self._index(url)[chart][version]
        if location.startswith("oci://"):
            return self._from_registry(re.sub(r":[^/:]+$", "", location), version)[1]
        archive = self._downloads.get(urljoin(url + "/", location), url)
        if checksum and not checksum.endswith(hashlib.sha256(archive).hexdigest()):
            unpack(archive)  # Helm does not check the digest, but an error page must not be cached as a chart
        return archive

    @memoized
    def _index(self, url: str) -> _Index:
        stored = self._downloads.cached(url, "index", lambda: orjson.dumps(self._fetch_index(url)), is_fixed=False)
        return orjson.loads(stored)

    def _fetch_index(self, url: str) -> _Index:
        try:
            document = load_yaml(self._downloads.get(f"{url}/index.yaml"), allow_duplicate_keys=True)
        except InputError:
            document = None
        if not (entries := map_at(document, "entries")):
            raise Unknown(f"{shown(url)}/index.yaml is not the index of a chart repository")
        return {
            chart: {
                str(each.get("version")): [str(each["urls"][0]), text_at(each, "digest")]
                for each in reversed(list_at(entries, chart))
                if list_at(each, "urls")
            }
            for chart in entries
        }
