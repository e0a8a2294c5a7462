"""`argoview plan`."""

from pathlib import Path
from typing import Annotated

import typer

from argoview.cli import console
from argoview.cli.commits import commit_in
from argoview.cli.output.formats import Gate, Output, PlanFormat, finish
from argoview.cli.remote import Server
from argoview.cli.remote_presents import remote_presents
from argoview.cli.rendering import NoFetch, Repos, Sources, repo_folders
from argoview.database import migrate
from decisions.base.errors import Unknown
from decisions.git.folders import Folders
from decisions.plan import engine, gate
from decisions.plan.inputs.changes import change_of_commit
from decisions.plan.model import Present
from decisions.plan.reply import reply_of
from decisions.plan.without_instance import plan_without_instance
from decisions.service.presents import no_instance, stored_presents
from inventory.query.fleet import FleetOnDemand


def _local_presents(instances: list[str]) -> list[Present]:
    migrate()
    return stored_presents(FleetOnDemand(), instances)


def plan(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The repository after the change, as it stands.")
    ] = Path(),
    base: Annotated[
        str, typer.Option(metavar="REV", help="The commit before it; else the merge base with the branch.")
    ] = "",
    before: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder with the files as they were.")] = None,
    urls: Annotated[
        list[str] | None, typer.Option("--url", metavar="URL", help="How Applications name it; else its git remotes.")
    ] = None,
    branch: Annotated[str, typer.Option(metavar="NAME", help="Where the change lands; else the default branch.")] = "",
    instances: Annotated[
        list[str] | None, typer.Option("--instance", metavar="NAME", help="Only this instance; else all that read it.")
    ] = None,
    repos: Repos = None,
    no_fetch: NoFetch = False,
    fail_on: Gate = None,
    output: Output = PlanFormat.table,
    server: Server = "",
) -> None:
    """What a commit will create, change and destroy, on every cluster. Nothing is applied."""
    folders = repo_folders(repos)
    sources = Sources(folders, no_fetch)
    try:
        commit = commit_in(folder, base, before, urls or (), branch)
        change = change_of_commit(commit, sources.all, Folders(folders, sources.at_hand))
        presents = remote_presents(server, instances or []) if server else _local_presents(instances or [])
        if presents and not commit.urls:
            console.fail("the repository has no git remote; give the URL that its Applications name with --url")
        with sources.tools() as tools:
            result = (
                engine.plan(change, presents, tools)
                if presents
                else plan_without_instance(change, not urls, no_instance(), tools)
            )
    except Unknown as problem:
        console.fail(f"{folder} cannot be read: {problem}", gate.UNKNOWN)
    finish(reply_of(result), output, fail_on)
