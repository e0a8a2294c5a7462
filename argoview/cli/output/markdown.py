"""A plan as a comment for a pull request."""

import re
from collections.abc import Iterable, Iterator

from argoview.cli.output.markdown_text import code_span, prose
from argoview.cli.output.text import shortened
from decisions.appset.overrides import overview
from decisions.plan.present import FATES, present
from decisions.plan.reply import PlanReply
from decisions.plan.sections import PlanLine, PlanSection
from inventory.kube.objects import Object, text_at

MAX_CHARACTERS = 60_000  # GitHub takes 65,536 in a comment
_SHARE_OF_A_SECTION = MAX_CHARACTERS // 5  # so that a long section leaves room for errors and for the others
_MARKS = {"bad": "🛑", "warn": "⚠️", "good": "✅", "plain": "ℹ️"}

# A title, the lines under it that are no items, the items, and how many there are.
_Section = tuple[str, list[str], Iterator[str], int]


def _markdown_line(line: PlanLine) -> str:
    by = f" ({prose(line.by)})" if line.apps else ""
    text = f"- {prose(line.what)} on {prose(line.where)}{by}, **{line.when_text}**. {prose(line.note)}".rstrip()
    if not line.diff:
        return text
    body = shortened(line.diff)
    fence = "`" * max(3, *(len(run) + 1 for each in body for run in re.findall("`*", each)))
    block = [f"{fence}diff", *body, fence]
    if len(body) > 12:
        block = ["<details><summary>Diff</summary>", "", *block, "", "</details>"]
    return "\n".join([text, "", *(f"  {each}".rstrip() for each in block), ""])


def _of_lines(sections: list[PlanSection]) -> Iterator[_Section]:
    return ((each.title, [], map(_markdown_line, each.lines), len(each.lines)) for each in sections)


def _bullets(title: str, texts: Iterable[str]) -> _Section:
    texts = list(texts)
    return title, [], (f"- {prose(each[:2000])}" for each in texts), len(texts)


def _table(title: str, columns: list[str], rows: list[Object]) -> _Section:
    def cell(value: object) -> str:
        return "<br>".join(map(code_span, value if isinstance(value, list) else [value]))

    head = [f"| {' | '.join(map(str.capitalize, columns))} |", "|" + "---|" * len(columns)]
    return title, head, (f"| {' | '.join(cell(row[key]) for key in columns)} |" for row in rows), len(rows)


def _notices(reply: PlanReply) -> Iterator[_Section]:
    yield _bullets("Errors", reply["errors"])
    yield _bullets(
        "Unknown",
        (f"`{each['appset']}`: {each['reason']}" if each["appset"] else each["reason"] for each in reply["unknown"]),
    )
    yield _bullets("Warnings", (each["message"] for each in reply["warnings"]))
    yield _bullets("Findings", (f"`{each['code']}`: {each['message']}" for each in reply["findings"]))
    yield _bullets(
        "Problems",
        (
            f"{FATES[each['fate']].capitalize()}: `{each['code']}` of `{each['object']}`. {each['message']}"
            for each in reply["problems"]
        ),
    )
    yield _bullets(
        "Forbidden by an AppProject",
        (f"{each['kind']} `{each['name']}` of `{each['app']}`: {each['reason']}" for each in reply["violations"]),
    )
    yield _table("Decisions", ["placement", "added", "removed"], list(map(dict, reply["decisions"])))
    yield _table("Applications", *overview(reply["applications"]))
    yield _table("Applications, once fixed", *overview(reply["if_fixed"]))
    rendered = [
        {"app": app, "objects": [f"{obj.get('kind')}/{text_at(obj, 'metadata', 'name')}" for obj in objects]}
        for app, objects in reply["manifests"].items()
    ]
    yield _table("Rendered", ["app", "objects"], rendered)


def as_markdown(reply: PlanReply) -> str:
    shown, cut = present(reply), []
    text = "\n".join(
        [f"### {_MARKS[shown.tone]} {prose(shown.headline)}", "", *(f"- {prose(each)}" for each in shown.details), ""]
    )
    for title, head, items, total in (*_of_lines(shown.losses), *_notices(reply), *_of_lines(shown.others)):
        room, kept = min(_SHARE_OF_A_SECTION, MAX_CHARACTERS - len(text) - 1000), []
        for item in items:
            if (room := room - len(item) - 1) < 0:
                break
            kept.append(item)
        text += "\n".join(["", f"#### {title}", "", *head, *kept, ""]) if kept else ""
        cut += [f"{total - len(kept):,} of {total:,} under {title}"] if len(kept) < total else []
    if cut:
        text += f"\n**Cut to fit a comment:** {'; '.join(cut)}. `-o html` has them all.\n"
    return text
