"""`argoview rollout`."""

import time
from collections.abc import Callable
from datetime import timedelta
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, cast

import orjson
import typer

from argoview import database
from argoview.cli import console
from argoview.cli.commenting import comment_on_rollout
from argoview.cli.default_branch import known_default_branch, likely_default_branch
from argoview.cli.following import Look, LookFromCheckout, look_by_route
from argoview.cli.options import Server
from argoview.cli.output.rollouts import print_rollout, rollout_markdown
from argoview.cli.output.summary import add_to_summary
from argoview.cli.presents import ReadArgoCd, UnstoredInstance, refuse_server, use_argocd
from argoview.cli.rendering import NoFetch, Sources
from decisions.base.errors import Unknown
from decisions.git.checkouts import Checkout
from decisions.git.history import CheckoutHistory
from decisions.plan import gate
from decisions.plan.reply import FORMAT_VERSION, PlanReply
from decisions.rollout.landing import Landing
from decisions.rollout.prediction import DeletionCheck
from decisions.rollout.progress import RolloutReport
from decisions.rollout.summary import summary_of
from inventory.query.filters import duration

SECONDS_BETWEEN_LOOKS = 5
_FAILED = 1


class RolloutFormat(StrEnum):
    table = "table"
    markdown = "markdown"
    json = "json"


def _read_plan(file: Path) -> PlanReply:
    try:
        plan = orjson.loads(file.read_bytes().decode("utf-8-sig", "replace"))
    except orjson.JSONDecodeError as error:
        console.fail(f"--plan: {file}, line {error.lineno}: it is not JSON; save a plan with `plan --save plan.json`")
    if not isinstance(plan, dict) or not plan.keys() >= {"changes", "resources"}:
        console.fail(f"--plan: {file} is no plan; save one with `plan --save plan.json`")
    if plan.get("format_version") != FORMAT_VERSION:
        console.fail(f"--plan: {file} is in the format of another version of argoview")
    return cast(PlanReply, plan)


def _landing(commit: str, since: str, urls: list[str], default_branch: str, may_fetch: bool) -> Landing | None:
    """Gives None unless the current folder is a checkout that has the commit."""
    if not (checkout := Checkout.containing(Path())):
        return None
    default = default_branch or known_default_branch(checkout, may_fetch) or likely_default_branch(checkout)
    history = CheckoutHistory(checkout, tuple(urls or checkout.remotes.values()), default, may_fetch)
    if (found := Landing.of(history, commit, since)) and not history.urls:
        console.fail("the repository has no git remote; give the URL that its Applications name with --url")
    return found


def _has_ended(report: RolloutReport) -> bool:
    states = {each["state"] for each in report.rows}
    return "failed" in states or states <= {"healthy"}


def _follow(
    look: Look, unstored: UnstoredInstance | None, limit: timedelta, note: Callable[[RolloutReport], None]
) -> RolloutReport:
    deadline, said, rest = time.monotonic() + limit.total_seconds(), "", 0.0
    note(report := look(is_thorough=True))
    while not _has_ended(report) and (left := deadline - time.monotonic()) > 0:
        if (summary := summary_of(report.rows)) != said:
            console.say(f"The commit {(said := summary)}.")
        time.sleep(min(max(SECONDS_BETWEEN_LOOKS, rest), left))
        started = time.monotonic()
        if unstored:
            unstored.sync()
        note(report := look(is_thorough=False))
        rest = 3 * (time.monotonic() - started)  # a look is costly in a large fleet
        if _has_ended(report) or time.monotonic() >= deadline:
            note(report := look(is_thorough=True))
    return report


def _exit_status(report: RolloutReport) -> tuple[int, str]:
    states = {each["state"] for each in report.rows}
    if "failed" in states:
        return _FAILED, "the rollout has failed"
    if states - {"healthy"}:
        return gate.UNKNOWN, "the time is up"
    return (gate.UNKNOWN, "part of the answer is unknown") if report.warnings else (gate.OK, "")


def rollout(
    context: typer.Context,
    commit: Annotated[
        str, typer.Argument(help="The commit that has landed. In a checkout, any name for it, such as HEAD.")
    ],
    since: Annotated[
        str, typer.Option(metavar="REV", help="The commit before it, if several landed together; else its parent.")
    ] = "",
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait until all are healthy (exit 0), one fails (1) or the time is up (4).")
    ] = False,
    timeout: Annotated[str, typer.Option(metavar="TIME", help="How long to wait, such as 90s or 1h.")] = "15m",
    plan_file: Annotated[
        Path | None, typer.Option("--plan", metavar="FILE", help="Compare what is deleted with this plan's JSON.")
    ] = None,
    comment: Annotated[
        bool, typer.Option("--comment", help="In a CI job, add the result to the merged pull request's comment.")
    ] = False,
    urls: Annotated[
        list[str] | None, typer.Option("--url", metavar="URL", help="How Applications name it; else its git remotes.")
    ] = None,
    default_branch: Annotated[
        str, typer.Option(metavar="NAME", help="The branch that HEAD follows; else git, the CI or the remote is asked.")
    ] = "",
    instances: Annotated[
        list[str] | None, typer.Option("--instance", metavar="NAME", help="Only this instance; else all.")
    ] = None,
    no_fetch: NoFetch = False,
    output: Annotated[RolloutFormat, typer.Option("--output", "-o")] = RolloutFormat.table,
    server: Server = "",
    argocd: ReadArgoCd = "",
) -> None:
    """Which Applications a merged commit reaches, and how far each has come with it."""
    try:
        limit = duration(timeout)
    except ValueError as problem:
        console.fail(f"--timeout: {problem}")
    plan, unstored = _read_plan(plan_file) if plan_file else None, None
    if argocd:
        refuse_server(context)
        server, unstored = "", context.with_resource(use_argocd(argocd))
    elif not server:
        database.migrate()
    try:
        look: Look
        if landing := _landing(commit, since, urls or [], default_branch, not no_fetch):
            sources, commit = Sources({}, no_fetch), landing.commit.id
            look = LookFromCheckout(landing, sources, context.with_resource(sources.tools()), server, instances or [])
        elif plan or comment:
            console.fail(f"--plan and --comment need a checkout that has the commit `{commit}`")
        else:
            params = {"commit": [commit], "since": [since], "repo": urls or [], "instance": instances or []}
            look = partial(look_by_route, server, {name: each for name, each in params.items() if any(each)})
        prediction = DeletionCheck(plan, commit) if plan else None
        note = prediction.add if prediction else lambda report: None
        report = _follow(look, unstored, limit if wait else timedelta(), note)
    except Unknown as problem:
        console.fail(f"the commit cannot be read: {problem}", gate.UNKNOWN)
    deletions = list(prediction.sentences()) if prediction else []
    markdown = partial(rollout_markdown, commit, report, deletions)
    if output is RolloutFormat.json:
        reply = {"commit": commit, "results": report.rows, "deletions": deletions, "warnings": report.warnings}
        print(console.json_text(reply, indent=True))
    elif output is RolloutFormat.markdown:
        print(markdown(), end="")
    else:
        print_rollout(commit, report, deletions)
    console.warn(report.warnings)
    add_to_summary(markdown)
    if comment and (report.rows or report.warnings):
        comment_on_rollout(commit, markdown())
    if wait and (ending := _exit_status(report))[0]:
        console.fail(ending[1], ending[0])
