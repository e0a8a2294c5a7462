"""Finds each source of an Application, and hands it to its tool."""

from dataclasses import replace

from decisions.appset.types.schema import SOURCE
from decisions.appset.types.structs import Decoder
from decisions.base.errors import ArgoError, Unknown
from decisions.git.tree import Tree
from decisions.render.builds import Build, LocatedSource, Supplies
from decisions.render.concealing import checked_against, with_other_stand_ins
from decisions.render.directory import directory_build
from decisions.render.helm import helm_build
from decisions.render.jobs import RenderJob
from decisions.render.kustomize import kustomize_build
from decisions.render.layout import is_outside, joined, located
from decisions.render.links import refuse_outside_links
from decisions.render.sources import (
    NO_COMMIT,
    BuildEnvironment,
    instance_name,
    named_tool,
    only_lends_files,
    tool_of,
    with_overrides,
)
from inventory.argocd.application import sources_of
from inventory.kube.objects import Object, text_at

_BUILDERS = {"helm": helm_build, "kustomize": kustomize_build, "directory": directory_build}
_OTHER_COMMIT = "f" * 40


class NeedsPlugin(Unknown):
    """Only Argo CD can render the source."""


def builds_of(job: RenderJob, supplies: Supplies) -> list[list[Build]]:
    """Gives each source's build. One that uses the commit's id has a second with another id, to find those fields."""
    sources = sources_of(job.application)
    if not sources:
        raise ArgoError("it has no source")
    return [_builds(job, Decoder().decode(each, SOURCE), supplies) for each in sources if not only_lends_files(each)]


def _builds(job: RenderJob, source: Object, supplies: Supplies) -> list[Build]:
    if named_tool(source) == "plugin":
        raise _plugin(source)
    tree, path = _locate(job, source, supplies)
    refuse_outside_links(tree, job)
    directory = located(tree, path)
    if directory and directory not in tree.directories:
        raise ArgoError(f"the repository has no directory `{text_at(source, 'path')}`")
    source = with_overrides(source, tree, directory, instance_name(job.application, job.argo))
    tool = tool_of(source, tree, path, job.argo)
    if tool == "plugin":
        raise _plugin(source)
    builds: list[Build] = []
    for revision in (tree.commit or NO_COMMIT, _OTHER_COMMIT):
        environment = BuildEnvironment(job.application, source, job.argo, revision)
        found = LocatedSource(job, source, tree, path, directory, environment)
        build = _BUILDERS[tool](found, supplies)
        if not builds and (other := with_other_stand_ins(source)):
            build = checked_against(build, _BUILDERS[tool](replace(found, spec=other, is_probe=True), supplies))
        builds.append(build)
        if not environment.used_revision or source.get("chart"):
            break
    return builds


def _plugin(source: Object) -> Unknown:
    name = text_at(source, "plugin", "name")
    plugin = f"the plugin {name}" if name else "a plugin"
    return NeedsPlugin(f"its source is for {plugin}, and argoview runs no plugins")


def _locate(job: RenderJob, source: Object, supplies: Supplies) -> tuple[Tree, str]:
    url, revision, written = (text_at(source, key) for key in ("repoURL", "targetRevision", "path"))
    if source.get("chart") and not (url.startswith("oci://") and written):
        return supplies.chart_repositories.chart(url, source["chart"], revision), ""
    path = joined("", written)
    if written.startswith("/") or is_outside(path):
        raise ArgoError(f"the path `{written[:200]}` is absolute, or outside the repository")
    if url.startswith("oci://"):
        return supplies.chart_repositories.artifact(url, revision), path
    return supplies.tree(job.repositories, url, revision), path
