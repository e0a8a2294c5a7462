"""The commands that are no lists. Typer makes them from their functions."""

import os
from importlib import import_module
from typing import NamedTuple

import typer

from argoview.cli.options import Server
from argoview.cli.startup import start_django
from inventory.discovery import Extension
from inventory.system.lifetime import stop_programs_on_ctrl_c

_NO_LISTS: tuple[Extension, ...] = ("lists", "panels")


class TyperCommand(NamedTuple):
    place: str  # its module under `argoview.cli`, and its function or Typer app there
    left_out: tuple[Extension, ...] = ()


COMMANDS = {
    "demo": TyperCommand("serving.demo"),
    "serve": TyperCommand("serving.serve"),
    "sync": TyperCommand("loading.sync", _NO_LISTS),
    "watch": TyperCommand("serving.watch", _NO_LISTS),
    "import": TyperCommand("loading.import_files", _NO_LISTS),
    "explain": TyperCommand("explain.explain"),
    "diff": TyperCommand("diff.diff", _NO_LISTS),
    "preview": TyperCommand("preview.preview", _NO_LISTS),
    "whatif": TyperCommand("preview.whatif", _NO_LISTS),
    "plan": TyperCommand("plan.plan", _NO_LISTS),
    "rollout": TyperCommand("rollout.rollout"),
    "suggest-project": TyperCommand("projects.suggest_project"),
    "token": TyperCommand("tokens.app", _NO_LISTS),
    "tools": TyperCommand("tools.app", _NO_LISTS),
    "forget": TyperCommand("loading.forget", _NO_LISTS),
    "migrate": TyperCommand("loading.migrate", _NO_LISTS),
}


def _take_server(server: Server = "") -> None:
    if server:
        os.environ["ARGOVIEW_SERVER"] = server


def build_app(name: str) -> typer.Typer:
    """Makes an app with that one command."""
    stop_programs_on_ctrl_c()
    start_django(COMMANDS[name].left_out)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_take_server)
    module, _, attribute = COMMANDS[name].place.partition(".")
    command = getattr(import_module(f"argoview.cli.{module}"), attribute)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command(name)(command)
    return app
