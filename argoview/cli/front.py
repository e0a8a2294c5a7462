"""Reads the command line from `commands.json`, which `make docs` writes from the commands and the API's filters.

So help, completion and a list from a server need neither Django nor the code of any other command.
"""

import os
from functools import cache
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import click
import orjson

DESCRIPTION = Path(__file__).with_name("commands.json")
SERVER_HELP = "Ask this server, with the token in ARGOVIEW_TOKEN."
_COMPLETING = "_ARGOVIEW_COMPLETE"  # click's own variable


class FlagDescription(TypedDict):
    names: list[str]  # none for an argument
    takes_value: bool
    help: str
    choices: NotRequired[list[str]]
    is_path: NotRequired[bool]


class CommandDescription(TypedDict):
    summary: str
    flags: list[FlagDescription]
    help: NotRequired[str]  # as Typer words it; a list has none
    commands: NotRequired[dict[str, "CommandDescription"]]
    # Of a list.
    filters: NotRequired[list[str]]  # their keys in the file's `filters`
    takes_regex: NotRequired[bool]
    modules: NotRequired[list[str]]  # all that it takes to answer it; none if it takes every module


@cache
def description() -> dict[str, Any]:
    found: dict[str, Any] = orjson.loads(DESCRIPTION.read_bytes())
    return found


def _parameter(number: int, flag: FlagDescription) -> click.Parameter:
    kind = click.Choice(flag["choices"]) if "choices" in flag else click.Path() if "is_path" in flag else None
    if not flag["names"]:
        return click.Argument([f"argument{number}"], type=kind, nargs=-1)
    if not flag["takes_value"]:
        return click.Option(flag["names"], is_flag=True, help=flag["help"])
    return click.Option(flag["names"], type=kind, multiple=True, help=flag["help"])


def _outline(name: str, command: CommandDescription) -> click.Command:
    """Has a Typer command's flags, for completion and for the list of commands. It is never run."""
    if "commands" in command:
        inner = [_outline(*each) for each in command["commands"].items()]
        return click.Group(name, inner, help=command["summary"])
    return click.Command(
        name, params=[_parameter(*each) for each in enumerate(command["flags"])], help=command["summary"]
    )


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(description()["commands"])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (found := description()["commands"].get(cmd_name)) is None:
            return None
        if "filters" not in found:
            return _outline(cmd_name, found)

        from argoview.cli.lists import list_command

        return list_command(cmd_name)


def _print_version(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked and not context.resilient_parsing:
        from importlib.metadata import version

        print(f"argoview {version('argoview')}")
        context.exit()


@click.group(cls=_Commands, name="argoview", context_settings={"max_content_width": 120})
@click.option("--server", envvar="ARGOVIEW_SERVER", show_envvar=True, metavar="URL", help=SERVER_HELP)
@click.option(
    "--version", is_flag=True, is_eager=True, expose_value=False, callback=_print_version, help="Print the version."
)
def commands(server: str | None) -> None:
    """What Argo CD deploys across a fleet, why it lands there, and what a change would do."""
    if server:
        os.environ["ARGOVIEW_SERVER"] = server


def _after_own_options(words: list[str]) -> list[str]:
    if words[:1] == ["--server"]:
        return words[2:]
    return words[1:] if words and words[0].startswith("--server=") else words


def run(words: list[str]) -> None:
    name, *rest = _after_own_options(words) or [""]
    found = description()["commands"].get(name)
    if found is None or "filters" in found or _COMPLETING in os.environ:
        commands.main(words, prog_name="argoview")
    elif rest == ["--help"]:
        print(found["help"])
        raise SystemExit(0)
    else:
        from argoview.cli.app import build_app

        build_app(name)(words, prog_name="argoview")
