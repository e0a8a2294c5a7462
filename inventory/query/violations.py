"""The resources that a change to AppProjects would forbid."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from inventory.argocd.clusters import ClusterRegistry, RegisteredCluster, UnknownDestination
from inventory.argocd.projects import ProjectRules
from inventory.index.instances import Contents
from inventory.index.table import Entry
from inventory.kube.objects import APP_PROJECT, GroupKind, Object
from inventory.query.answer import Row
from inventory.query.fleet import Fleet
from inventory.query.resources import resource_rows

_RESOURCE_KEYS = ("group_kind", "namespace", "name")


def projects_by_name(contents: Contents) -> dict[str, Object]:
    return {project["metadata"]["name"]: project for project in contents.all_own(APP_PROJECT)}


def destination_of(entry: Entry, registry: ClusterRegistry) -> RegisteredCluster:
    """The cluster that a project's `destinations` are compared with; as written if it is not registered."""
    outline = entry.outline
    name, server = outline["destination_name"], outline["destination_server"]
    try:
        return registry.resolve(name, server)
    except UnknownDestination:
        return RegisteredCluster(name, server.rstrip("/"))


class _Judge:
    """One project's rules, with each question worked out once. With no rules, the project does not exist."""

    def __init__(self, name: str, rules: ProjectRules | None, contents: Contents) -> None:
        self._name, self._rules, self._contents = name, rules, contents
        self._destination, self._kind = cache(self._refuses_destination), cache(self._refuses_kind)

    def _refuses_destination(self, name: str, server: str, namespace: str) -> str:
        assert self._rules
        registered = self._contents.places.registry.clusters
        return self._rules.refuses_destination(RegisteredCluster(name, server), namespace, registered)

    def _refuses_kind(self, kind: GroupKind, name: str, namespaced: bool) -> str:
        assert self._rules
        return self._rules.refuses_kind(kind, name, namespaced)

    def reasons(self, entry: Entry, resources: list[tuple[GroupKind, str, str]]) -> Iterator[str]:
        """For each resource of an app, why it is forbidden. What is wrong with the app stops them all."""
        if self._rules is None:
            yield from [f"project {self._name} does not exist, so the app cannot sync"] * len(resources)
            return
        outline, cluster = entry.outline, destination_of(entry, self._contents.places.registry)
        about_app = (
            self._rules.refuses_app_namespace(entry.namespace, self._contents.namespace),
            *(self._rules.refuses_repo(source["repo"]) for source in outline["sources"]),
            self._destination(cluster.name, cluster.server, outline["destination_namespace"]),
        )
        stops_all = next((f"{reason}, so the app cannot sync" for reason in about_app if reason), "")
        for kind, namespace, name in resources:
            yield (
                stops_all
                or self._kind(kind, "" if namespace else name, bool(namespace))
                or (namespace and self._destination(cluster.name, cluster.server, namespace))
            )


def new_violations(
    fleet: Fleet, instance: str, projects: Mapping[str, Object], settings: Mapping[str, str]
) -> list[Row]:
    """`resources/` rows, with `reason`, that are permitted now but not under these projects and this argocd-cm.

    `projects` are all that the instance would have, by name. Only the viewer's apps are judged.
    """
    frame, contents = fleet.frame, fleet.instances[instance].contents
    now = projects_by_name(contents)
    rows, reasons = [], []
    for name in sorted({*now, *projects}):
        before = ProjectRules.of(now[name], now, contents.argo.settings) if name in now else None
        after = ProjectRules.of(projects[name], projects, settings) if name in projects else None
        if before == after:
            continue
        # Where the project is not stored, it may only be unread, so all that the new one forbids is news.
        old, new = before and _Judge(name, before, contents), _Judge(name, after, contents)
        mine = fleet.visible & frame["instance"].among([instance]) & frame["project"].among([name])
        for slot in frame.order[mine.take(frame.order)].tolist():
            entry, positions = frame.entries[slot], frame.resources_of(np.array([slot]))
            resources = list(zip(*(frame[key].values(positions) for key in _RESOURCE_KEYS), strict=True))
            already = old.reasons(entry, resources) if old else [""] * len(resources)
            for position, was, reason in zip(positions.tolist(), already, new.reasons(entry, resources), strict=True):
                if reason and not was:
                    rows.append(position)
                    reasons.append(reason)
    found = resource_rows(fleet, np.array(rows, np.int64))
    return [row | {"reason": reason} for row, reason in zip(found, reasons, strict=True)]
