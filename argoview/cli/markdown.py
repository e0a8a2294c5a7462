"""A preview's or a what-if's reply as a comment for a pull request."""

import re
from collections.abc import Iterator, Sequence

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
from decisions.impact.summary import app_rows, data_at_stake, summarize, used_overrides, value_text
from inventory.kube.objects import Object, text_at

MAX_CHARACTERS = 60_000  # GitHub takes 65,536 in a comment
_ROWS_SHOWN = 50
_FIELDS_SHOWN = 5
_MARKS = {"bad": "🛑", "warn": "⚠️", "good": "✅", "plain": "ℹ️"}
_SPECIAL = re.compile(r"[\\`*_\[\]<>|#~&$!]")
# These would become a mention, a reference or a link, whatever is escaped around them.
_LIVE_WORD = re.compile(r"\S*(?:@|://|www\.|#\d)\S*")


def _code(text: object) -> str:
    """Makes a code span. Only a table's bar and a backtick need escaping in one."""
    flat = " ".join(str(text).split()).replace("`", "'").replace("\\|", "\\ |").replace("|", "\\|")
    return f"`{flat}`" if flat else ""


def _prose(text: str) -> str:
    """Escapes a message, keeping the names in backticks as code."""
    pieces = re.split(r"`([^`]+)`", " ".join(text.split()))
    words = (
        _code(piece) if index % 2 else " ".join(map(_word, piece.split(" "))) for index, piece in enumerate(pieces)
    )
    return "".join(words).replace("``", "` `")


def _word(word: str) -> str:
    return _code(word) if _LIVE_WORD.fullmatch(word) else _SPECIAL.sub(r"\\\g<0>", word)


def _table(title: str, heads: Sequence[str], rows: list[list[str]]) -> Iterator[str]:
    if rows:
        yield from ("", f"#### {title}", "", f"| {' | '.join(heads)} |", "|" + "---|" * len(heads))
        yield from (f"| {' | '.join(row)} |" for row in rows[:_ROWS_SHOWN])
        yield from _more(len(rows))


def _bullets(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield from ("", f"#### {title}", "", *(f"- {_prose(each)}" for each in items[:_ROWS_SHOWN]))
        yield from _more(len(items))


def _more(count: int) -> list[str]:
    return ["", f"And {count - _ROWS_SHOWN:,} more; `-o json` has them all."] if count > _ROWS_SHOWN else []


def _change(change: ChangeRow) -> list[str]:
    fields = [
        f"{_code(each['field'])}: {_code(value_text(each['old']))} → {_code(value_text(each['new']))}"
        for each in change["diff"][:_FIELDS_SHOWN]
    ]
    if len(change["diff"]) > _FIELDS_SHOWN:
        fields.append(f"and {len(change['diff']) - _FIELDS_SHOWN} more fields")
    is_deleted = change["action"] == "delete"
    return [
        "**delete**" if is_deleted else change["action"],
        *map(_code, (change["app"], change["appset"], change["cluster"])),
        *(str(count) if is_deleted or count else "" for count in (change["resources"], change["left_behind"])),
        "<br>".join(filter(None, [*map(_prose, data_at_stake(change)), *fields, _prose(change["note"])])),
    ]


def _app_table(title: str, applications: list[Object]) -> Iterator[str]:
    rows = app_rows(applications)
    overrides = used_overrides(rows)
    cells = [
        [
            *map(_code, (row["app"], row["cluster"], row["namespace"])),
            *("<br>".join(map(_code, row["overrides"][name])) for name in overrides),
        ]
        for row in rows
    ]
    return _table(title, ["App", "Cluster", "Namespace", *map(str.capitalize, overrides)], cells)


def _lines(reply: Reply) -> Iterator[str]:
    tone, headline, details = summarize(reply)
    yield from (f"### {_MARKS[tone]} {headline}", "", *(f"- {_prose(each)}" for each in details))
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
            *map(_code, (each["app"], each["instance"], each["cluster"], each["namespace"], each["via"])),
            str(each["resources"]),
            "<br>".join(map(_prose, data_at_stake(each))),
        ]
        for each in collateral_of(reply)
    ]
    heads = ("Application", "Instance", "Cluster", "Namespace", "Deleted by", "Destroyed", "Data")
    yield from _table("Lost with a Namespace", heads, lost)
    moves = [
        [_code(each["placement"]), *(" ".join(map(_code, names)) for names in (each["added"], each["removed"]))]
        for each in moves_of(reply)
    ]
    yield from _table("Decisions", ("Placement", "Added", "Removed"), moves)
    forbidden = [
        [*map(_code, (each["app"], each["kind"], each["namespace"], each["name"])), _prose(each["reason"])]
        for each in violations_of(reply)
    ]
    yield from _table("Forbidden by an AppProject", ("Application", "Kind", "Namespace", "Name", "Reason"), forbidden)
    yield from _bullets("Findings", [f"`{each['code']}`: {each['message']}" for each in reply["findings"]])
    yield from _app_table("Applications", applications_of(reply))
    yield from _app_table("Applications, once fixed", fixed_applications_of(reply))
    objects = [
        [_code(app), " ".join(_code(f"{obj.get('kind')}/{text_at(obj, 'metadata', 'name')}") for obj in rendered)]
        for app, rendered in manifests_of(reply).items()
    ]
    yield from _table("Rendered", ("Application", "Objects"), objects)


def as_markdown(reply: Reply) -> str:
    text = "\n".join(_lines(reply))
    if len(text) > MAX_CHARACTERS:
        text = text[:MAX_CHARACTERS].rpartition("\n")[0] + "\n\nThe rest is cut off; `-o json` has it all."
    return text + "\n"
