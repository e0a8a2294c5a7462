"""What a generator may consult."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from decisions.appset.generators.secrets import ClusterSecrets
from decisions.base.errors import Unknown, within
from decisions.base.limits import MAX_APPLICATIONS, STEPS_PER_APPSET, STEPS_PER_REQUEST, Budget
from decisions.base.snapshot import Snapshot
from decisions.base.visibility import Visibility
from decisions.forges.services import Services
from decisions.git.tree import NoRepositories, Repositories, Tree
from decisions.languages.templates.go.values import StringMap
from decisions.languages.templates.renderer import Params, Renderer
from inventory.kube.objects import APP_PROJECT, SECRET, GroupKind, Object
from inventory.secrets.concealer import Concealer
from inventory.warnings import Caveat, WarningCode


def add_warning(warnings: list[Caveat], warning: Caveat) -> None:
    """Adds the warning, or replaces the one with its code: a matrix can give one for each of its rows."""
    codes = [each["code"] for each in warnings]
    if warning["code"] in codes:
        warnings[codes.index(warning["code"])] = warning
    else:
        warnings.append(warning)


@dataclass(frozen=True)
class Environment:
    """Holds the snapshot, repositories, services, rights and budget that all ApplicationSets of one request share."""

    snapshot: Snapshot
    repositories: Repositories = field(default_factory=NoRepositories)
    access: Visibility = field(default_factory=Visibility)
    has_instance: bool = True  # without one, the snapshot holds only what the manifest brought
    budget: Budget = field(default_factory=lambda: Budget(STEPS_PER_REQUEST))
    # The `repository_key`s that `repositories` gives in a changed state, which Argo CD has not seen.
    changed_repositories: frozenset[str] = frozenset()
    services: Services = field(default_factory=Services)
    # Takes a URL and a branch. Gives this side of the commit that is being planned, if it lands there.
    planned_tree: Callable[[str, str], Tree | None] = field(default=lambda url, branch: None)

    @cached_property
    def secrets(self) -> ClusterSecrets:
        return ClusterSecrets(self.snapshot.in_namespace(SECRET, self.snapshot.namespace))

    def for_manifest(self) -> "Environment":
        """Gives a copy in which a manifest's ApplicationSets share one budget, which bounds its memory."""
        return replace(self, budget=Budget(STEPS_PER_APPSET, applications=MAX_APPLICATIONS))

    def require_readable(self, kind: GroupKind) -> None:
        if kind in self.snapshot.unreadable:
            raise Unknown(f"the instance's {kind.kind}s are not all known: {self.snapshot.unreadable[kind]}")

    def require_all_clusters(self) -> None:
        if not self.access.all_clusters:
            raise Unknown(
                "it reads the clusters, and you may not see all of them; the others' Applications would look deleted"
            )
        self.require_readable(SECRET)

    def has_project(self, name: str) -> bool | None:
        """Tells whether the project exists; None if that is unknown or hidden from the viewer."""
        if not self.has_instance or not self.access.project(name):
            return None
        projects = self.snapshot.of(APP_PROJECT)
        if self.snapshot.get(APP_PROJECT, self.snapshot.namespace, name):
            return True
        if APP_PROJECT in self.snapshot.unreadable:
            return None
        # Files may leave out all projects, or just the one that Argo CD makes by itself.
        return None if self.snapshot.imported and (not projects or name == "default") else False


@dataclass(frozen=True)
class Context:
    """Holds what the generators of one ApplicationSet use, and collects their warnings."""

    environment: Environment
    renderer: Renderer
    name: str  # the ApplicationSet's
    spec: Object
    concealer: Concealer
    warnings: list[Caveat] = field(default_factory=list)

    def warn(self, code: WarningCode, message: str) -> None:
        add_warning(self.warnings, code.warning(message))

    @property
    def go_template(self) -> bool:
        return self.renderer.go_template

    def add_values(self, params: Params, values: dict[str, str]) -> None:
        if self.go_template:
            if values:
                params["values"] = StringMap(values)
        else:
            params.update((f"values.{key}", value) for key, value in values.items())

    def add_rendered_values(self, params: Params, spec: dict[str, Any]) -> Params:
        """Renders `values` into the parameters. A value cannot refer to another value."""
        rendered = {}
        for key, text in spec.get("values", {}).items():
            with within("values", key):
                rendered[key] = self.renderer.render(text, params)
        self.add_values(params, rendered)
        return params
