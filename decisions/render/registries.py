"""Reads tags and layers from an OCI registry."""

import hashlib
import re
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

import orjson

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.git.keyring import Login
from decisions.render.downloads import Download, Downloads, shown
from decisions.render.logins import is_same_origin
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
        self._command = f"helm registry login {found[1]}"
        self._anonymous = self._sent = Login(ca_file=downloads.logins.of(url).ca_file)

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
        logins = self._downloads.logins
        reply = self._downloads.request(self._api + path, self._sent, self._headers, self._url)
        # Only the registry itself may say where its credential goes, and not the storage that it redirects to.
        if reply.status == 401 and is_same_origin(reply.url, self._origin):
            self._sign_in(reply.headers.get("www-authenticate", ""), logins.of_registry(self._url))
            reply = self._downloads.request(self._api + path, self._sent, self._headers, self._url)
        if reply.status == 200:
            return reply
        if not is_same_origin(reply.url, self._origin):
            raise Unknown(f"{self._url} cannot be fetched: {shown(reply.url)}, where it leads, answers {reply.status}")
        raise self._failure(f"the registry answers {reply.status} for {path}", reply.status)

    def _failure(self, cause: str, status: int) -> Unknown:
        if status in (401, 403):
            logins = self._downloads.logins
            cause += f". {logins.advice(logins.of_registry(self._url), self._command)}"
        return Unknown(f"{self._url} cannot be fetched: {cause}")

    def _sign_in(self, challenge: str, login: Login) -> None:
        if not challenge.lower().startswith("bearer"):
            self._sent = login
            return
        fields = dict(re.findall(r'(\w{1,20})="([^"]*)"', challenge))
        realm = urljoin(self._origin, fields.pop("realm", ""))
        if login.signs_in and not realm.startswith("https://"):
            raise Unknown(f"{self._url} cannot be fetched: its token service has no TLS, so it gets no credential")
        reply = self._ask_for_token(realm, fields, login)
        if reply.status != 200 and login.signs_in:
            reply = self._ask_for_token(realm, fields, Login())  # a login that has expired must not hide what is public
        if reply.status != 200:
            raise self._failure(f"its token service answers {reply.status}", reply.status)
        answer = self._json(reply)
        self._headers["Authorization"] = "Bearer " + (text_at(answer, "token") or text_at(answer, "access_token"))

    def _ask_for_token(self, realm: str, fields: dict[str, str], login: Login) -> Download:
        own = self._url if is_same_origin(realm, self._origin) else ""
        tls = self._anonymous if own else Login(ca_file=self._downloads.logins.of(realm).ca_file)
        if login.identity_token:
            grant = {"grant_type": "refresh_token", "refresh_token": login.identity_token, "client_id": "argoview"}
            return self._downloads.request(realm, tls, on_behalf_of=own, form=fields | grant)
        url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(fields)}"
        return self._downloads.request(url, tls.or_else(login), on_behalf_of=own)
