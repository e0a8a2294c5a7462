"""A plan in each of the output formats."""

import re
import sys
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from argoview.cli import console
from argoview.cli.escaping import escaped_html
from argoview.cli.markdown_text import MARKS, MAX_CHARACTERS, code_span, prose
from argoview.cli.replies import print_notices
from decisions.impact.plan.presentation import PlanLine, PlanSection, present
from decisions.impact.plan.reply import PlanReply
from inventory.wording import counted

_DIFF_LINES = 40
_LINE_WIDTH = 300
_SHARE_OF_A_SECTION = MAX_CHARACTERS // 5  # so that a long section leaves room for errors and for the others
_STYLES = ("app.css", "preview.css", "plan.css")


class PlanFormat(StrEnum):
    table = "table"
    markdown = "markdown"
    json = "json"
    html = "html"


def print_plan(reply: PlanReply, output: PlanFormat) -> None:
    if output is PlanFormat.json:
        print(console.json_text(reply, indent=True))
    elif output is PlanFormat.markdown:
        sys.stdout.write(plan_as_markdown(reply))
    elif output is PlanFormat.html:
        sys.stdout.write(escaped_html(plan_as_html(reply)))
    else:
        sys.stdout.write("".join(f"{line}\n" for line in _text(reply)))
    print_notices(reply)


def _shortened(diff: tuple[str, ...]) -> list[str]:
    lines = [each if len(each) <= _LINE_WIDTH else each[:_LINE_WIDTH] + "…" for each in diff[:_DIFF_LINES]]
    more = len(diff) - _DIFF_LINES
    return [*lines, f"  ... and {counted(more, 'more line')}; -o html has them all"] if more > 0 else lines


def _on_one_line(text: str) -> str:
    return " ".join(text.replace("`", "").split())


def _text(reply: PlanReply) -> Iterator[str]:
    shown = present(reply)
    yield from map(_on_one_line, (shown.headline + ".", *shown.details))
    for section in (*shown.losses, *shown.others):
        yield from ("", f"{section.title}:")
        for line in section.lines:
            by = f" ({line.by})" if line.apps else ""
            yield "  " + _on_one_line(f"{line.what} on {line.where}{by}, {line.when_text}")
            yield from [f"    {_on_one_line(line.note)}"] if line.note else []
            # What is created is in the pull request itself, so a terminal need not repeat it.
            yield from (f"    {each}" for each in (_shortened(line.diff) if section.title != "Created" else ()))
    for each in reply["violations"][:1]:
        yield from (
            "",
            _on_one_line(
                f"Forbidden by an AppProject, such as {each['kind']} {each['name']} of {each['app']}: {each['reason']}"
            ),
        )
    for finding in reply["findings"]:
        yield from ("", f"{finding['severity']}  {finding['code']}", f"  {_on_one_line(finding['message'])}")


def _markdown_line(line: PlanLine) -> str:
    by = f" ({prose(line.by)})" if line.apps else ""
    text = f"- {prose(line.what)} on {prose(line.where)}{by}, **{line.when_text}**. {prose(line.note)}".rstrip()
    if not line.diff:
        return text
    body = _shortened(line.diff)
    fence = "`" * max(3, *(len(run) + 1 for each in body for run in re.findall("`*", each)))
    block = [f"{fence}diff", *body, fence]
    if len(body) > 12:
        block = ["<details><summary>Diff</summary>", "", *block, "", "</details>"]
    return "\n".join([text, "", *(f"  {each}".rstrip() for each in block), ""])


def _within(title: str, items: Iterator[str], total: int, room: int) -> tuple[str, int]:
    """Gives a section with as many items as fit, and how many are left out."""
    kept = []
    for item in islice(items, total):
        room -= len(item) + 1
        if room < 0:
            break
        kept.append(item)
    return "\n".join(["", f"#### {title}", "", *kept, ""]) if kept else "", total - len(kept)


def plan_as_markdown(reply: PlanReply) -> str:
    shown = present(reply)
    notices = {
        "Errors": reply["errors"],
        "Unknown": [
            f"`{each['appset']}`: {each['reason']}" if each["appset"] else each["reason"] for each in reply["unknown"]
        ],
        "Warnings": [each["message"] for each in reply["warnings"]] + [each["message"] for each in reply["findings"]],
        "Forbidden by an AppProject": [
            f"{each['kind']} `{each['name']}` of `{each['app']}`: {each['reason']}" for each in reply["violations"]
        ],
    }

    def of_sections(sections: list[PlanSection]) -> list[tuple[str, Iterator[str], int]]:
        return [(each.title, map(_markdown_line, each.lines), len(each.lines)) for each in sections]

    parts = [
        *of_sections(shown.losses),
        *((title, iter([f"- {prose(each[:2000])}" for each in texts]), len(texts)) for title, texts in notices.items()),
        *of_sections(shown.others),
    ]
    text = "\n".join(
        [f"### {MARKS[shown.tone]} {prose(shown.headline)}", "", *(f"- {prose(each)}" for each in shown.details), ""]
    )
    cut = []
    for title, items, total in parts:
        section, left_out = _within(title, items, total, min(_SHARE_OF_A_SECTION, MAX_CHARACTERS - len(text) - 1000))
        text += section
        cut += [f"{left_out:,} of {total:,} under {title}"] if left_out else []
    if cut:
        text += f"\n**Cut to fit a comment:** {'; '.join(cut)}. {code_span('-o html')} has them all.\n"
    return text


def plan_as_html(reply: PlanReply) -> str:
    """Makes one file, with its styles inside and no script."""
    styles = "\n".join(Path(str(finders.find(name))).read_text(encoding="utf-8") for name in _STYLES)
    return render_to_string("plan/file.html", {"reply": reply, "plan": present(reply), "styles": SafeString(styles)})
