"""The commands that print a list. Their flags are made from the API's filters, so the two cannot differ."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import Any, get_args

import click

from argoview.cli import console
from argoview.cli.escaping import escaped_csv
from argoview.cli.front import SERVER_HELP, FlagDescription, description
from argoview.cli.remote import Rows, ask
from argoview.cli.startup import start_django
from inventory.argocd.syncs import FAILED
from inventory.discovery import Extension
from inventory.formats.tables import Row, csv_chunks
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
    summary: str = ""  # if not that of its list


def _with_marks(row: Row) -> Row:
    marks = [word for key, word in _MARKS.items() if row.get(key)]
    if row.get("operation") in FAILED:
        marks.append("sync-failed")
    return row | {"marks": ",".join(marks)}


def print_rows(found: Rows, output: ListFormat, shown: Sequence[str], noun: str) -> None:
    if output is ListFormat.json:
        console.print_json_list(found.blocks)
    elif output is ListFormat.csv:
        for chunk in csv_chunks(found.columns, found.blocks):
            sys.stdout.write(escaped_csv(chunk.replace("\r\n", "\n")))
    else:
        if found.total:
            console.print_table(found.columns if output is ListFormat.wide else shown, map(_with_marks, found.rows))
        sys.stdout.flush()
        console.say(counted(found.total, noun) if found.total else f"No {noun} matches.")
    console.warn(found.warnings)


def _print_list(command: ListCommand, server: str, params: dict[str, list[str]], output: ListFormat) -> None:
    if not command.shown:
        found = ask(server, command.path, params)
        shown = [each for each in found.columns if not each.startswith(("has_", "cluster_id", "since_exact"))]
        print_rows(found, output, shown, command.noun)
    elif "by" in params:
        found = ask(server, f"{command.path}counts/", params)
        print_rows(found, output, found.columns, "group")
    else:
        print_rows(ask(server, command.path, params), output, command.shown, command.noun)


def _indented(fix: str) -> str:
    return "".join(f"\n    {line}" for line in fix.splitlines())


def _setup_lines(rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        head = "  ".join(filter(None, [f"{row['state']:7}", row["instance"], row["check"]]))
        yield f"{head}: {row['message']}{_indented(row['fix'])}"


def _setup(server: str, params: dict[str, list[str]], output: ListFormat) -> None:
    found = ask(server, "setup/", params)
    rows = list(found.rows)
    if output is ListFormat.table:
        print(*_setup_lines(rows), sep="\n")
        console.warn(found.warnings)
    else:
        print_rows(found._replace(blocks=[rows]), output, found.columns, "check")
    sys.exit(int(any(row["state"] == "missing" for row in rows)))


def _say_setup(server: str, instances: list[str]) -> None:
    """On standard error, since it is no finding: it says how far the findings can be complete."""
    rows = list(ask(server, "setup/", {"instance": instances} if instances else {}).rows)
    missing = [row for row in rows if row["state"] == "missing"]
    for line in _setup_lines(missing):
        console.say(line)
    lacking = {row["check"] for row in missing}
    working = ", ".join(
        dict.fromkeys(row["check"] for row in rows if row["state"] == "works" and row["check"] not in lacking)
    )
    console.say(f"Set up and working: {working or 'nothing yet'}. `argoview setup` tells more.")


def _doctor(server: str, params: dict[str, list[str]], output: ListFormat) -> None:
    # In a pipeline, a mistyped code or instance must not look like "no findings".
    known = {"code": frozenset(description()["codes"])}
    if "instance" in params:
        known["instance"] = frozenset(row["name"] for row in ask(server, "instances/", {}).rows)
    for name, values in known.items():
        if unknown := set(params.get(name, ())) - values:
            console.fail(f"there is no {name} `{min(unknown)}`; there are: {', '.join(sorted(values)) or 'none'}")
    found = ask(server, "findings/", params)
    rows = list(found.rows)
    if output is ListFormat.table:
        for row in rows:
            head = f"{row['severity']}  {row['code']}  {row['instance']}  {row['object']}"
            print(f"{head}\n  {row['message']}\n  Fix:{_indented(row['fix'])}\n")
        console.say(counted(len(rows), "finding") if rows else "No findings.")
        if params.keys() <= {"instance"}:
            sys.stdout.flush()
            _say_setup(server, params.get("instance", []))
        console.warn(found.warnings)
    else:
        print_rows(found._replace(blocks=[rows]), output, found.columns, "finding")
    sys.exit(int(any(row["severity"] == "error" for row in rows)))


def _cause_line(row: Row) -> Row:
    return row | {key: "*" for key in ("app", "cluster") if row[f"{key}s"] > 1}


def _drift(server: str, params: dict[str, list[str]], output: ListFormat) -> None:
    found = ask(server, "drift/", params)
    rows = list(found.rows)
    shown = ("kind", "field", "cause", "resources", "apps", "clusters", "managers")
    print_rows(found._replace(blocks=[rows]), output, shown, "field")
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
    ListCommand(
        "setup",
        "setup/",
        (),
        run=_setup,
        summary="What argoview needs and has, what it lacks, and the line that mends each. Exits with 1 on a lack.",
    ),
    ListCommand(
        "doctor",
        "findings/",
        (),
        run=_doctor,
        summary="What is wrong, what Argo CD does about it, and the fix. Exits with 1 on an error.",
    ),
)


def _params_of(flags: dict[str, Any], excluded: Sequence[str], patterns: Sequence[str]) -> dict[str, list[str]]:
    params: dict[str, list[str]] = defaultdict(list)
    for name, value in flags.items():
        if value is not None and value != ():
            params[name] = [str(value).lower()] if isinstance(value, bool) else list(value)
    for written in excluded:
        name, equals, value = written.partition("=")
        if not equals:
            console.fail(f"--not takes FILTER=VALUE, such as kind=Secret, not `{written}`")
        params[f"{name.replace('-', '_')}__not"].append(value)
    for written in patterns:
        name, _, pattern = written.partition("=")
        if not pattern.strip():
            console.fail(f"--regex takes FILTER=PATTERN, such as name=^web-, not `{written}`")
        params[f"{name.replace('-', '_')}__regex"].append(pattern)
    if empty := next((name for name, values in params.items() if not all(map(str.strip, values))), None):
        console.fail(f'--{empty.replace("_", "-")} has no value; write `-` for "has none"')
    return params


def _filter_option(flag: FlagDescription) -> click.Option:
    if flag["takes_value"]:
        return click.Option(flag["names"], multiple=True, metavar="TEXT", help=flag["help"])
    return click.Option([f"{flag['names'][0]}/--no-{flag['names'][0][2:]}"], default=None, help=flag["help"])


def list_command(name: str) -> click.Command:
    """Makes a command that takes a list's filters as flags."""
    command, found = next(each for each in COMMANDS if each.name == name), description()["commands"][name]

    def run(
        output: str, server: str | None, excluded: Sequence[str], patterns: Sequence[str] = (), **flags: Any
    ) -> None:
        params = _params_of(flags, excluded, patterns)
        if not server:
            start_django(get_args(Extension) if found["modules"] else ["panels"])
            for module in found["modules"]:
                import_module(module)
        (command.run or partial(_print_list, command))(server or "", params, ListFormat(output))

    repeated = partial(click.Option, multiple=True)
    exclude = "Leave out what a filter matches: --not kind=Secret."
    search = "Match by an RE2 pattern: --regex name=^web-."
    options: list[click.Parameter] = [
        *(_filter_option(description()["filters"][key]) for key in found["filters"]),
        repeated(["--not", "excluded"], metavar="FILTER=VALUE", help=exclude),
        *([repeated(["--regex", "patterns"], metavar="FILTER=PATTERN", help=search)] if found["takes_regex"] else []),
        click.Option(
            ["--output", "-o"],
            type=click.Choice([each.value for each in ListFormat]),
            default="table",
            show_default=True,
        ),
        click.Option(["--server"], envvar="ARGOVIEW_SERVER", show_envvar=True, metavar="URL", help=SERVER_HELP),
    ]
    return click.Command(name, callback=run, params=options, help=found["summary"])
