"""A plan as a comment for a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from argoview.cli.output.fitting import CommentItem, CommentSection, fit
from argoview.cli.output.markdown_text import code_span, link, prose
from argoview.cli.output.text import shortened
from argoview.logs import printable
from decisions.appset.overrides import overview
from decisions.plan.accept_file import ACCEPT_FILE
from decisions.plan.present import FATES, present
from decisions.plan.reply import PlanReply
from decisions.plan.sections import PlanLine, PlanSection
from inventory.kube.objects import Object, text_at
from inventory.wording import counted

MAX_CHARACTERS = 60_000  # GitHub takes 65,536 in a comment
_ROOM_FOR_THE_LAST_LINE = 1500
_ROOM_FOR_ACCEPTING = 4000
_MARKS = {"bad": "🛑", "warn": "⚠️", "good": "✅", "plain": "ℹ️"}


def _fenced(lines: Sequence[str], language: str) -> list[str]:
    fence = "`" * max(3, *(len(run) + 1 for each in lines for run in re.findall("`*", each)))
    return [fence + language, *lines, fence]


def _how_to_accept(lines: Sequence[str]) -> str:
    if not lines:
        return ""
    text = f"\nIf this is meant, run `argoview plan --accept REASON` and commit `{ACCEPT_FILE}`."
    if sum(map(len, lines)) > _ROOM_FOR_ACCEPTING:
        return f"{text} The job's log has its {counted(len(lines), 'line')}.\n"
    return "\n".join([f"{text} Or add this to it, with your reason:", "", *_fenced(lines, "text"), ""])


def _diff_block(diff: tuple[str, ...], most: int) -> str:
    # A line break in a key would end the list item, and with it the code block.
    body = [printable(each).replace("\n", "\\n") for each in shortened(diff, most)]
    block = _fenced(body, "diff")
    if len(diff) > 12:
        block = ["<details><summary>Diff</summary>", "", *block, "", "</details>"]
    return "\n".join(["", *(f"  {each}".rstrip() for each in block), "", ""])


def _item(line: PlanLine) -> CommentItem:
    by = f" ({prose(line.by)})" if line.apps else ""
    text = f"- {prose(line.what)} on {prose(line.where)}{by}, **{line.when_text}**. {prose(line.note[:2000])}".rstrip()
    text += f" **Accepted:** {prose(line.accepted[:500])}" if line.accepted else ""
    return CommentItem(text, partial(_diff_block, line.diff) if line.diff else None)


def _of_lines(sections: list[PlanSection], are_urgent: bool) -> Iterator[CommentSection]:
    return (CommentSection(each.title, list(map(_item, each.lines)), is_urgent=are_urgent) for each in sections)


def _bullets(title: str, texts: Iterable[str], is_urgent: bool = False) -> CommentSection:
    return CommentSection(title, [CommentItem(f"- {prose(each[:2000])}") for each in texts], is_urgent=is_urgent)


def _table(title: str, columns: list[str], rows: list[Object]) -> CommentSection:
    def cell(value: object) -> str:
        return "<br>".join(map(code_span, value if isinstance(value, list) else [value]))

    head = [f"| {' | '.join(map(str.capitalize, columns))} |", "|" + "---|" * len(columns)]
    items = [CommentItem(f"| {' | '.join(cell(row[key]) for key in columns)} |") for row in rows]
    return CommentSection(title, items, head)


def _notices(reply: PlanReply) -> Iterator[CommentSection]:
    yield _bullets("Errors", reply["errors"], is_urgent=True)
    yield _bullets(
        "Unknown",
        (f"`{each['appset']}`: {each['reason']}" if each["appset"] else each["reason"] for each in reply["unknown"]),
        is_urgent=True,
    )
    yield _bullets("Warnings", (each["message"] for each in reply["warnings"]), is_urgent=True)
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


def _what_is_cut(section: CommentSection) -> Iterator[str]:
    of_all = f"of {len(section.items):,} under {section.title}"
    if items := sum(not each.is_shown for each in section.items):
        yield f"{items:,} {of_all}"
    if diffs := sum(each.is_shown and bool(each.diff) and not each.shown_diff for each in section.items):
        yield f"the diffs of {diffs:,} {of_all}"


def as_markdown(
    reply: PlanReply, to_accept: Sequence[str] = (), limit: int = MAX_CHARACTERS, whole_plan_url: str = ""
) -> str:
    shown, advice = present(reply), _how_to_accept(to_accept)
    text = "\n".join(
        [f"### {_MARKS[shown.tone]} {prose(shown.headline)}", "", *(f"- {prose(each)}" for each in shown.details), ""]
    )
    sections = [*_of_lines(shown.losses, are_urgent=True), *_notices(reply), *_of_lines(shown.others, are_urgent=False)]
    fit(sections, limit - len(whole_plan_url) - len(text) - len(advice) - _ROOM_FOR_THE_LAST_LINE)
    text += "".join(each.text for each in sections)
    if cut := [each for section in sections for each in _what_is_cut(section)]:
        rest = f"See {link('the whole plan', whole_plan_url)}" if whole_plan_url else "`-o html` has them all"
        text += f"\n**Cut to fit a comment:** {'; '.join(cut)}. {rest}.\n"
    return text + advice
