"""Who may see what. argoview has no roles of its own: each instance's RBAC decides."""

from dataclasses import dataclass
from functools import cached_property

from django.conf import settings

from inventory.argocd.rbac.identity import Identity
from inventory.argocd.rbac.policy import Policy
from inventory.argocd.rbac.rights import Rights, app_object, cluster_object
from inventory.argocd.settings import RBAC_CONFIG_MAP, SETTINGS_CONFIG_MAP, USERINFO_GROUPS
from inventory.argocd.versions import FEDERATED_USER_ID
from inventory.caching import remembered
from inventory.index.instances import InstanceView
from inventory.index.places import Place
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION_SET,
    CONFIG_MAP,
    SECRET,
    Object,
    ObjectName,
    map_at,
    object_name,
    text_at,
)

# A name that no policy would spell out, so only a rule for every name grants it.
_ANY = "\x01"


@dataclass(frozen=True)
class Viewer:
    """The person or token that an answer is for."""

    identity: Identity | None  # None for the operator, who has the database anyway and sees all


OPERATOR = Viewer(None)

_VIEWERS_KEPT = 256


def policy_of(instance: InstanceView) -> Policy:
    """Returns the instance's RBAC policy. If it could not be read in full, the policy denies everything."""
    unread = ""
    if not instance.row.imported:
        if CONFIG_MAP in instance.unreadable or str(CONFIG_MAP) not in instance.row.baseline_kinds:
            unread = "argocd-rbac-cm could not be read"
        elif instance.contents.argo.api.is_only_source and not instance.contents.own(CONFIG_MAP, RBAC_CONFIG_MAP):
            unread = (
                "Argo CD's API does not give its RBAC policy, and argocd-rbac-cm was not found by the instance's "
                "`fromKubernetes` or under its `objects`"
            )
        elif APP_PROJECT in instance.unreadable:
            unread = "the AppProjects, whose roles can deny as well as grant, could not be read"
    return _policy(instance, map_at(instance.contents.own(CONFIG_MAP, RBAC_CONFIG_MAP), "data"), unread)


@remembered(lambda instance, data, unread: (data, instance.contents.of(APP_PROJECT), unread, instance.namespace))
def _policy(instance: InstanceView, data: Object, unread: str) -> Policy:
    return Policy(error=unread) if unread else Policy.read(data, instance.contents.all_own(APP_PROJECT))


@remembered(
    lambda _, __, policy: (policy, settings.ARGOVIEW_TRUST_RESERVED_NAMES),
    key=lambda _, identity, __: identity,
    size=_VIEWERS_KEPT,
)
def _rights(instance: InstanceView, identity: Identity, policy: Policy) -> Rights:
    return Rights(policy, identity, settings.ARGOVIEW_TRUST_RESERVED_NAMES)


def uses_userinfo(instance: InstanceView) -> bool | None:
    """Whether this Argo CD takes groups from UserInfo. None if its argocd-cm was not read."""
    contents = instance.contents
    if USERINFO_GROUPS in contents.argo.settings:
        return True
    return False if contents.own(CONFIG_MAP, SETTINGS_CONFIG_MAP) and not contents.argo.api.is_only_source else None


class Access:
    """One viewer's rights in one instance."""

    def __init__(self, viewer: Viewer, instance: InstanceView) -> None:
        self.instance, self.memos, self._viewer = instance, instance.memos, viewer
        # The same object for as long as the policy stays the same, so it can key a cache. None allows all.
        self.rights: Rights | None = None
        if (identity := viewer.identity) is not None:
            if instance.contents.argo.has(FEDERATED_USER_ID) is False:
                identity = identity.by_subject
            identity = identity.with_userinfo(uses_userinfo(instance))
            self.rights = _rights(instance, identity, policy_of(instance))

    @property
    def problem(self) -> str:
        """The policy error that hides this whole instance from the viewer; empty if there is none."""
        return self.rights.policy.error if self.rights else ""

    @property
    def policy_doubt(self) -> str:
        """Why the viewer may see less here than Argo CD shows them."""
        identity, lines = self._viewer.identity, self.rights.doubtful_lines if self.rights else []
        if self.rights and identity and self.instance.contents.argo.version is None:
            subject, policy = identity.by_subject.user, self.rights.policy.lines
            if subject != identity.user and subject in {*policy.rules, *policy.links}:
                return f"its policy names you by `sub`, but Dex's user id counts instead {FEDERATED_USER_ID.doubt}"
        if not lines:
            return ""
        place = f"{lines[0].source}, line {lines[0].number}"
        return f"{place} has a glob whose meaning in Argo CD is not certain, so argoview hides what it might match"

    def may_get(self, resource: str, name: str) -> bool:
        return self.rights is None or self.rights.may_get(resource, name)

    def sees_app(self, project: str, namespace: str, name: str) -> bool:
        return self.may_get("applications", app_object(self.instance.namespace, project, namespace, name))

    def sees_appset(self, appset: Object) -> bool:
        project = text_at(appset, "spec", "template", "spec", "project") or "default"
        return self.may_get("applicationsets", app_object(self.instance.namespace, project, *object_name(appset)))

    @property
    @remembered(
        lambda self: (self.rights, self.instance.contents.of(APPLICATION_SET)),
        key=lambda self: self._viewer,
        size=_VIEWERS_KEPT,
    )
    def appsets(self) -> dict[ObjectName, Object]:
        """The ApplicationSets that the viewer may get. The map is cached, so do not change it."""
        stored = self.instance.contents.of(APPLICATION_SET)
        return {name: obj for name, obj in stored.items() if self.sees_appset(obj)}

    def sees_project(self, name: str) -> bool:
        return self.may_get("projects", name)

    def sees_cluster(self, project: str, server: str) -> bool:
        return self.may_get("clusters", cluster_object(project, server))

    def sees_place(self, place: Place) -> bool:
        """Whether the viewer may get every secret of this cluster, whose names are shown together."""
        if place not in self._places:
            self._places[place] = self._sees_secrets(place)
        return self._places[place]

    def _sees_secrets(self, place: Place) -> bool:
        projects = {secret.project for secret in place.secrets} or {""}
        return all(self.sees_cluster(project, place.server) for project in projects)

    @cached_property
    def _places(self) -> dict[Place, bool]:
        return dict(self._registered_places())

    @remembered(
        lambda self: (self.rights, self.instance.contents.places), key=lambda self: self._viewer, size=_VIEWERS_KEPT
    )
    def _registered_places(self) -> dict[Place, bool]:
        return {place: self._sees_secrets(place) for place in self.instance.contents.places.registered.values()}

    @cached_property
    def sees_all_clusters(self) -> bool:
        if self.rights is None:
            return True
        instance, places = self.instance, self.instance.contents.places.registered.values()
        # Where the cluster secrets were not read, there may be clusters that we do not know.
        knows_all = bool(places) and SECRET not in instance.unreadable and str(SECRET) in instance.row.baseline_kinds
        return all(map(self.sees_place, places)) and (knows_all or self.has_blanket_cluster_rule)

    def has_blanket_app_rule(self, project: str = "") -> bool:
        """Whether the policy grants apps of any name, in this project or in all."""
        return self.may_get("applications", f"{project or _ANY}/{_ANY}")

    @cached_property
    def has_blanket_cluster_rule(self) -> bool:
        return self.sees_cluster("", _ANY)
