"""`argoview tools`: installs the Helm and kustomize that the instances render with."""

from typing import Annotated

import typer

from argoview.cli.console import fail, say
from argoview.cli.options import Server
from argoview.cli.presents import ReadArgoCd, chosen_presents
from decisions.base.errors import EvaluationStopped
from decisions.render.releases import install_release, nearest_release
from inventory.argocd.bundled import PROGRAMS, ProgramVersion, possible_versions, registered_kustomizes
from inventory.argocd.settings import ArgoSettings
from inventory.argocd.versions import VERSION_RULE, ArgoVersion
from inventory.folders import programs_folder

app = typer.Typer(no_args_is_help=True, help="Install the programs that render sources.", rich_markup_mode=None)


def _instances(
    context: typer.Context, server: str, argocd: str, names: list[str], versions: list[str]
) -> list[ArgoSettings]:
    if versions:
        if not all(map(ArgoVersion.parse, versions)):
            fail(f"--argocd-version must be {VERSION_RULE}")
        return [ArgoSettings(version=ArgoVersion.parse(each)) for each in versions]
    return [each.snapshot.argo for each in chosen_presents(context, server, names, argocd)] or [ArgoSettings()]


def _wanted(argo: ArgoSettings) -> set[tuple[str, ProgramVersion]]:
    named = filter(None, map(ProgramVersion.find, registered_kustomizes(argo)))
    own = {(name, version) for name in PROGRAMS for version in possible_versions(name, argo)}
    return own | {("kustomize", version) for version in named}


@app.command()
def install(
    context: typer.Context,
    instances: Annotated[
        list[str] | None, typer.Option("--instance", metavar="NAME", help="Only for this instance; else for all.")
    ] = None,
    versions: Annotated[
        list[str] | None,
        typer.Option("--argocd-version", metavar="VERSION", help="For this Argo CD, in place of the instances."),
    ] = None,
    mirror: Annotated[
        str, typer.Option(envvar="ARGOVIEW_TOOLS_MIRROR", metavar="URL", help="Fetch the archives from this folder.")
    ] = "",
    server: Server = "",
    argocd: ReadArgoCd = "",
) -> None:
    """Fetch the Helm and kustomize that the instances use, and check their digests. Prints where each is."""
    if versions and (instances or argocd):
        fail(f"give {'--instance' if instances else '--argocd'} or --argocd-version, not both")
    chosen = _instances(context, server, argocd, instances or [], versions or [])
    wanted = {each for argo in chosen for each in _wanted(argo)}
    folder, failures = programs_folder(), []
    for name, version in sorted(wanted):
        try:
            release = nearest_release(name, version)
            if release.version != version:
                say(f"argoview has no digest of {name} {version}, so it takes {release.version}.")
            if not release.path_in(folder).exists():
                install_release(release, folder, mirror)
            print(release.path_in(folder))
        except EvaluationStopped as problem:
            failures.append(f"{name} {version}: {problem}")
    if failures:
        fail("; ".join(failures), 1)
