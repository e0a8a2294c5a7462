"""Registers the commands, in the order in which `--help` lists them."""

import os
from collections.abc import Sequence
from typing import Annotated

import typer

from argoview.cli import lists
from argoview.cli.remote import Server


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version as installed_version

        print(f"argoview {installed_version('argoview')}")
        raise typer.Exit


def argoview(
    server: Server = "",
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """What Argo CD deploys across a fleet, why it lands there, and what a change would do."""
    if server:
        os.environ["ARGOVIEW_SERVER"] = server


def _add_all_commands(app: typer.Typer) -> None:
    from argoview.cli import diff, explain, loading, plan, preview, projects, rollout, serving, tokens, tools

    app.command()(serving.demo)
    app.command()(serving.serve)
    app.command()(loading.sync)
    app.command()(serving.watch)
    app.command("import")(loading.import_files)
    lists.add_commands(app)
    app.command()(explain.explain)
    app.command()(diff.diff)
    app.command()(preview.preview)
    app.command()(preview.whatif)
    app.command()(plan.plan)
    app.command()(rollout.rollout)
    app.command()(projects.suggest_project)
    app.add_typer(tokens.app, name="token")
    app.add_typer(tools.app, name="tools")
    app.command()(loading.forget)
    app.command()(loading.migrate)


def build_app(words: Sequence[str] = ()) -> typer.Typer:
    """If the command line names a list, only that command is made. Making all would take longer than answering."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(argoview)
    name = next(iter(words[2:] if words and words[0] == "--server" else words), "")
    if command := next((each for each in lists.COMMANDS if each.name == name), None):
        lists.add_list_command(app, command)
    else:
        _add_all_commands(app)
    return app
