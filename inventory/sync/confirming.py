"""Checks what a list of Argo CD's API would erase, by asking Argo CD about each such object.

Its lists come from a cache and leave out what the token may not get, so one can be short or old and still look whole.
"""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import monotonic

from inventory.argocd.clusters import IN_CLUSTER_SERVER, RegisteredCluster
from inventory.argocd.rbac.rights import cluster_object
from inventory.argocd.settings import SETTINGS_CONFIG_MAP, ArgoSettings
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION,
    APPLICATION_SET,
    SECRET,
    Object,
    ObjectName,
    map_at,
    object_name,
    text_at,
)
from inventory.sources.source import GRANT_READ_ONLY, ArgoCdSource, Unconfirmed
from inventory.sync import store
from inventory.sync.kinds import Kind
from inventory.sync.records import Record, version_of
from inventory.wording import counted

ASKING_SECONDS = 60  # for each kind in one sync; the next sync goes on with the rest
_AT_ONCE, _ROUND = 4, 100
_CAUSES_NAMED = 3
# For each kind, its resource in an RBAC policy and the name that stands for all of its objects.
LISTED_KINDS = {
    APPLICATION: ("applications", "*/*"),
    APPLICATION_SET: ("applicationsets", "*/*"),
    APP_PROJECT: ("projects", "*"),
    SECRET: ("clusters", "*"),
}
_IN_CLUSTER_ENABLED = "cluster.inClusterEnabled"
_CONTRADICTED = (
    "Argo CD's list disagrees with its answer for one of them, so the list is old or incomplete; "
    "if that lasts, look for a cache in front of argocd-server, or restart it"
)
_DENIED = f"Argo CD denies access; {GRANT_READ_ONLY}"
_NOT_ASKED = "Argo CD has not been asked about each yet; the next sync goes on"


def _check_cluster(api: ArgoCdSource, server: str, project: str = "", may_be_denied: bool = True) -> None:
    """Raises unless the list is right about a cluster, whether it has it or not."""
    if not api.agrees_with_list(server):
        raise Unconfirmed(_CONTRADICTED)
    # With no project and the server still listed, the cluster was only renamed.
    if may_be_denied and (project or not api.lists_cluster(server)):
        name = cluster_object(project, server)
        if not (api.may_get("clusters", "*") and api.may_get_cluster(name)):
            raise Unconfirmed(_DENIED)


def with_own_cluster(api: ArgoCdSource, config_map: Object, before: ArgoSettings) -> tuple[Object, str]:
    """Says in `argocd-cm` whether `in-cluster` is enabled, which only the list of clusters shows.

    If a change of that cannot be confirmed, the setting stays as it was, and the second value says why.
    """
    data = map_at(config_map, "data")
    if object_name(config_map).name != SETTINGS_CONFIG_MAP or data.get(_IN_CLUSTER_ENABLED) == "false":
        return config_map, ""
    was_enabled = before.settings.get(_IN_CLUSTER_ENABLED) != "false"
    is_enabled, doubt = api.lists_cluster(IN_CLUSTER_SERVER), ""
    try:
        if is_enabled != was_enabled:
            # In a first sync it has never been seen, like any other cluster that is denied from the start.
            _check_cluster(api, IN_CLUSTER_SERVER, may_be_denied=bool(before.settings))
            is_enabled = is_enabled or not api.may_get("clusters", "*")
    except Unconfirmed as error:
        is_enabled = was_enabled
        doubt = f"`in-cluster` still counts as {'enabled' if was_enabled else 'disabled'}: {error}"
    return config_map if is_enabled else {**config_map, "data": {**data, _IN_CLUSTER_ENABLED: "false"}}, doubt


class ListCheck:
    """Checks one list. Make it before the list is asked for: what the stream stores later says nothing about it."""

    def __init__(self, api: ArgoCdSource, instance_id: int, kind: Kind, argo: ArgoSettings) -> None:
        self._api, self._kind, self._argo = api, kind, argo
        self._store = store.Store(instance_id, kind)
        self._stored, deleted = self._store.versions()
        self._known = deleted | self._stored
        self._newest = max(self._known.values(), default=0)
        self._is_restored = self._is_old = False
        self._seconds_left: float = ASKING_SECONDS
        self._doubts: Counter[str] = Counter()
        self._resource, everything = LISTED_KINDS[kind.group_kind]
        self._sees_all, self._rights_unknown = False, ""
        try:
            self._sees_all = api.may_get(self._resource, everything)
        except Unconfirmed as error:
            self._rights_unknown = str(error)

    def believed(self, records: Sequence[Record], list_version: int) -> list[Record]:
        """Leaves out the listed copies that would turn the stored state back, unless Argo CD confirms them."""
        suspects = self._suspects(records, list_version)
        held = set()
        for record in suspects:
            started = monotonic()
            try:
                self._confirm(record)
            except Unconfirmed as error:
                held.add(record.name)
                self._doubts[str(error)] += 1
            self._seconds_left -= monotonic() - started
        return [each for each in records if each.name not in held]

    def _suspects(self, records: Sequence[Record], list_version: int) -> list[Record]:
        if self._kind.group_kind == SECRET:
            # The list of clusters has no version, so any change could be an old state.
            stored = self._store.records([each.name for each in records]) if self._stored else {}
            digests = {each.digest for each in stored.values()}
            return [each for each in records if self._stored and self._store.concealed(each).digest not in digests]
        is_behind = list_version < self._newest
        return [
            each
            for each in records
            if (each.version < self._known[each.name] if each.name in self._known else is_behind)
        ]

    def _confirm(self, record: Record) -> None:
        if self._is_restored:
            return
        if self._is_old or self._seconds_left <= 0:
            raise Unconfirmed(_CONTRADICTED if self._is_old else _NOT_ASKED)
        obj = record.obj
        if self._kind.group_kind == SECRET:
            self._is_old = not self._api.agrees_with_list(text_at(obj, "stringData", "server"))
        elif (current := self._api.current(obj)) is None:
            self._is_old = True
        elif record.name in self._known:
            # Versions fall only when etcd is restored or replaced, so one object settles it for all.
            self._is_restored = version_of(current) < self._known[record.name]
            self._is_old = not self._is_restored
        else:
            self._is_old = version_of(current) != record.version
        if self._is_old:
            raise Unconfirmed(_CONTRADICTED)

    def confirm_none(self) -> None:
        """For a first list that is empty. If it were wrong, History would later show every object as new."""
        if not self._stored:
            self._api.confirm_none(self._resource)

    def gone(self, seen: Collection[ObjectName]) -> list[ObjectName]:
        """Those of the stored objects that the list lacks and that Argo CD confirms to be gone."""
        missing = [name for name in self._stored if name not in seen]
        if self._rights_unknown:
            self._doubts.update(self._rights_unknown for _ in missing)
            return []
        random.shuffle(missing)  # so that those with no answer do not take up every sync's time
        records = (each for names in store.batched(missing) for each in self._store.records(names).values())
        objects = filter(self._is_in_visible_project, (each.obj for each in records))
        why_kept = partial(self._why_kept, ends_at=monotonic() + self._seconds_left)
        gone: list[ObjectName] = []
        with ThreadPoolExecutor(_AT_ONCE, "confirm") as threads:
            for batch in store.batched(objects, _ROUND):
                causes = list(threads.map(why_kept, batch))
                gone += [object_name(obj) for obj, cause in zip(batch, causes, strict=True) if not cause]
                self._doubts.update(filter(None, causes))
                if all(causes):  # the rest would fare no better
                    self._doubts.update([causes[-1] for _ in objects])
        return sorted(gone)

    def _is_in_visible_project(self, obj: Object) -> bool:
        """Losing the right to a project with thousands of apps takes one request."""
        if self._kind.group_kind not in (APPLICATION, APPLICATION_SET):
            return True
        spec = map_at(obj, "spec") if self._kind.group_kind == APPLICATION else map_at(obj, "spec", "template", "spec")
        try:
            if self._api.may_get(self._resource, f"{text_at(spec, 'project') or 'default'}/*"):
                return True
            self._doubts[_DENIED] += 1
        except Unconfirmed as error:
            self._doubts[str(error)] += 1
        return False

    def _why_kept(self, obj: Object, ends_at: float) -> str:
        """Empty for an object that is gone."""
        if monotonic() >= ends_at:
            return _NOT_ASKED
        try:
            if self._kind.group_kind != SECRET:
                return _CONTRADICTED if self._api.current(obj) else ""
            cluster = RegisteredCluster.from_secret(obj)
            if cluster.server:
                _check_cluster(self._api, cluster.server, cluster.project)
        except Unconfirmed as error:
            namespace, param = object_name(obj).namespace, self._kind.namespaces_param
            if not param or namespace == self._argo.namespace:
                return str(error)
            # Argo CD refuses every question about a namespace that it does not serve.
            if self._argo.serves(namespace, param):
                return f"{error}. If Argo CD no longer serves their namespace, set `{param}` in the instance's `params`"
        return ""

    def shortfall(self) -> str:
        """Says why the stored objects may differ from Argo CD's, and what to do; empty if nothing suggests that."""
        noun, lines = self._resource.removesuffix("s"), []
        for cause, number in self._doubts.most_common(_CAUSES_NAMED):
            lines.append(f"{counted(number, noun)} may be old or gone: {cause}")
        if self._rights_unknown and not lines:
            lines.append(f"the list of {self._resource} may be incomplete: {self._rights_unknown}")
        elif not self._rights_unknown and not self._sees_all:
            lines.append(f"the token may not get all {self._resource}; give its account `role:readonly`")
        return "\n".join(lines)
