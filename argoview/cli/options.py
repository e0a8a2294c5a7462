"""The option that most commands share."""

from typing import Annotated

import typer

from argoview.cli.front import SERVER_HELP

Server = Annotated[str, typer.Option(envvar="ARGOVIEW_SERVER", metavar="URL", help=SERVER_HELP)]
