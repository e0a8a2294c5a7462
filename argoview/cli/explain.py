"""The command `explain`."""

from enum import StrEnum
from typing import Annotated

import typer
from django.http import Http404

from argoview.cli import console
from argoview.cli.options import Server
from argoview.cli.remote import json_reply, local_fleet
from decisions.service.explain_reply import ExplainReply, explain_reply


class ExplainFormat(StrEnum):
    text = "text"
    json = "json"


def explain(
    appset: Annotated[str, typer.Argument(help="The ApplicationSet, as `name` or `namespace/name`.")],
    cluster: Annotated[str, typer.Argument(help="The cluster's name or server URL.")],
    instance: Annotated[str, typer.Option(metavar="NAME", help="Their instance, if there are several.")] = "",
    output: Annotated[ExplainFormat, typer.Option("--output", "-o")] = ExplainFormat.text,
    server: Server = "",
) -> None:
    """Whether a cluster has or gets an ApplicationSet's Application, and why."""
    params = {"appset": [appset], "cluster": [cluster], **({"instance": [instance]} if instance else {})}
    reply: ExplainReply
    try:
        if server:
            reply = json_reply(server, "explain/", 1, ExplainReply.__required_keys__, params)
        else:
            reply = explain_reply(local_fleet(), params)
    except Http404:
        console.fail(f"there is no ApplicationSet `{appset}`; `argoview applicationsets` lists them")
    if output is ExplainFormat.json:
        print(console.json_text(reply, indent=True))
    else:
        print(f"{appset} on {cluster}: {reply['summary']}")
        for reason in reply["reasons"]:
            print(f"  {reason[:1].upper()}{reason[1:]}.")
    console.warn(reply["warnings"])
