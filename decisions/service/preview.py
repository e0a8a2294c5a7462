"""Runs the engines on an instance's stored state, within one viewer's rights. API, pages and CLI all ask here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from django.core.exceptions import PermissionDenied
from django.http import Http404
from django.utils import timezone

from decisions.appset.explain import ClusterExplanation
from decisions.appset.generators.context import Environment
from decisions.git.tree import Repositories
from decisions.impact.manifest import Manifest
from decisions.impact.overlay import ObjectToRemove, offline_snapshot
from decisions.impact.preview import Preview, preview
from decisions.impact.report import Report
from decisions.impact.whatif import WhatIf, report_folders, report_missing_paths, what_if
from decisions.service.explanations import explain_clusters
from decisions.service.live_applications import StoredApplications
from decisions.service.rights import repositories_for, visibility_of
from decisions.service.stored_state import own_concealer, snapshot_of
from inventory.argocd.repositories import repository_key
from inventory.index.instances import InstanceView
from inventory.kube.objects import APP_PROJECT, Object, object_name
from inventory.projects.violations import new_violations
from inventory.query.caveats import caveats
from inventory.query.filters import BadQuery
from inventory.query.fleet import Fleet
from inventory.query.selection import select
from inventory.sources.config import current_config
from inventory.warnings import WarningCode
from inventory.wording import some_of

SYNC_WOULD_FAIL = WarningCode("sync-would-fail")


def preview_offline(manifest: Manifest, repositories: Repositories) -> Preview:
    environment = Environment(offline_snapshot(manifest.objects, own_concealer()), repositories, has_instance=False)
    return preview(environment, None, manifest, timezone.now())


@dataclass
class PreviewService:
    """Runs previews, what-ifs and explanations for one viewer in one instance. `folders` replace repositories."""

    fleet: Fleet
    instance: str
    folders: Mapping[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.instance not in self.fleet.instances:
            known = f"there is {', '.join(self.fleet.instances)}" if self.fleet.instances else "nothing is stored yet"
            raise BadQuery(f"bad value for `instance`: none is named `{self.instance[:64]}`; {known}")

    @property
    def view(self) -> InstanceView:
        return self.fleet.instances[self.instance]

    @cached_property
    def _environment(self) -> Environment:
        repositories = repositories_for(self.fleet, self.instance, self.folders)
        return Environment(
            snapshot_of(self.view).with_secret_names(current_config().secret_names),
            repositories,
            visibility_of(self.fleet, self.instance),
            changed_repositories=frozenset(map(repository_key, self.folders)),
            data_kinds=current_config().data_kinds,
        )

    @cached_property
    def _live(self) -> StoredApplications:
        return StoredApplications(self.fleet, self.instance)

    def _add_instance_warnings(self, report: Report) -> None:
        scope = select(self.fleet, instance=self.instance)
        report.warnings = [*caveats(scope), *report.warnings]

    def preview(self, manifest: Manifest) -> Preview:
        result = preview(self._environment, self._live, manifest, timezone.now())
        report_missing_paths(result.report, self._environment)
        self._add_instance_warnings(result.report)
        return result

    def require_all_clusters(self) -> None:
        if not self.fleet.access[self.instance].sees_all_clusters:
            raise PermissionDenied(f"A what-if needs `clusters, get` on every cluster of the instance {self.instance}.")

    def what_if(self, manifest: Manifest, removals: list[ObjectToRemove]) -> WhatIf:
        self.require_all_clusters()
        result = what_if(self._environment, self._live, manifest, removals, timezone.now())
        if self.folders:
            report_folders(result.report, self._environment, self._live, self.folders)
            report_missing_paths(result.report, self._environment)
        after = result.after
        projects = {object_name(each).name: each for each in after.in_namespace(APP_PROJECT, after.namespace)}
        forbidden, unlisted = new_violations(self.fleet, self.instance, projects, after.argo.settings)
        result.violations = forbidden
        if unlisted:
            reasons = some_of(unlisted, separator="; ")
            result.report.warn(SYNC_WOULD_FAIL, f"A sync also needs its hooks and created Namespaces, but {reasons}.")
        result.report.warn_of_lost_destinations(result.report.changes, after, self._live)
        self._add_instance_warnings(result.report)
        return result

    def appset(self, written: str) -> Object:
        """Finds an ApplicationSet by `name` or `namespace/name`. Raises Http404 if it is hidden or missing."""
        namespace, _, name = written.rpartition("/")
        if found := self.fleet.appset(self.instance, namespace or self.view.namespace, name):
            return found
        named = [obj for at, obj in self.fleet.appsets() if at == self.instance and object_name(obj).name == written]
        if len(named) > 1:
            raise BadQuery(f"bad value for `appset`: several are named `{written}`; write namespace/name")
        if not named:
            raise Http404("There is no such ApplicationSet.")
        return named[0]

    def explain(self, appset: Object, clusters: list[str]) -> list[ClusterExplanation]:
        return explain_clusters(self.fleet, self.instance, self._environment, self._live, appset, clusters)


def preview_for(fleet: Fleet, instance: str, manifest: Manifest) -> Preview:
    """Previews against the instance or, if none is named, without reading anything stored."""
    if instance:
        return PreviewService(fleet, instance).preview(manifest)
    return preview_offline(manifest, repositories_for(fleet, "", {}))
