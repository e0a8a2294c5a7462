"""`argoview preview` and `argoview whatif`."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from argoview.cli import console, replies
from argoview.cli.manifests import as_request_text, read_manifest
from argoview.cli.remote import Server, ask, json_reply, local_fleet
from argoview.cli.unrendered import PassedOver
from decisions.appset.generators.registry import inputs_of
from decisions.base.snapshot import Snapshot
from decisions.git.folders import Folders
from decisions.impact import gate
from decisions.impact.gate import FailOn
from decisions.impact.overlay import ObjectToRemove, is_judged
from decisions.impact.rendering import LiveResources, with_manifests
from decisions.impact.reply import CommonReply, PreviewReply, Reply, WhatIfReply
from decisions.render.confinement import handling_gaps
from decisions.render.fetching import FetchPolicy
from decisions.render.renderer import SourceRenderer
from decisions.service.preview import PreviewService, preview_offline
from decisions.service.rights import repositories_for
from decisions.service.stored_state import own_concealer
from inventory.argocd.repositories import without_credentials
from inventory.folders import cache_folder
from inventory.kube.objects import Object, ObjectName
from inventory.sources.config import current_config

Repos = Annotated[
    list[str] | None, typer.Option("--repo", metavar="URL=DIR", help="Read this folder, as it is, for that repository.")
]
NoFetch = Annotated[bool, typer.Option("--no-fetch", help="Render only from listed repositories and the cache.")]
Gate = Annotated[
    FailOn | None,
    typer.Option(help="Exit with 3 on a deleted Application, or on lost data. An error gives 1, an unknown 4."),
]
Output = Annotated[replies.ReplyFormat, typer.Option("--output", "-o")]


def preview(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders, or - for standard input.")],
    instance: Annotated[str, typer.Option(metavar="NAME", help="Use its clusters, and compare with its apps.")] = "",
    render: Annotated[bool, typer.Option("--render", help="Also render each Application's sources.")] = False,
    no_fetch: NoFetch = False,
    repos: Repos = None,
    fail_on: Gate = None,
    output: Output = replies.ReplyFormat.table,
    server: Server = "",
) -> None:
    """The Applications that an ApplicationSet would make."""
    folders, manifest = repo_folders(repos), read_manifest(files)
    passed_over = PassedOver(manifest)
    passed_over.announce()
    repositories = repositories_for(None, "", folders)
    if server and (instance or not (folders or render)):
        if folders and any(_reads_git(each.obj) for each in manifest.objects):
            console.fail("a server reads a git generator's repository by itself, so --repo cannot stand in for it")
        reply: PreviewReply = _ask(server, "preview/", {"instance": instance, "manifest": as_request_text(manifest)})
        snapshot = Snapshot("", concealer=own_concealer())
    else:
        result = (
            PreviewService(local_fleet(), instance, folders).preview(manifest)
            if instance
            else preview_offline(manifest, repositories)
        )
        reply, snapshot = result.reply(instance), result.report.overlay.snapshot
    reply = passed_over.added_to(reply, as_unknown=fail_on is not None)
    if not render:
        _finish(reply, output, fail_on)
        return
    live = _live_resources(server, instance, reply) if instance else {}
    config = current_config()
    policy = FetchPolicy(tuple(config.repositories), anywhere=not no_fetch)
    repositories = Folders(folders, policy.repositories(cache_folder()))
    with source_renderer(policy) as renderer:
        rendered = with_manifests(
            reply, instance, renderer, repositories, snapshot.argo, snapshot.concealer, live, config.data_kinds
        )
    _finish(rendered, output, fail_on)


@contextmanager
def source_renderer(policy: FetchPolicy) -> Iterator[SourceRenderer]:
    """Whoever runs a command has chosen the repository, so a build that cannot be confined runs, with a warning."""

    def warn(gap: str) -> None:
        console.say(f"warning: builds are not confined here, so render only what you trust: {gap}")

    with handling_gaps(warn), SourceRenderer(cache_folder(), policy) as renderer:
        yield renderer


def _live_resources(server: str, instance: str, reply: PreviewReply) -> LiveResources:
    found: dict[ObjectName, list[Object]] = defaultdict(list)
    for appset in {each["appset"] for each in reply["generated"]}:
        params = {"instance": [instance], "appset": [appset], "compared": ["true"], "hook": ["false"]}
        for row in ask(server, "resources/", params).rows:
            found[ObjectName(row["app_namespace"], row["app"])].append(row)
    return dict(found)


def whatif(
    instance: Annotated[str, typer.Option(metavar="NAME", help="The instance to lay the change over.")],
    files: Annotated[list[str] | None, typer.Argument(metavar="[FILE...]", help="Objects to apply.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="KIND/[NS/]NAME", help="An object to take away.")] = None,
    before: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="The files as they were; what FILE... lacks is removed.")
    ] = None,
    repos: Repos = None,
    fail_on: Gate = None,
    output: Output = replies.ReplyFormat.table,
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
        reply: WhatIfReply = _ask(server, "whatif/", body | {"remove": remove_keys})
    else:
        reply = PreviewService(local_fleet(), instance, folders).what_if(manifest, removals).reply(instance)
    _finish(passed_over.added_to(reply, as_unknown=True), output, fail_on)


def _reads_git(appset: Object) -> bool:
    return any(inputs.repositories for inputs in inputs_of(appset))


def repo_folders(written: list[str] | None) -> dict[str, Path]:
    folders = {}
    for each in written or []:
        url, _, folder = each.partition("=")
        if not url or not folder:
            console.fail(f"--repo takes URL=DIR, not `{without_credentials(each)}`")
        folders[url] = Path(folder).expanduser()
        if not folders[url].is_dir():
            console.fail(f"--repo: {folder} is not a folder")
    return folders


def _removal(written: str) -> ObjectToRemove:
    parts = written.split("/")
    if len(parts) not in (2, 3) or not all(parts):
        console.fail(f"--remove takes KIND/NAME or KIND/NAMESPACE/NAME, not `{written}`")
    return ObjectToRemove(parts[0], parts[1] if len(parts) == 3 else "", parts[-1])


def _ask(server: str, path: str, body: dict[str, Any]) -> Any:
    """Posts to the server. Without a valid reply it exits as unknown, so that a gate stays shut."""
    return json_reply(server, path, gate.UNKNOWN, CommonReply.__required_keys__, body=body)


def _finish(reply: Reply, output: replies.ReplyFormat, fail_on: FailOn | None) -> None:
    replies.print_reply(reply, output)
    status, why = gate.exit_status(reply, fail_on)
    if status:
        sys.stdout.flush()
        console.fail(why, status)
