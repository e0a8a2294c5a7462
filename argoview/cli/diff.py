"""`argoview diff`."""

from typing import Annotated

import typer
from django.http import Http404

from argoview.cli import console
from argoview.cli.options import Server
from argoview.cli.output.formats import Output, PlanFormat, finish
from argoview.cli.presents import ReadArgoCd, refuse_server, use_argocd
from argoview.cli.remote import local_fleet, versioned_reply
from argoview.cli.rendering import NoFetch, Sources
from decisions.plan.reply import PlanReply
from decisions.service.diffs import AppDiffs, find_app, find_deploy


def _local_reply(app: str, instance: str, number: int | None, no_fetch: bool) -> PlanReply:
    fleet = local_fleet()
    try:
        entry = find_app(fleet, app, instance)
        diffs = AppDiffs(fleet, entry)
    except Http404:
        console.fail(f"there is no Application `{app}`; `argoview applications` lists them")
    if number is None:
        return diffs.pending()
    deploy, sources = find_deploy(entry, number), Sources({}, no_fetch)
    with sources.tools() as tools:
        return diffs.deploy(deploy, sources.all, tools)


def diff(
    context: typer.Context,
    app: Annotated[str, typer.Argument(help="The Application, as `name` or `namespace/name`.")],
    deploy: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Show this past deploy, by its id in Argo CD's history.")
    ] = None,
    instance: Annotated[str, typer.Option(metavar="NAME", help="Its instance, if several have that name.")] = "",
    no_fetch: NoFetch = False,
    output: Output = PlanFormat.table,
    server: Server = "",
    argocd: ReadArgoCd = "",
) -> None:
    """What an Application's pending sync would change and prune, or what a past deploy changed."""
    if argocd:
        refuse_server(context)
        context.with_resource(use_argocd(argocd))
    if server and not argocd:
        given = {"app": app, "instance": instance, "deploy": "" if deploy is None else str(deploy)}
        reply = versioned_reply(server, "diff/", params={name: [value] for name, value in given.items() if value})
    else:
        reply = _local_reply(app, instance, deploy, no_fetch)
    finish(reply, output, None)
