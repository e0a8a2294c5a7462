"""A preview's or a what-if's reply as a comment for a pull request."""

import re
from collections.abc import Iterator, Sequence

from decisions.impact.report import Reply
from decisions.impact.summary import app_rows, data_at_stake, used_overrides, value_text, verdict
from inventory.kube.objects import Object, text_at

MAX_CHARACTERS = 60_000  # GitHub takes 65,536 in a comment
_ROWS_SHOWN = 50
_FIELDS_SHOWN = 5
_MARKS = {"bad": "🛑", "warn": "⚠️", "good": "✅", "plain": "ℹ️"}
_SPECIAL = re.compile(r"[\\`*_\[\]<>|#~&$!]")
# These would become a mention, a reference or a link, whatever is escaped around them.
_LIVE_WORD = re.compile(r"\S*(?:@|://|www\.|#\d)\S*")


def _code(text: object) -> str:
    """Inside a code span nothing is markup, but for a table's bar and the backtick that ends it."""
    flat = " ".join(str(text).split()).replace("`", "'").replace("\\|", "\\ |").replace("|", "\\|")
    return f"`{flat}`" if flat else ""


def _prose(text: str) -> str:
    """Messages mark names with backticks; all between is escaped."""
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


def _change(change: Object) -> list[str]:
    fields = [
        f"{_code(each['field'])}: {_code(value_text(each['old']))} → {_code(value_text(each['new']))}"
        for each in change["diff"][:_FIELDS_SHOWN]
    ]
    if len(change["diff"]) > _FIELDS_SHOWN:
        fields.append(f"and {len(change['diff']) - _FIELDS_SHOWN} more fields")
    is_deleted = change["action"] == "delete"
    return [
        "**delete**" if is_deleted else change["action"],
        *(_code(change[key]) for key in ("app", "appset", "cluster")),
        *(str(change[key]) * is_deleted for key in ("resources", "left_behind")),
        "<br>".join(filter(None, [*map(_prose, data_at_stake(change)), *fields, _prose(change["note"])])),
    ]


def _lines(reply: Reply) -> Iterator[str]:
    tone, headline, details = verdict(reply)
    yield from (f"### {_MARKS[tone]} {headline}", "", *(f"- {_prose(each)}" for each in details))
    yield from _bullets("Errors", reply["errors"])
    yield from _bullets(
        "Unknown", [f"`{each['appset']}`: " * bool(each["appset"]) + each["reason"] for each in reply["unknown"]]
    )
    yield from _bullets("Warnings", [each["message"] for each in reply["warnings"]])
    heads = ("Action", "Application", "ApplicationSet", "Cluster", "Destroyed", "Left behind", "Details")
    yield from _table("Changes", heads, [_change(each) for each in reply["changes"] if each["action"] != "unchanged"])
    moves = [
        [_code(each["placement"]), *(" ".join(map(_code, each[key])) for key in ("added", "removed"))]
        for each in reply.get("decisions", ())
    ]
    yield from _table("Decisions", ("Placement", "Added", "Removed"), moves)
    forbidden = [
        [*(_code(each[key]) for key in ("app", "kind", "namespace", "name")), _prose(each["reason"])]
        for each in reply.get("violations", ())
    ]
    yield from _table("Forbidden by an AppProject", ("Application", "Kind", "Namespace", "Name", "Reason"), forbidden)
    yield from _bullets("Findings", [f"`{each['code']}`: {each['message']}" for each in reply["findings"]])
    for title, key in (("Applications", "applications"), ("Applications, once fixed", "if_fixed")):
        rows = app_rows(reply.get(key, []))
        plain, overrides = ("app", "cluster", "namespace"), used_overrides(rows)
        cells = [
            [*(_code(row[name]) for name in plain), *("<br>".join(map(_code, row[name])) for name in overrides)]
            for row in rows
        ]
        yield from _table(title, [name.capitalize() for name in (*plain, *overrides)], cells)
    objects = [
        [_code(app), " ".join(_code(f"{obj.get('kind')}/{text_at(obj, 'metadata', 'name')}") for obj in rendered)]
        for app, rendered in reply.get("manifests", {}).items()
    ]
    yield from _table("Rendered", ("Application", "Objects"), objects)


def as_markdown(reply: Reply) -> str:
    text = "\n".join(_lines(reply))
    if len(text) > MAX_CHARACTERS:
        text = text[:MAX_CHARACTERS].rpartition("\n")[0] + "\n\nThe rest is cut off; `-o json` has it all."
    return text + "\n"
