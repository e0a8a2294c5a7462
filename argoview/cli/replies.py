"""A preview's or a what-if's reply, in each of the output formats."""

import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum

from argoview.cli import console
from argoview.cli.escaping import escaped_yaml
from argoview.cli.markdown import as_markdown
from decisions.base.errors import Unknown
from decisions.impact.reply import (
    CommonReply,
    Reply,
    applications_of,
    collateral_of,
    fixed_applications_of,
    manifests_of,
    moves_of,
    real_changes_of,
    violations_of,
)
from decisions.impact.summary import action_of, app_rows, data_at_stake, summarize, used_overrides, value_text
from decisions.languages.templates.go.encoding import to_yaml
from inventory.kube.objects import Object, dig, text_at
from inventory.secrets.stand_ins import stand_ins_in


class ReplyFormat(StrEnum):
    table = "table"
    markdown = "markdown"
    yaml = "yaml"
    json = "json"


def print_reply(reply: Reply, output: ReplyFormat) -> None:
    if output is ReplyFormat.json:
        print(console.json_text(reply, indent=True))
    elif output is ReplyFormat.markdown:
        sys.stdout.write(as_markdown(reply))
    elif output is ReplyFormat.yaml:
        sys.stdout.write("".join(escaped_yaml(f"---\n{to_yaml(each)}\n") for each in _documents(reply)))
        if stand_ins_in(_documents(reply)):
            console.say("warning: secrets are replaced with stand-ins such as `hidden-…`, so do not apply this output")
    else:
        _print_tables(reply)
    print_notices(reply)


def print_notices(reply: CommonReply) -> None:
    """Prints errors, unknowns and warnings to standard error."""
    sys.stdout.flush()
    for error in reply["errors"]:
        console.say(f"error: {error}")
    for each in reply["unknown"]:
        about = f"ApplicationSet {each['appset']}: " if each["appset"] else ""
        console.say(Unknown(about + each["reason"]).as_reason())
    console.warn(reply["warnings"])


def _documents(reply: Reply) -> list[Object]:
    """Picks the objects that kubectl can take, or the whole reply if it has none."""
    if "manifests" in reply:
        return [obj for objects in reply["manifests"].values() for obj in objects]
    return reply["applications"] if "applications" in reply else [dict(reply)]


def _section(title: str, columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        print(f"\n{title}:")
        console.print_table(columns, [dict(row) for row in rows])


def _print_tables(reply: Reply) -> None:
    _, headline, details = summarize(reply)
    print("\n".join([headline, *details]))
    _print_apps("Applications", applications_of(reply))
    rendered = [
        {"app": app, "kind": text_at(obj, "kind"), "replicas": dig(obj, "spec", "replicas")}
        | {key: text_at(obj, "metadata", key) for key in ("namespace", "name")}
        for app, objects in manifests_of(reply).items()
        for obj in objects
    ]
    for row in rendered:
        row["replicas"] = "" if row["replicas"] is None else row["replicas"]
    _section("Rendered", ("app", "kind", "namespace", "name", "replicas"), rendered)
    _section("Decisions", ("placement", "added", "removed"), moves_of(reply))
    changes = real_changes_of(reply)
    shown = [{**each, "action": action_of(each)} for each in changes]
    _section("Changes", ("action", "app", "appset", "cluster", "resources", "left_behind", "note"), shown)
    lost = [{**each, "data": data_at_stake(each)} for each in collateral_of(reply)]
    _section("Lost with a Namespace", ("instance", "app", "cluster", "namespace", "resources", "data", "via"), lost)
    fields = [
        {"app": change["app"], "field": each["field"], "old": value_text(each["old"]), "new": value_text(each["new"])}
        for change in changes
        for each in change["diff"]
    ]
    _section("Changed fields", ("app", "field", "old", "new"), fields)
    _section("Forbidden by an AppProject", ("app", "kind", "namespace", "name", "reason"), violations_of(reply))
    for finding in reply["findings"]:
        fix = "".join(f"\n    {line}" for line in finding["fix"].splitlines())
        print(f"\n{finding['severity']}  {finding['code']}\n  {finding['message']}\n  Fix:{fix}")
    _print_apps("Applications, once fixed", fixed_applications_of(reply))


def _print_apps(title: str, applications: list[Object]) -> None:
    rows = app_rows(applications)
    _section(
        title,
        ("app", "project", "cluster", "namespace", *used_overrides(rows)),
        [{**row, **row["overrides"]} for row in rows],
    )
