"""A preview's or a what-if's reply, in each of the output formats."""

import sys
from collections.abc import Sequence
from enum import StrEnum

from argoview.cli import console
from argoview.cli.markdown import as_markdown
from argoview.logs import printable
from decisions.impact.report import Reply
from decisions.impact.summary import app_rows, used_overrides, value_text, verdict
from decisions.languages.templates.go.encoding import to_yaml
from inventory.kube.objects import Object, dig, text_at


class ReplyFormat(StrEnum):
    table = "table"
    markdown = "markdown"
    yaml = "yaml"
    json = "json"


def print_reply(reply: Reply, output: ReplyFormat) -> None:
    if output is ReplyFormat.json:
        print(console.json_text(reply, indent=True))
    elif output is ReplyFormat.markdown:
        sys.stdout.write(printable(as_markdown(reply)))
    elif output is ReplyFormat.yaml:
        sys.stdout.write(printable("".join(f"---\n{to_yaml(each)}\n" for each in _documents(reply))))
    else:
        _print_tables(reply)
    sys.stdout.flush()
    for error in reply["errors"]:
        console.say(f"error: {error}")
    for each in reply["unknown"]:
        console.say("unknown: " + f"ApplicationSet {each['appset']}: " * bool(each["appset"]) + each["reason"])
    console.warn(reply["warnings"])


def _documents(reply: Reply) -> list[Object]:
    """What kubectl can take, where the reply has such a thing."""
    if "manifests" in reply:
        return [obj for objects in reply["manifests"].values() for obj in objects]
    return list(reply.get("applications", [reply]))


def _section(title: str, columns: Sequence[str], rows: list[Object]) -> None:
    if rows:
        print(f"\n{title}:")
        console.print_table(columns, rows)


def _print_tables(reply: Reply) -> None:
    _, headline, details = verdict(reply)
    print(printable("\n".join([headline, *details])))
    _print_apps("Applications", reply.get("applications", []))
    rendered = [
        {"app": app, "kind": text_at(obj, "kind"), "replicas": dig(obj, "spec", "replicas")}
        | {key: text_at(obj, "metadata", key) for key in ("namespace", "name")}
        for app, objects in reply.get("manifests", {}).items()
        for obj in objects
    ]
    for row in rendered:
        row["replicas"] = "" if row["replicas"] is None else row["replicas"]
    _section("Rendered", ("app", "kind", "namespace", "name", "replicas"), rendered)
    _section("Decisions", ("placement", "added", "removed"), reply.get("decisions", []))
    changes = [change for change in reply["changes"] if change["action"] != "unchanged"]
    _section("Changes", ("action", "app", "appset", "cluster", "resources", "left_behind", "note"), changes)
    fields = [
        {"app": change["app"], "field": each["field"], "old": value_text(each["old"]), "new": value_text(each["new"])}
        for change in changes
        for each in change["diff"]
    ]
    _section("Changed fields", ("app", "field", "old", "new"), fields)
    _section("Forbidden by an AppProject", ("app", "kind", "namespace", "name", "reason"), reply.get("violations", []))
    for finding in reply["findings"]:
        fix = "".join(f"\n    {line}" for line in finding["fix"].splitlines())
        print(printable(f"\n{finding['severity']}  {finding['code']}\n  {finding['message']}\n  Fix:{fix}"))
    _print_apps("Applications, once fixed", reply.get("if_fixed", []))


def _print_apps(title: str, applications: list[Object]) -> None:
    rows = app_rows(applications)
    _section(title, ("app", "project", "cluster", "namespace", *used_overrides(rows)), rows)
