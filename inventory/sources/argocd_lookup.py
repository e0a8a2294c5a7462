"""Questions to Argo CD's API about one object, which check what a list says of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, urlencode

from inventory.argocd.rbac.identity import Identity
from inventory.argocd.rbac.policy import Policy
from inventory.argocd.rbac.rights import Rights
from inventory.kube.objects import APP_PROJECT, APPLICATION, Object, group_kind, list_at, map_at, object_name, text_at
from inventory.sources.argocd_client import ArgoCdClient
from inventory.sources.source import GRANT_READ_ONLY, Refused, Unconfirmed, Unreachable


def _segment(name: str) -> str:
    # Argo CD's router takes what follows the last colon for a verb, such as a URL's port.
    return quote(name, safe="") + (":" if ":" in name else "")


def _is_denial(refusal: Refused) -> bool:
    """Tells Argo CD's own 403 from a proxy's."""
    return refusal.status == 403 and "permission denied" in str(refusal)


def _is_not_found(refusal: Refused, name: str) -> bool:
    """Argo CD's own 404 names the object. The message may have been shortened."""
    return refusal.status == 404 and f'"{name}"'[:64] in str(refusal)


@contextmanager
def _asking(route: str) -> Iterator[None]:
    try:
        yield
    except (Refused, Unreachable) as error:
        if isinstance(error, Refused) and _is_denial(error):
            raise Unconfirmed(f"Argo CD refuses /api/v1/{route}; {GRANT_READ_ONLY}") from None
        raise Unconfirmed(f"/api/v1/{route} gives no clear answer ({error}); let argoview reach that route") from None


class Lookup:
    """Each method raises `Unconfirmed` unless Argo CD's answer is clear."""

    def __init__(self, client: ArgoCdClient) -> None:
        self._client = client
        self._rights: Rights | None = None
        self._answers: dict[tuple[str, str], bool | Unconfirmed] = {}

    def may_get(self, resource: str, name: str) -> bool:
        if (resource, name) not in self._answers:
            try:
                self._answers[resource, name] = self._can_i(resource, name)
            except Unconfirmed as error:
                self._answers[resource, name] = error
        if isinstance(answer := self._answers[resource, name], Unconfirmed):
            raise Unconfirmed(*answer.args)
        return answer

    def _can_i(self, resource: str, name: str) -> bool:
        with _asking("account/can-i"):
            answer = self._client.reply(f"/api/v1/account/can-i/{resource}/get/{_segment(name)}").get("value")
            if answer not in ("yes", "no"):
                raise Refused(200, "neither yes nor no")
        return bool(answer == "yes")

    def policy_allows(self, policy: Object, resource: str, name: str) -> bool:
        """Whether the data of an `argocd-rbac-cm` lets the token's account get an object."""
        if self._rights is None:
            with _asking("session/userinfo"):
                account = self._client.reply("/api/v1/session/userinfo")
                if not (user := text_at(account, "username")):
                    raise Refused(200, "it names no account")
            identity = Identity(user, tuple(map(str, list_at(account, "groups"))))
            self._rights = Rights(Policy.read(policy), identity, trust_reserved_names=True)
        return self._rights.may_get(resource, name)

    def cluster(self, server: str) -> Object | None:
        """None for a cluster that is gone or denied. Argo CD answers both alike."""
        with _asking("clusters/SERVER"):
            try:
                found = self._client.reply(f"/api/v1/clusters/{_segment(server)}")
            except Refused as refusal:
                if _is_denial(refusal):
                    return None
                raise
            if not text_at(found, "server"):
                raise Refused(200, "the reply is no cluster")
        return found

    def current(self, obj: Object) -> Object | None:
        """The present copy of an Application, ApplicationSet or AppProject; None if it is gone."""
        kind, (namespace, name) = group_kind(obj), object_name(obj)
        if kind == APPLICATION:
            with _asking("applications/NAME"):
                return self._application(namespace, name, text_at(obj, "spec", "project") or "default")
        route, query = ("projects", {}) if kind == APP_PROJECT else ("applicationsets", {"appsetNamespace": namespace})
        with _asking(f"{route}/NAME"):
            found = self._get(route, name, **query)
        # A project is asked for by its name alone, and Argo CD may have moved to another namespace.
        return found if found and object_name(found).namespace == namespace else None

    def _get(self, route: str, name: str, **query: str) -> Object | None:
        try:
            found = self._client.reply(f"/api/v1/{route}/{_segment(name)}?{urlencode(query)}".removesuffix("?"))
        except Refused as refusal:
            if _is_not_found(refusal, name):
                return None
            raise
        if object_name(found).name != name:
            raise Refused(200, "the reply is not that object")
        return found

    def _application(self, namespace: str, name: str, project: str) -> Object | None:
        """Asked without a project, Argo CD denies a missing app. Asked with one, it does not find an app that moved."""
        try:
            return self._get("applications", name, appNamespace=namespace)
        except Refused as refusal:
            if refusal.status == 400:  # its project does not exist, so only a list gives it
                query = urlencode({"name": name, "appNamespace": namespace})
                listed = (map_at(each.value) for each in self._client.documents(f"/api/v1/applications?{query}"))
                if found := [each for each in listed if object_name(each) == (namespace, name)]:
                    return found[0]
            if not _is_denial(refusal):
                raise
        return self._get("applications", name, appNamespace=namespace, project=project)
