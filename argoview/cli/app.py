"""Registers the commands, in the order in which `--help` lists them."""

import os
from importlib.metadata import version as installed_version
from typing import Annotated

import typer

from argoview.cli import explain, lists, loading, plan, preview, projects, serving, tokens
from argoview.cli.remote import Server

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"argoview {installed_version('argoview')}")
        raise typer.Exit


@app.callback()
def argoview(
    server: Server = "",
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """What Argo CD deploys across a fleet, why it lands there, and what a change would do."""
    if server:
        os.environ["ARGOVIEW_SERVER"] = server


app.command()(serving.demo)
app.command()(serving.serve)
app.command()(loading.sync)
app.command()(serving.watch)
app.command("import")(loading.import_files)
lists.add_commands(app)
app.command()(explain.explain)
app.command()(preview.preview)
app.command()(preview.whatif)
app.command()(plan.plan)
app.command()(projects.suggest_project)
app.add_typer(tokens.app, name="token")
app.command()(loading.forget)
app.command()(loading.migrate)
