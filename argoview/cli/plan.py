"""`argoview plan`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from django.utils import timezone

from argoview.cli import console
from argoview.cli.commits import commit_in
from argoview.cli.plan_output import PlanFormat, print_plan
from argoview.cli.preview import NoFetch, Repos, repo_folders, source_renderer
from argoview.cli.remote import Server
from argoview.cli.remote_targets import remote_targets
from argoview.database import migrate
from decisions.base.errors import Unknown
from decisions.git.folders import Folders
from decisions.impact import gate
from decisions.impact.plan import engine
from decisions.impact.plan.assembly import plan_reply
from decisions.impact.plan.offline import plan_without_instance
from decisions.impact.plan.presentation import plan_status
from decisions.impact.plan.target import Target
from decisions.render.fetching import FetchPolicy
from decisions.service.plan import stored_targets
from decisions.service.stored_state import own_concealer
from inventory.folders import cache_folder
from inventory.query.fleet import FleetOnDemand
from inventory.sources.config import current_config


def _local_targets(instances: list[str]) -> list[Target]:
    migrate()
    return list(stored_targets(FleetOnDemand(), instances))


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
    fail_on: Annotated[
        gate.FailOn | None,
        typer.Option(help="Exit with 3 on any deletion, or on lost data. An error gives 1, an unknown 4."),
    ] = None,
    output: Annotated[PlanFormat, typer.Option("--output", "-o")] = PlanFormat.table,
    server: Server = "",
) -> None:
    """What a commit will create, change and destroy, on every cluster. Nothing is applied."""
    config, folders = current_config(), repo_folders(repos)
    policy = FetchPolicy(config.repositories, anywhere=not no_fetch)
    others, at_hand = (
        Folders(folders, each.repositories(cache_folder())) for each in (policy, replace(policy, anywhere=False))
    )
    try:
        commit = commit_in(folder, base, before, urls or (), branch)
        targets = remote_targets(server, instances or []) if server else _local_targets(instances or [])
        if targets and not commit.urls:
            console.fail("the repository has no git remote; give the URL that its Applications name with --url")
        with console.progress() as progress, source_renderer(policy) as renderer:
            tools = engine.Tools(renderer, others, at_hand, timezone.now(), progress, own_concealer())
            record = (
                engine.plan(commit, targets, tools)
                if targets
                else plan_without_instance(commit, not urls, config.data_kinds, tools)
            )
    except Unknown as problem:
        console.fail(f"{folder} cannot be read: {problem}", gate.UNKNOWN)
    reply = plan_reply(record)
    print_plan(reply, output)
    status, why = plan_status(reply, fail_on)
    if status:
        sys.stdout.flush()
        console.fail(why, status)
