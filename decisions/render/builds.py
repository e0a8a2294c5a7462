"""What each tool's module is given, and what it makes of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from decisions.base.errors import ArgoError
from decisions.base.memo import Remembered, memoized
from decisions.git.tree import NotListed, Repositories, Tree
from decisions.render.chart_repositories import ChartRepositories
from decisions.render.charts import Charts
from decisions.render.downloads import Downloads
from decisions.render.jobs import Rendered, RenderJob
from decisions.render.programs import Program, find_program
from decisions.render.sources import BuildEnvironment
from decisions.render.traits import Traits
from inventory.kube.objects import Object


class Build(NamedTuple):
    """One source, ready to render. Builds with one key give the same objects.

    `prepare` reads the trees and writes what is needed into a new folder. What it returns runs on another thread.
    """

    key: str
    prepare: Callable[[Path], Callable[[], Rendered]]


class Supplies:
    """What the builds of one renderer share."""

    def __init__(self, downloads: Downloads, remotes: Repositories) -> None:
        self.downloads, self._remotes, self.memo = downloads, remotes, Remembered()
        self.chart_repositories = ChartRepositories(downloads)
        self.charts = Charts(self.chart_repositories)

    @memoized
    def program(self, name: str) -> Program:
        return find_program(name)

    @memoized
    def tree(self, repositories: Repositories, url: str, revision: str) -> Tree:
        """Asks the job's repositories, and then those that the policy allows."""
        try:
            return repositories.tree(url, revision)
        except NotListed:
            return self._remotes.tree(url, revision)


@dataclass(frozen=True)
class LocatedSource:
    job: RenderJob
    spec: Object  # with the repository's overrides
    tree: Tree
    directory: str
    environment: BuildEnvironment
    is_probe: bool = False  # it is built only to see which objects there are

    def capability_flags(self, options: Object, traits: Traits, prefix: str = "--") -> list[str]:
        """Gives the Kubernetes version and API versions that a chart asks for. The source's win over the cluster's."""
        version = options.get("kubeVersion") or self.job.kube_version
        found = re.match(r"\s*v?(\d+(?:\.\d+)+)", version)
        if version and not found:
            raise ArgoError(f"`{version[:100]}` is not a Kubernetes version")
        flags = [f"{prefix}kube-version={found[1]}"] if found and Traits.KUBE_VERSION in traits else []
        if Traits.API_VERSIONS in traits:
            flags += (f"{prefix}api-versions={each}" for each in options.get("apiVersions") or self.job.api_versions)
        return flags
