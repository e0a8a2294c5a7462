"""The resources that a change to AppProjects would forbid."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np

from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.projects import ProjectRules
from inventory.argocd.resource_rows import Violations
from inventory.index.instances import Contents
from inventory.index.table import Entry
from inventory.kube.objects import GroupKind, Object
from inventory.projects.needs import destination_of, needs_of, projects_by_name
from inventory.projects.tightening import refusals
from inventory.query.fleet import Fleet
from inventory.query.rows import resource_rows
from inventory.query.selection import Selection, select

_STOPS_THE_APP = ", so the app cannot sync"
_RESOURCE_KEYS = ("group_kind", "namespace", "name")


class _ProjectChecker:
    """Checks apps against one project's rules, with caching. `rules` is None if the project does not exist."""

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
        """Yields why each resource of an app is forbidden, or "". A forbidden app forbids them all."""
        if self._rules is None:
            yield from [f"project {self._name} does not exist{_STOPS_THE_APP}"] * len(resources)
            return
        outline, cluster = entry.outline, destination_of(entry, self._contents.places.registry)
        about_app = (
            self._rules.refuses_app_namespace(entry.namespace, self._contents.namespace),
            *(self._rules.refuses_repo(source["repo"]) for source in outline["sources"]),
            self._destination(cluster.name, cluster.server, outline["destination_namespace"]),
        )
        stops_all = next((reason + _STOPS_THE_APP for reason in about_app if reason), "")
        for kind, namespace, name in resources:
            yield (
                stops_all
                or self._kind(kind, "" if namespace else name, bool(namespace))
                or (namespace and self._destination(cluster.name, cluster.server, namespace))
            )


def _newly_forbidden(
    selection: Selection, old: _ProjectChecker | None, new: _ProjectChecker
) -> Iterator[tuple[int, str]]:
    frame = selection.frame
    for slot in frame.order[selection.apps.take(frame.order)].tolist():
        entry, rows = frame.entries[slot], frame.resources_of(np.array([slot]))
        resources = list(zip(*(frame[key].values(rows) for key in _RESOURCE_KEYS), strict=True))
        already = old.reasons(entry, resources) if old else [""] * len(resources)
        for row, was, reason in zip(rows.tolist(), already, new.reasons(entry, resources), strict=True):
            if reason and not was:
                yield row, reason


def new_violations(
    fleet: Fleet, instance: str, projects: Mapping[str, Object], settings: Mapping[str, str]
) -> Violations:
    """Finds the resources that are permitted now, but not under these projects and this argocd-cm.

    `projects` are all that the instance would have, by name. Only the viewer's apps are checked.
    """
    contents = fleet.instances[instance].contents
    now, registered = projects_by_name(contents), contents.places.registry.clusters
    reasons: dict[int, str] = {}
    unlisted = {}
    for name in sorted({*now, *projects}):
        before = ProjectRules.of(now[name], now, contents.argo.settings) if name in now else None
        after = ProjectRules.of(projects[name], projects, settings) if name in projects else None
        if before == after:
            continue
        # Where the project is not stored, it may only be unread, so all that the new one forbids is reported.
        selection, old = (
            select(fleet, instance=instance, project=name),
            _ProjectChecker(name, before, contents) if before else None,
        )
        reasons.update(_newly_forbidden(selection, old, _ProjectChecker(name, after, contents)))
        if after:
            needs = needs_of(selection, instance)
            reported = {each.removesuffix(_STOPS_THE_APP) for each in reasons.values()}
            reported.update(refusals(before, needs, registered) if before else ())
            if further := [each for each in refusals(after, needs, registered) if each not in reported]:
                unlisted[name] = further
    rows: list[Any] = list(resource_rows(fleet, np.array(list(reasons), np.int64))) if reasons else []
    return Violations([row | {"reason": reason} for row, reason in zip(rows, reasons.values(), strict=True)], unlisted)
