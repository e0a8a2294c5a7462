"""The command `suggest-project`."""

from typing import Annotated

import typer
from django.http import Http404

from argoview.cli.console import fail, say
from argoview.cli.escaping import escaped_yaml
from argoview.cli.options import Server
from argoview.cli.remote import call, local_fleet
from inventory.formats.yaml_writer import as_yaml
from inventory.kube.objects import annotations_of
from inventory.projects import suggestion


def suggest_project(
    name: Annotated[str, typer.Argument(help="The AppProject.")],
    instance: Annotated[str, typer.Option(metavar="NAME", help="Its instance, if there are several.")] = "",
    server: Server = "",
) -> None:
    """Print the tightest AppProject that permits all that the project deploys today."""
    params = {"project": [name], "instance": [instance]}
    try:
        if server:
            project = call(server, "projects/suggestion/", params).json()
        else:
            project, _ = suggestion.suggest_project(local_fleet(), suggestion.SuggestionFilters.criteria(params))
    except Http404:
        fail(f"there is no project `{name}`{f' in `{instance}`' if instance else ''}; `argoview projects` lists them")
    print(escaped_yaml(as_yaml(project)), end="")
    if warning := annotations_of(project).get(suggestion.WARNING_ANNOTATION):
        say(f"warning: {warning}")
