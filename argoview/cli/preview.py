"""`argoview preview` and `argoview whatif`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from argoview.cli import console
from argoview.cli.commits import BeforeFolders
from argoview.cli.manifests import as_request_text, read_manifest
from argoview.cli.options import Server
from argoview.cli.output.formats import Gate, Output, PlanFormat, finish
from argoview.cli.remote import local_fleet, versioned_reply
from argoview.cli.remote_presents import remote_present
from argoview.cli.rendering import NoFetch, Repos, Sources, repo_folders
from argoview.cli.unrendered import PassedOver
from decisions.appset.generators.registry import inputs_of
from decisions.forges.services import Services
from decisions.plan import engine, gate
from decisions.plan.inputs.changes import with_repositories
from decisions.plan.inputs.overlay import ObjectToRemove, is_judged
from decisions.plan.model import Change, Sides
from decisions.plan.reply import PlanReply, reply_of
from decisions.service.presents import no_instance, stored_present
from decisions.service.preview import answer
from inventory.kube.objects import Object
from inventory.sources.config import current_config


def preview(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders, or - for standard input.")],
    instance: Annotated[str, typer.Option(metavar="NAME", help="Use its clusters, and compare with its apps.")] = "",
    render: Annotated[bool, typer.Option("--render", help="Also render each Application's sources.")] = False,
    no_fetch: NoFetch = False,
    repos: Repos = None,
    fail_on: Gate = None,
    output: Output = PlanFormat.table,
    server: Server = "",
) -> None:
    """The Applications that an ApplicationSet would make."""
    folders, manifest = repo_folders(repos), read_manifest(files)
    passed_over = PassedOver(manifest)
    passed_over.announce()
    change = Change("preview", manifest)
    if render:
        reply = _rendered(change, server, instance, folders, no_fetch)
    elif server and (instance or not folders):
        if folders and any(_reads_git(each.obj) for each in manifest.objects):
            console.fail("a server reads a git generator's repository by itself, so --repo cannot stand in for it")
        reply = versioned_reply(server, "preview/", body={"instance": instance, "manifest": as_request_text(manifest)})
    else:
        reply = answer(local_fleet() if instance else None, instance, change, folders, _services())
    finish(passed_over.added_to(reply, as_unknown=fail_on is not None), output, fail_on, is_rendered=render)


def _rendered(change: Change, server: str, instance: str, folders: Mapping[str, Path], no_fetch: bool) -> PlanReply:
    """Sources are rendered on this machine, as for a plan, so the engine runs here too."""
    if instance:
        present = remote_present(server, instance) if server else stored_present(local_fleet(), instance)
    else:
        present = no_instance(change.manifest)
    sources = Sources(folders, no_fetch)
    sides = Sides(BeforeFolders(folders, sources.at_hand, sources.all), sources.all)
    change = replace(with_repositories(change, sources.all, folders), sources=sides)
    with sources.tools() as tools:
        return reply_of(engine.plan(change, [present], tools))


def whatif(
    instance: Annotated[str, typer.Option(metavar="NAME", help="The instance to lay the change over.")],
    files: Annotated[list[str] | None, typer.Argument(metavar="[FILE...]", help="Objects to apply.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="KIND/[NS/]NAME", help="An object to take away.")] = None,
    before: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="The files as they were; what FILE... lacks is removed.")
    ] = None,
    repos: Repos = None,
    fail_on: Gate = None,
    output: Output = PlanFormat.table,
    server: Server = "",
) -> None:
    """What a change would create, alter and destroy. Nothing is applied or stored."""
    manifest = read_manifest(files or [], folders_may_be_empty=bool(before))
    passed_over = PassedOver(manifest, read_manifest(before or [], folders_may_be_empty=True))
    passed_over.announce()
    folders, removals = repo_folders(repos), [*map(_removal, remove or []), *passed_over.removals()]
    if passed_over.doubts and not removals and not any(is_judged(each.obj) for each in manifest.objects):
        console.fail(f"nothing can be judged: {'; '.join(passed_over.doubts)}", gate.UNKNOWN)
    if server and folders:
        console.fail("a server reads its repositories by itself, so --repo cannot stand in for one")
    if server:
        body = {"instance": instance, "manifest": as_request_text(manifest)}
        remove_keys = [{key: value for key, value in each._asdict().items() if value} for each in removals]
        reply = versioned_reply(server, "whatif/", body=body | {"remove": remove_keys})
    else:
        reply = answer(local_fleet(), instance, Change("whatif", manifest, removals), folders, _services())
    finish(passed_over.added_to(reply, as_unknown=True), output, fail_on)


def _services() -> Services:
    """A command may wait longer for them than a page."""
    return Services(current_config().generator_services)


def _reads_git(appset: Object) -> bool:
    return any(inputs.repositories for inputs in inputs_of(appset))


def _removal(written: str) -> ObjectToRemove:
    parts = written.split("/")
    if len(parts) not in (2, 3) or not all(parts):
        console.fail(f"--remove takes KIND/NAME or KIND/NAMESPACE/NAME, not `{written}`")
    return ObjectToRemove(parts[0], parts[1] if len(parts) == 3 else "", parts[-1])
