"""Lays a manifest's objects over a snapshot, trimmed as the sync would store them, and takes others away."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from decisions.appset.generators.decision_resources import DuckType
from decisions.base.snapshot import LiveApplications, Snapshot
from decisions.base.visibility import Visibility
from decisions.plan.inputs.validation import check_labels, check_name, check_taint_keys
from decisions.sync import kinds as decision_kinds
from decisions.sync.trim import trim_decision_resource
from inventory.argocd.clusters import LISTED
from inventory.argocd.listed_clusters import match_listed, needs_no_secret, server_of
from inventory.argocd.partial import require_whole
from inventory.argocd.settings import PARAMS_CONFIG_MAP, SETTINGS_CONFIG_MAP
from inventory.argocd.trim import trim_cluster_secret
from inventory.formats.documents import InputError
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION,
    APPLICATION_SET,
    CONFIG_MAP,
    SECRET,
    SECRET_TYPE_LABEL,
    GroupKind,
    MalformedObject,
    Object,
    ObjectName,
    group_kind,
    guess_plural,
    labels_of,
    list_at,
    object_name,
    text_at,
)
from inventory.secrets.concealer import Concealer
from inventory.sources.recognition import Located
from inventory.sync import kinds as sync_kinds
from inventory.sync.kinds import Kind, Scope, did_you_mean, is_slip_for

_KINDS = {**sync_kinds.KINDS, **{kind.group_kind: kind for kind in decision_kinds.KINDS}}
_CRD = GroupKind("apiextensions.k8s.io", "CustomResourceDefinition")


class ObjectToRemove(NamedTuple):
    kind: str  # as kubectl takes it: any letter case, singular or plural, with or without the group
    namespace: str
    name: str
    server: str = ""  # of a cluster secret; it finds the cluster where only `argocd cluster list` was imported

    def __str__(self) -> str:
        return "/".join(part for part in (self.kind, self.namespace, self.name) if part)


@dataclass
class Overlay:
    snapshot: Snapshot
    appsets: dict[ObjectName, Object] = field(default_factory=dict)  # the manifest's own
    applications: dict[ObjectName, Object | None] = field(default_factory=dict)  # None: removed
    objects: list[tuple[GroupKind, ObjectName]] = field(default_factory=list)  # all that it gives, changed or not
    ignored: list[str] = field(default_factory=list)  # objects that have no bearing on any ApplicationSet
    removed: list[tuple[GroupKind, ObjectName]] = field(default_factory=list)  # as the change asks
    repeated: dict[str, list[Located]] = field(default_factory=dict)  # the copies of an object that is given twice


def offline_snapshot(objects: list[Located], concealer: Concealer) -> Snapshot:
    """Makes an empty snapshot, taking Argo CD's namespace from the manifest's objects."""

    def weight(obj: Object) -> int:
        kind = group_kind(obj)
        if kind == CONFIG_MAP and object_name(obj).name in (SETTINGS_CONFIG_MAP, PARAMS_CONFIG_MAP):
            return 3
        return 2 if kind == SECRET and _KINDS[SECRET].selects(obj) else 1 if kind == APPLICATION_SET else 0

    telling = [each.obj for each in objects if object_name(each.obj).namespace and weight(each.obj)]
    namespace = object_name(max(telling, key=weight)).namespace if telling else "argocd"
    return Snapshot(namespace, imported=True, concealer=concealer)


def lay_over(
    snapshot: Snapshot,
    objects: list[Located],
    removals: Iterable[ObjectToRemove],
    live: LiveApplications | None,
    access: Visibility,
) -> Overlay:
    """Applies objects and removals. Raises InputError if one is malformed, or is removed but does not exist."""
    remove = list(dict.fromkeys(_removed(snapshot, removal, live, access) for removal in removals))
    result = Overlay(snapshot, removed=list(remove))
    put: dict[tuple[GroupKind, ObjectName], Object] = {}
    config_maps = [*snapshot.in_namespace(CONFIG_MAP, snapshot.namespace), *(each.obj for each in objects)]
    ducks = {DuckType.from_config_map(obj) for obj in config_maps if group_kind(obj) == CONFIG_MAP}
    served = _with_crds(snapshot, objects)
    copies: dict[tuple[GroupKind, ObjectName], list[Located]] = defaultdict(list)
    latest: dict[tuple[GroupKind, ObjectName], tuple[Kind | None, Object, Object | None]] = {}
    for located in objects:
        kind = _kind_of(located, ducks, served, snapshot)
        if kind and kind.group_kind == SECRET and not access.all_clusters:
            kind = None  # how it clashes with the stored secrets would give those away
        obj = kind.in_namespace(located.obj, snapshot.namespace) if kind else located.obj
        key = (group_kind(obj), object_name(obj))
        try:
            latest[key] = kind, obj, _trimmed(kind, obj, snapshot) if kind else None
        except MalformedObject as problem:
            raise InputError(
                f"{obj['kind']} {key[1].name[:100]}".rstrip() + f": {problem}", located.line, located.source
            ) from None
        copies[key].append(located)
    for key, (kind, obj, trimmed) in latest.items():
        located = copies[key][-1]
        if len(copies[key]) > 1 and key[1].name:
            result.repeated[f"{obj['kind']} `{key[1]}`"] = copies[key]
        if trimmed and key in remove:
            raise InputError(f"{obj['kind']} {key[1]} is both given and removed", located.line, located.source)
        if trimmed:
            put[key] = trimmed
        elif kind and key[1] in snapshot.of(key[0]):
            remove.append(key)  # such as a cluster secret that has lost its label
        elif kind and (entry := _entry_unregistered_by(obj, snapshot)):
            remove.append((SECRET, entry))
        elif key[0] != _CRD:
            result.ignored.append(f"{obj['kind']} {key[1]}")
    secrets = [put.pop(key) for key in list(put) if key[0] == SECRET]
    matched = match_listed(secrets, snapshot.of(SECRET))
    put |= {(SECRET, name): secret for name, secret in matched.secrets.items()}
    remove += [(SECRET, name) for name in matched.superseded]
    result.objects = list(put)
    result.applications = {name: None for kind, name in remove if kind == APPLICATION}
    for (kind_key, name), obj in put.items():
        stored = snapshot.get(kind_key, *name)
        if kind_key == APPLICATION:
            result.applications[name] = obj
        elif kind_key == APPLICATION_SET:
            result.appsets[name] = obj
        if stored and "status" in stored and (kind_key != APPLICATION_SET or access.appset(stored)):
            obj.setdefault("status", stored["status"])
    changed = snapshot.changed((obj for (kind_key, _), obj in put.items() if kind_key != APPLICATION), remove)
    result.snapshot = replace(changed, api_resources=served)
    return result


def is_judged(obj: Object) -> bool:
    """Whether an object is of a kind that ApplicationSets depend on."""
    kind = _KINDS.get(group_kind(obj))
    return (
        kind is not None
        and kind.needed
        and kind.selects(obj)
        and (kind.wanted_in_files is None or kind.wanted_in_files(obj))
    )


def removals_between(before: list[Located], after: list[Located]) -> list[ObjectToRemove]:
    """The objects that one set of files has and the other lacks, of the kinds that ApplicationSets depend on."""

    def key(obj: Object) -> ObjectToRemove:
        kind = group_kind(obj)
        return ObjectToRemove(f"{kind.kind}.{kind.group}".rstrip("."), *object_name(obj))

    staying = {key(each.obj) for each in after}
    gone = (each.obj for each in before if is_judged(each.obj) and key(each.obj) not in staying)
    return sorted({key(obj)._replace(server=_server_in(obj)) for obj in gone if not needs_no_secret(obj)})


def _server_in(obj: Object) -> str:
    """Reads the server of a Secret that is not trimmed; empty if it has none that can be read."""
    with suppress(MalformedObject):
        return server_of(trim_cluster_secret(obj)) if group_kind(obj) == SECRET else ""
    return ""


def _entry_unregistered_by(obj: Object, snapshot: Snapshot) -> ObjectName | None:
    """Finds the entry of a cluster list whose Secret this is, if the Secret has lost its label."""
    server = _server_in(obj)
    if (
        not server
        or labels_of(obj).get(SECRET_TYPE_LABEL) == "cluster"
        or object_name(obj).namespace != snapshot.namespace
    ):
        return None
    return next(
        (name for name, each in snapshot.of(SECRET).items() if LISTED in each and server_of(each) == server), None
    )


def _with_crds(snapshot: Snapshot, objects: list[Located]) -> dict[str, dict[str, str]]:
    served = {version: dict(plurals) for version, plurals in snapshot.api_resources.items()}
    for crd in (each.obj for each in objects if group_kind(each.obj) == _CRD):
        for version in list_at(crd, "spec", "versions"):
            plurals = served.setdefault(f"{text_at(crd, 'spec', 'group')}/{text_at(version, 'name')}", {})
            plurals[text_at(crd, "spec", "names", "plural")] = text_at(crd, "spec", "names", "kind")
    return served


def _kind_of(
    located: Located, ducks: set[DuckType], served: dict[str, dict[str, str]], snapshot: Snapshot
) -> Kind | None:
    key = group_kind(located.obj)
    if key in _KINDS:
        return _KINDS[key]
    api_version = located.obj["apiVersion"]
    plurals = {plural: kind for plural, kind in served.get(api_version, {}).items() if kind == key.kind}
    plurals = plurals or {guess_plural(key.kind): key.kind}
    if snapshot.of(key) or any(duck.group == key.group and duck.meant_among(plurals) for duck in ducks):
        return Kind(key, api_version.rpartition("/")[2], next(iter(plurals)), trim_decision_resource, Scope.ALL)
    if not re.fullmatch(r"[A-Za-z][-A-Za-z0-9]*", key.kind):
        raise InputError(f"`{key.kind[:60]}` cannot be a kind", located.line, located.source)
    # A slip in `kind` or `apiVersion` must not pass for an object that changes nothing.
    for known, kind in _KINDS.items():
        if is_slip_for(key, known):
            raise InputError(did_you_mean(located.obj, kind), located.line, located.source)
    return None


def _trimmed(kind: Kind, obj: Object, snapshot: Snapshot) -> Object | None:
    """Trims and validates an object as the sync would. Gives None for one that Argo CD ignores."""
    if kind.group_kind == SECRET and not kind.selects(obj) and not snapshot.get(SECRET, *object_name(obj)):
        return None
    trimmed = kind.as_stored(obj, snapshot.concealers)
    if not re.fullmatch(r"[!-~]+", "".join(object_name(trimmed))):
        raise MalformedObject("its name or namespace holds a space or a character that no API server takes")
    # A stored name may be argoview's own, as that of an entry of a cluster list is.
    if LISTED not in trimmed and not snapshot.get(kind.group_kind, *object_name(trimmed)):
        check_name(trimmed)
    check_labels(trimmed)
    check_taint_keys(trimmed)
    lacks_server = kind.group_kind == SECRET and kind.selects(trimmed) and "server" not in trimmed["stringData"]
    if lacks_server and trimmed != snapshot.get(SECRET, *object_name(trimmed)):
        raise MalformedObject("it has no `server`; give the whole secret, since it replaces the stored one")
    if kind.group_kind == APPLICATION_SET and snapshot.get(APPLICATION_SET, *object_name(trimmed)):
        require_whole(obj, trimmed)
    foreign = kind.scope is Scope.OWN and object_name(trimmed).namespace != snapshot.namespace
    return None if foreign or not kind.selects(trimmed) else trimmed


def _removed(
    snapshot: Snapshot, removal: ObjectToRemove, live: LiveApplications | None, access: Visibility
) -> tuple[GroupKind, ObjectName]:
    word, _, group = removal.kind.lower().partition(".")
    kinds = [
        kind
        for kind in dict.fromkeys((*_KINDS, *snapshot.objects))
        if word in (kind.kind.lower(), guess_plural(kind.kind)) and group in ("", kind.group)
    ]
    if not kinds:
        known = ", ".join(sorted({kind.kind for kind in (*_KINDS, *snapshot.objects)}))
        raise InputError(f"cannot remove {removal}: argoview does not keep that kind; it keeps {known}")
    for kind in kinds:
        for name in (ObjectName(removal.namespace or snapshot.namespace, removal.name), ObjectName("", removal.name)):
            found = (live.get([name]) if live and kind == APPLICATION else snapshot.of(kind)).get(name)
            if found and _is_visible(kind, found, access):
                return kind, name
    if SECRET in kinds and access.all_clusters and (listed := _listed_secret(snapshot, removal)):
        return SECRET, listed
    hint = ""
    secrets = [each.secret for each in snapshot.clusters.with_secret if each.name == removal.name]
    if SECRET in kinds and secrets:
        hint = f"; the cluster of that name has the secret `{secrets[0]}`"
    elif SECRET in kinds and any(LISTED in each for each in snapshot.of(SECRET).values()):
        hint = "; `argocd cluster list` does not give the names of Secrets, so give the cluster's name instead"
    raise InputError(f"cannot remove {removal}: the instance has no such object{hint}")


def _listed_secret(snapshot: Snapshot, removal: ObjectToRemove) -> ObjectName | None:
    """Finds the secret to remove by its cluster, where either side comes from `argocd cluster list`."""
    if removal.namespace not in ("", snapshot.namespace):
        return None
    for name, secret in snapshot.of(SECRET).items():
        cluster = text_at(secret, "stringData", "name")
        has_server = bool(removal.server) and server_of(secret) == removal.server
        if LISTED in secret and (has_server or removal.name == cluster):
            return name
        if has_server and removal.name == f"cluster-{cluster}":
            return name
    return None


def _is_visible(kind: GroupKind, obj: Object, access: Visibility) -> bool:
    if kind == APP_PROJECT:
        return access.project(object_name(obj).name)
    return access.appset(obj) if kind == APPLICATION_SET else kind != APPLICATION or access.application(obj)
