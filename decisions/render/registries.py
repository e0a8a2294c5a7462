"""Reads tags and layers from an OCI registry."""

import base64
import hashlib
import re
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

import orjson

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.render.downloads import Download, Downloads, shown
from inventory.kube.objects import list_at, text_at

_REPOSITORY = re.compile(r"oci://([\w.:\[\]-]+)((?:/[a-zA-Z0-9][\w.-]*)+)")
_REFERENCE = re.compile(r"\w[\w.-]{0,127}|sha256:[0-9a-f]{64}")
_MANIFESTS = "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json"
_MAX_PAGES = 100


class OciRepository:
    def __init__(self, url: str, downloads: Downloads) -> None:
        found = _REPOSITORY.fullmatch(url)
        if found is None:
            raise ArgoError(f"`{shown(url)}` is not an OCI repository")
        self._url, self._downloads = url, downloads
        self._origin = "https://" + ("registry-1.docker.io" if found[1] == "docker.io" else found[1])
        self._api = f"{self._origin}/v2{found[2]}/"
        self._headers = {"Accept": _MANIFESTS}

    def tags(self) -> list[str]:
        tags, page = [], "tags/list"
        for _ in range(_MAX_PAGES):
            reply = self._get(page)
            tags += [str(tag) for tag in list_at(self._json(reply), "tags")]
            link = re.search(r"<([^>]*)>", reply.headers.get("link", ""))
            if link is None:
                return tags
            page = "tags/list?" + urlsplit(link[1]).query
        raise LimitExceeded(f"{self._url} has more than the limit of {_MAX_PAGES} pages of tags")

    def content(self, reference: str) -> bytes:
        """Gives the one archive of a tag or digest."""
        if not _REFERENCE.fullmatch(reference):
            raise ArgoError(f"`{reference[:200]}` is not a tag or digest")
        manifest = self._json(self._checked("manifests", reference))
        layers = [each for each in list_at(manifest, "layers") if "tar" in text_at(each, "mediaType")]
        if len(layers) != 1 or not re.fullmatch(r"sha256:[0-9a-f]{64}", text_at(layers[0], "digest")):
            raise ArgoError(f"{self._url}:{reference} does not have exactly one archive as its content")
        return self._checked("blobs", layers[0]["digest"]).content

    def _checked(self, kind: str, reference: str) -> Download:
        reply = self._get(f"{kind}/{reference}")
        if reference.startswith("sha256:") and reference[7:] != hashlib.sha256(reply.content).hexdigest():
            raise Unknown(f"{self._url} gives content that does not match its digest")
        return reply

    def _json(self, reply: Download) -> Any:
        try:
            return orjson.loads(reply.content)
        except orjson.JSONDecodeError:
            raise Unknown(f"{self._url} cannot be fetched: the server is not an OCI registry") from None

    def _get(self, path: str) -> Download:
        reply = self._downloads.request(self._api + path, self._headers, self._url)
        if reply.status == 401:
            self._headers["Authorization"] = self._authorization(reply.headers.get("www-authenticate", ""))
            reply = self._downloads.request(self._api + path, self._headers, self._url)
        if reply.status != 200:
            raise Unknown(f"{self._url} cannot be fetched: the registry answers {reply.status} for {path}")
        return reply

    def _authorization(self, challenge: str) -> str:
        credentials = self._downloads.credentials(self._url)
        basic = "Basic " + base64.b64encode(":".join(credentials).encode()).decode() if credentials else ""
        if not challenge.lower().startswith("bearer"):
            return basic
        fields = dict(re.findall(r'(\w{1,20})="([^"]*)"', challenge))
        realm = urljoin(self._origin, fields.pop("realm", ""))
        reply = self._downloads.request(
            f"{realm}?{urlencode(fields)}",
            {"Authorization": basic} if basic and realm.startswith("https://") else {},
            self._url if realm.startswith(self._origin + "/") else "",
        )
        if reply.status != 200:
            raise Unknown(f"{self._url} cannot be fetched: list it under `repositories` with a user and password")
        answer = self._json(reply)
        return "Bearer " + (text_at(answer, "token") or text_at(answer, "access_token"))
