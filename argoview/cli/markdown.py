"""A preview's or a what-if's reply as a comment for a pull request."""

from collections.abc import Iterator, Sequence

from argoview.cli.markdown_text import MARKS, MAX_CHARACTERS, code_span, prose
from decisions.impact.reply import (
    ChangeRow,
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
from inventory.kube.objects import Object, text_at

_ROWS_SHOWN = 50
_FIELDS_SHOWN = 5


def _table(title: str, heads: Sequence[str], rows: list[list[str]]) -> Iterator[str]:
    if rows:
        yield from ("", f"#### {title}", "", f"| {' | '.join(heads)} |", "|" + "---|" * len(heads))
        yield from (f"| {' | '.join(row)} |" for row in rows[:_ROWS_SHOWN])
        yield from _more(len(rows))


def _bullets(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield from ("", f"#### {title}", "", *(f"- {prose(each)}" for each in items[:_ROWS_SHOWN]))
        yield from _more(len(items))


def _more(count: int) -> list[str]:
    return ["", f"And {count - _ROWS_SHOWN:,} more; `-o json` has them all."] if count > _ROWS_SHOWN else []


def _change(change: ChangeRow) -> list[str]:
    fields = [
        f"{code_span(each['field'])}: {code_span(value_text(each['old']))} → {code_span(value_text(each['new']))}"
        for each in change["diff"][:_FIELDS_SHOWN]
    ]
    if len(change["diff"]) > _FIELDS_SHOWN:
        fields.append(f"and {len(change['diff']) - _FIELDS_SHOWN} more fields")
    is_deleted = action_of(change) == "delete"
    return [
        "**delete**" if is_deleted else action_of(change),
        *map(code_span, (change["app"], change["appset"], change["cluster"])),
        *(str(count) if is_deleted or count else "" for count in (change["resources"], change["left_behind"])),
        "<br>".join(filter(None, [*map(prose, data_at_stake(change)), *fields, prose(change["note"])])),
    ]


def _app_table(title: str, applications: list[Object]) -> Iterator[str]:
    rows = app_rows(applications)
    overrides = used_overrides(rows)
    cells = [
        [
            *map(code_span, (row["app"], row["cluster"], row["namespace"])),
            *("<br>".join(map(code_span, row["overrides"][name])) for name in overrides),
        ]
        for row in rows
    ]
    return _table(title, ["App", "Cluster", "Namespace", *map(str.capitalize, overrides)], cells)


def _lines(reply: Reply) -> Iterator[str]:
    tone, headline, details = summarize(reply)
    yield from (f"### {MARKS[tone]} {headline}", "", *(f"- {prose(each)}" for each in details))
    yield from _bullets("Errors", reply["errors"])
    yield from _bullets(
        "Unknown",
        [f"`{each['appset']}`: {each['reason']}" if each["appset"] else each["reason"] for each in reply["unknown"]],
    )
    yield from _bullets("Warnings", [each["message"] for each in reply["warnings"]])
    heads = ("Action", "Application", "ApplicationSet", "Cluster", "Destroyed", "Left behind", "Details")
    yield from _table("Changes", heads, [_change(each) for each in real_changes_of(reply)])
    lost = [
        [
            *map(code_span, (each["app"], each["instance"], each["cluster"], each["namespace"], each["via"])),
            str(each["resources"]),
            "<br>".join(map(prose, data_at_stake(each))),
        ]
        for each in collateral_of(reply)
    ]
    heads = ("Application", "Instance", "Cluster", "Namespace", "Deleted by", "Destroyed", "Data")
    yield from _table("Lost with a Namespace", heads, lost)
    moves = [
        [code_span(each["placement"]), *(" ".join(map(code_span, names)) for names in (each["added"], each["removed"]))]
        for each in moves_of(reply)
    ]
    yield from _table("Decisions", ("Placement", "Added", "Removed"), moves)
    forbidden = [
        [*map(code_span, (each["app"], each["kind"], each["namespace"], each["name"])), prose(each["reason"])]
        for each in violations_of(reply)
    ]
    yield from _table("Forbidden by an AppProject", ("Application", "Kind", "Namespace", "Name", "Reason"), forbidden)
    yield from _bullets("Findings", [f"`{each['code']}`: {each['message']}" for each in reply["findings"]])
    yield from _app_table("Applications", applications_of(reply))
    yield from _app_table("Applications, once fixed", fixed_applications_of(reply))
    objects = [
        [
            code_span(app),
            " ".join(code_span(f"{obj.get('kind')}/{text_at(obj, 'metadata', 'name')}") for obj in rendered),
        ]
        for app, rendered in manifests_of(reply).items()
    ]
    yield from _table("Rendered", ("Application", "Objects"), objects)


def as_markdown(reply: Reply) -> str:
    text = "\n".join(_lines(reply))
    if len(text) > MAX_CHARACTERS:
        text = text[:MAX_CHARACTERS].rpartition("\n")[0] + "\n\nThe rest is cut off; `-o json` has it all."
    return text + "\n"
