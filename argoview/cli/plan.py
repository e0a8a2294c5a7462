"""`argoview plan`."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from argoview.cli import console
from argoview.cli.commenting import JobReport
from argoview.cli.commits import checkout_of, commit_in
from argoview.cli.options import Server
from argoview.cli.output.formats import Gate, Output, PlanFormat, finish, format_of, save
from argoview.cli.output.manifest_files import require_empty, write_manifests
from argoview.cli.presents import ReadArgoCd, RenderBranches, chosen_presents
from argoview.cli.rendering import NoFetch, Repos, Sources, repo_folders
from decisions.base.errors import Unknown
from decisions.git.checkouts import Checkout
from decisions.git.folders import Folders
from decisions.plan import engine, gate
from decisions.plan.accept_file import ACCEPT_FILE, Acceptance, with_lines
from decisions.plan.accepting import accept
from decisions.plan.inputs.changes import change_of_commit
from decisions.plan.inputs.pushed import pushed_from
from decisions.plan.inputs.roots import named_roots
from decisions.plan.reply import reply_of, with_notes
from decisions.plan.without_instance import plan_without_instance
from decisions.service.presents import no_instance
from inventory.wording import counted


def _write_accepted(file: Path, lines: list[Acceptance]) -> None:
    if not lines:
        console.say("No deletion or unknown stops this plan, so there is nothing to accept.")
        return
    if file.is_symlink():
        console.fail(f"{file} is a symbolic link, and is not written to")
    old = file.read_bytes().decode("utf-8-sig", "surrogateescape") if file.exists() else ""
    file.write_bytes(with_lines(old, lines).encode("utf-8", "surrogateescape"))
    console.say(f"Added {counted(len(lines), 'line')} to {file}. Commit it with the change.")


def plan(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The repository after the change, as it stands.")
    ] = Path(),
    base: Annotated[
        str, typer.Option(metavar="REV", help="Compare with this commit; else merge into the branch.")
    ] = "",
    before: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder with the files as they were.")] = None,
    urls: Annotated[
        list[str] | None, typer.Option("--url", metavar="URL", help="How Applications name it; else its git remotes.")
    ] = None,
    branch: Annotated[
        str, typer.Option(metavar="NAME", help="Where it lands; else the request's target, or the default branch.")
    ] = "",
    default_branch: Annotated[
        str, typer.Option(metavar="NAME", help="The branch that HEAD follows; else git, the CI or the remote is asked.")
    ] = "",
    instances: Annotated[
        list[str] | None, typer.Option("--instance", metavar="NAME", help="Only this instance; else all that read it.")
    ] = None,
    roots: Annotated[
        list[str] | None,
        typer.Option("--root", metavar="PATH", help="Start from this root app's folder or file, with no instance."),
    ] = None,
    root_values: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A values file for the chart that --root names.")
    ] = None,
    repos: Repos = None,
    no_fetch: NoFetch = False,
    manifests: Annotated[
        Path | None,
        typer.Option(
            "--write-manifests", metavar="DIR", help="Write each reached app's new objects to this empty folder."
        ),
    ] = None,
    fail_on: Gate = None,
    reason: Annotated[
        str | None,
        typer.Option("--accept", metavar="REASON", help=f"Add the lines that let this plan through to {ACCEPT_FILE}."),
    ] = None,
    output: Output = PlanFormat.table,
    saved: Annotated[
        list[Path] | None,
        typer.Option("--save", metavar="FILE", help="Also write the plan to this .json, .html or .md file."),
    ] = None,
    comment: Annotated[
        bool, typer.Option("--comment", help="In a CI job, keep one comment on the pull request up to date.")
    ] = False,
    server: Server = "",
    argocd: ReadArgoCd = "",
    render_branches: RenderBranches = False,
) -> None:
    """What a commit will create, change and destroy, on every cluster. Nothing is applied."""
    address = argocd or server
    scope = {"instance": instances, "root": roots, "root-values": root_values, "server": [address] if address else None}
    report = JobReport(comment, scope, checkout_of(folder, before))
    with report.noting_failure():
        if comment and reason is not None:
            console.fail("give --accept or --comment, not both: the comment would show lines that no commit has")
        files = {each: format_of(each) for each in saved or ()}
        if roots and instances:
            console.fail("give --root or --instance, not both")
        if reason is not None and not reason.strip():
            console.fail("--accept needs the reason why this is meant")
        if manifests:
            require_empty(manifests)
        folders = repo_folders(repos)
        sources = Sources(folders, no_fetch)
        try:
            commit = commit_in(folder, base, before, urls or (), branch, default_branch, not no_fetch)
            change = change_of_commit(commit, sources.all, Folders(folders, sources.at_hand))
            if checkout := None if before else Checkout.containing(folder):
                change = replace(change, pushed=cache(partial(pushed_from, checkout, commit)))
            named = named_roots(commit, roots or [], root_values or [])
            presents = [] if named else chosen_presents(context, server, instances or [], argocd, render_branches)
            if presents and not commit.urls:
                console.fail("the repository has no git remote; give the URL that its Applications name with --url")
            with sources.tools() as rendering:
                tools = rendering._replace(lists_objects=manifests is not None)
                result = (
                    engine.plan(change, presents, tools)
                    if presents
                    else plan_without_instance(change, not urls, no_instance(), tools, named)
                )
        except Unknown as problem:
            console.fail(f"{folder} cannot be read: {problem}", gate.UNKNOWN)
        warnings = write_manifests(result, manifests) if manifests else ()
        accept(result, commit.accepted)
        if reason:
            added = gate.what_would_pass(result, fail_on, " ".join(reason.split()))
            _write_accepted((checkout.root if checkout else folder) / ACCEPT_FILE, added)
            accept(result, added)
        to_accept = gate.what_would_pass(result, fail_on, "REASON") if fail_on else []
        reply, lines = with_notes(reply_of(result), (), warnings), list(map(str, to_accept))
    report.publish(reply, fail_on, lines)
    save(reply, files, lines)
    finish(reply, output, fail_on, to_accept=lines)
