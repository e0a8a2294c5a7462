"""What each tool's module is given, and what it makes of it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from decisions.base.errors import ArgoError
from decisions.git.tree import NotListed, Repositories, Tree
from decisions.render.chart_repositories import ChartRepositories
from decisions.render.charts import Charts
from decisions.render.downloads import Downloads
from decisions.render.jobs import Rendered, RenderJob
from decisions.render.memo import Remembered
from decisions.render.programs import Program, find_program
from decisions.render.sources import BuildEnvironment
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

    def program(self, name: str) -> Program:
        return self.memo.get(("program", name), lambda: find_program(name))

    def tree(self, repositories: Repositories, url: str, revision: str) -> Tree:
        """Asks the job's repositories, and then those that the policy allows."""

        def find() -> Tree:
            try:
                return repositories.tree(url, revision)
            except NotListed:
                return self._remotes.tree(url, revision)

        return self.memo.get(("tree", self.memo.identity(repositories), url, revision), find)


@dataclass(frozen=True)
class LocatedSource:
    job: RenderJob
    spec: Object  # with the repository's overrides
    tree: Tree
    directory: str
    environment: BuildEnvironment
    is_probe: bool = False  # it is built only to see which objects there are

    def capabilities(self, options: Object) -> tuple[str, Iterable[str]]:
        """Gives the Kubernetes version and API versions for Helm. The source's own win over the cluster's."""
        version = options.get("kubeVersion") or self.job.kube_version
        found = re.match(r"\s*v?(\d+(?:\.\d+)+)", version)
        if version and not found:
            raise ArgoError(f"`{version[:100]}` is not a Kubernetes version")
        return found[1] if found else "", options.get("apiVersions") or self.job.api_versions
