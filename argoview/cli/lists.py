"""The commands that print a list. Their flags are made from the API's filters, so the two cannot differ."""

import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import typer

from argoview.cli import console
from argoview.cli.escaping import escaped_csv
from argoview.cli.remote import Rows, Server, ask
from inventory.argocd.finding import SEVERITIES
from inventory.argocd.syncs import FAILED
from inventory.query.answer import QUESTIONS, Row
from inventory.query.export import csv_chunks
from inventory.query.filters import NEGATION, REGEX, BadQuery, boolean
from inventory.wording import counted

_MARKS = {"hook": "hook", "requires_pruning": "awaits-pruning", "deleting_since": "deleting"}


class ListFormat(StrEnum):
    table = "table"
    wide = "wide"
    json = "json"
    csv = "csv"


@dataclass(frozen=True)
class ListCommand:
    name: str
    path: str
    shown: Sequence[str]  # the columns of `-o table`; none if they depend on the question
    noun: str = "row"
    run: Callable[[str, dict[str, list[str]], ListFormat], None] | None = None  # if it does not simply print the rows


def _with_marks(row: Row) -> Row:
    marks = [word for key, word in _MARKS.items() if row.get(key)]
    if row.get("operation") in FAILED:
        marks.append("sync-failed")
    return row | {"marks": ",".join(marks)}


def print_rows(found: Rows, output: ListFormat, shown: Sequence[str], noun: str) -> None:
    if output is ListFormat.json:
        console.print_json_list(found.rows)
    elif output is ListFormat.csv:
        for chunk in csv_chunks(found.columns, found.rows):
            sys.stdout.write(escaped_csv(chunk.replace("\r\n", "\n")))
    else:
        if found.total:
            console.print_table(found.columns if output is ListFormat.wide else shown, map(_with_marks, found.rows))
        sys.stdout.flush()
        console.say(counted(found.total, noun) if found.total else f"No {noun} matches.")
    console.warn(found.warnings)


def _parameter(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def with_filter_flags(path: str, run: Callable[[str, dict[str, list[str]], ListFormat], None]) -> Callable[..., None]:
    """Builds a command that takes a list's filters as flags and passes them to `run` as API parameters."""
    question = QUESTIONS[path]
    declared = question.filters.base_filters
    filters = {name: each for name, each in declared.items() if not name.endswith((NEGATION, REGEX))}
    if counts := QUESTIONS.get(f"{path}counts/"):
        filters["by"] = counts.filters.base_filters["by"]
    parameters = []
    for name, each in filters.items():
        flag, help_text = f"--{name.replace('_', '-')}", each.extra["help_text"]
        if each.extra["parse"] is boolean:
            option = typer.Option(f"{flag}/--no-{flag[2:]}", help=help_text, show_default=False)
            parameters.append(_parameter(name, Annotated[bool | None, option]))
        else:
            option = typer.Option(
                flag, *{"label": ["-l"], "namespace": ["-n"]}.get(name, []), help=help_text, metavar="TEXT"
            )
            parameters.append(_parameter(name, Annotated[list[str] | None, option]))
    exclude = typer.Option("--not", metavar="FILTER=VALUE", help="Leave out what a filter matches: --not kind=Secret.")
    parameters.append(_parameter("excluded", Annotated[list[str] | None, exclude]))
    if any(name.endswith(REGEX) for name in declared):
        search = typer.Option("--regex", metavar="FILTER=PATTERN", help="Match by an RE2 pattern: --regex name=^web-.")
        parameters.append(_parameter("patterns", Annotated[list[str] | None, search]))
    parameters.append(_parameter("output", Annotated[ListFormat, typer.Option("--output", "-o")], ListFormat.table))
    parameters.append(_parameter("server", Server, ""))

    def command(
        output: ListFormat, server: str, excluded: list[str] | None, patterns: list[str] | None = None, **flags: Any
    ) -> None:
        params: dict[str, list[str]] = defaultdict(list)
        for name, value in flags.items():
            if value is not None and value != []:
                params[name] = [str(value).lower()] if isinstance(value, bool) else list(value)
        for written in excluded or []:
            name, equals, value = written.partition("=")
            if not equals:
                raise BadQuery(f"--not takes FILTER=VALUE, such as kind=Secret, not `{written}`")
            params[name.replace("-", "_") + NEGATION].append(value)
        for written in patterns or []:
            name, _, pattern = written.partition("=")
            if not pattern.strip():
                raise BadQuery(f"--regex takes FILTER=PATTERN, such as name=^web-, not `{written}`")
            params[name.replace("-", "_") + REGEX].append(pattern)
        if empty := next((name for name, values in params.items() if not all(map(str.strip, values))), None):
            raise BadQuery(f'--{empty.replace("_", "-")} has no value; write `-` for "has none"')
        run(server, params, output)

    command.__doc__ = question.summary
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def add_list_command(app: typer.Typer, command: ListCommand) -> None:
    def run(server: str, params: dict[str, list[str]], output: ListFormat) -> None:
        if not command.shown:
            found = ask(server, command.path, params)
            shown = [each for each in found.columns if not each.startswith(("has_", "cluster_id", "since_exact"))]
            print_rows(found, output, shown, command.noun)
        elif "by" in params:
            found = ask(server, f"{command.path}counts/", params)
            print_rows(found, output, found.columns, "group")
        else:
            print_rows(ask(server, command.path, params), output, command.shown, command.noun)

    app.command(command.name)(with_filter_flags(command.path, command.run or run))


def _doctor(server: str, params: dict[str, list[str]], output: ListFormat) -> None:
    # In a pipeline, a mistyped code or instance must not look like "no findings".
    known = {"code": frozenset(SEVERITIES)}
    if "instance" in params:
        known["instance"] = frozenset(row["name"] for row in ask(server, "instances/", {}).rows)
    for name, values in known.items():
        if unknown := set(params.get(name, ())) - values:
            raise BadQuery(f"there is no {name} `{min(unknown)}`; there are: {', '.join(sorted(values)) or 'none'}")
    found = ask(server, "findings/", params)
    rows = list(found.rows)
    if output is ListFormat.table:
        for row in rows:
            fix = "".join(f"\n    {line}" for line in row["fix"].splitlines())
            head = f"{row['severity']}  {row['code']}  {row['instance']}  {row['object']}"
            print(f"{head}\n  {row['message']}\n  Fix:{fix}\n")
        console.say(counted(len(rows), "finding") if rows else "No findings.")
        console.warn(found.warnings)
    else:
        print_rows(found._replace(rows=iter(rows)), output, found.columns, "finding")
    raise typer.Exit(int(any(row["severity"] == "error" for row in rows)))


def _cause_line(row: Row) -> Row:
    return row | {key: "*" for key in ("app", "cluster") if row[f"{key}s"] > 1}


def _drift(server: str, params: dict[str, list[str]], output: ListFormat) -> None:
    found = ask(server, "drift/", params)
    rows = list(found.rows)
    shown = ("kind", "field", "cause", "resources", "apps", "clusters", "managers")
    print_rows(found._replace(rows=iter(rows)), output, shown, "field")
    for row in (each for each in rows if each["cause"] == "controller" and output is ListFormat.table):
        print(f"\nTo end the drift of {row['kind']} {row['field']}:\n{row['fix']}")


def _stuck(server: str, params: dict[str, list[str]], output: ListFormat) -> None:
    """The table has one line for each cause. The other formats, and one cause's table, have one for each app."""
    shown = ("since", "instance", "app", "cluster", "problem")
    if output is not ListFormat.table or "cause" in params:
        print_rows(ask(server, "stuck/", params), output, (*shown, "reason"), "Application")
        return
    found = ask(server, "stuck/causes/", params)
    rows = list(map(_cause_line, found.rows))
    if rows:
        console.print_table((*shown, "apps", "cause", "reason"), rows)
    sys.stdout.flush()
    apps = sum(row["apps"] for row in rows)
    hint = (
        f", {counted(len(rows), 'cause')}. --cause lists the apps of one, and -o wide all." if apps > len(rows) else ""
    )
    console.say(counted(apps, "Application") + hint if rows else "No Application matches.")
    console.warn(found.warnings)


_RESOURCE = ("instance", "cluster", "app", "kind", "namespace", "name")
COMMANDS = (
    ListCommand("resources", "resources/", (*_RESOURCE, "sync", "health", "marks"), "resource"),
    ListCommand(
        "applications",
        "applications/",
        ("instance", "namespace", "name", "project", "appset", "cluster", "sync", "health", "resources", "marks"),
        "Application",
    ),
    ListCommand("clusters", "clusters/", ("instance", "name", "server", "apps", "resources", "labels"), "cluster"),
    ListCommand("versions", "versions/", (), "version"),
    ListCommand("compare", "compare/", ("of", "name", "difference", "a", "b", "behind"), "difference"),
    ListCommand("projects", "projects/", ("instance", "name", "apps", "resources", "description"), "project"),
    ListCommand(
        "applicationsets",
        "applicationsets/",
        ("instance", "namespace", "name", "generators", "apps", "resources"),
        "ApplicationSet",
    ),
    ListCommand(
        "instances", "instances/", ("name", "source", "argocd_version", "state", "synced_at", "error"), "instance"
    ),
    ListCommand("history", "history/", ("at", "event", *_RESOURCE, "marks"), "event"),
    ListCommand(
        "deploys",
        "deploys/",
        (
            "at",
            "instance",
            "app",
            "id",
            "cluster",
            "revision",
            "images_added",
            "initiated_by",
            "result",
            "health_after",
        ),
        "deploy",
    ),
    ListCommand(
        "revisions",
        "deploys/revisions/",
        ("at", "repo", "chart", "revision", "direction", "apps", "clusters", "results", "degraded"),
        "revision",
    ),
    ListCommand("stuck", "stuck/", (), run=_stuck),
    ListCommand("drift", "drift/", (), run=_drift),
    ListCommand("drifted", "drift/resources/", (*_RESOURCE, "field", "cause", "manager"), "field"),
    ListCommand("timeline", "timeline/", ("started_at", "instance", "summary"), "incident"),
    ListCommand("questions", "questions/", ("name", "state", "count", "expect", "title", "error"), "question"),
    ListCommand("clustersets", "clustersets/", ("instance", "name", "selector_type", "namespaces", "clusters"), "set"),
    ListCommand(
        "placements", "placements/", ("instance", "namespace", "name", "cluster_sets", "clusters"), "Placement"
    ),
    ListCommand("decisions", "decisions/", ("instance", "appset", "resource", "cluster", "matched", "app"), "decision"),
    ListCommand(
        "access", "access/", ("instance", "user", "groups", "applications", "clusters", "allowed", "denied"), "instance"
    ),
)


def add_commands(app: typer.Typer) -> None:
    for command in COMMANDS:
        add_list_command(app, command)
    app.command("doctor", help="What is wrong, what Argo CD does about it, and the fix. Exits with 1 on an error.")(
        with_filter_flags("findings/", _doctor)
    )
