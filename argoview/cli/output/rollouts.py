"""A rollout, for a terminal or a comment."""

from collections.abc import Sequence

from argoview.cli import console
from argoview.cli.output.fitting import CommentItem, CommentSection, fit
from argoview.cli.output.markdown_text import code_span, prose
from decisions.rollout.progress import RolloutReport
from decisions.rollout.summary import STATE_TITLES, summary_of

MAX_CHARACTERS = 4000  # it shares a comment with the plan
_COLUMNS = ("instance", "app", "cluster", "state", "reason", "since")


def print_rollout(commit: str, report: RolloutReport, deletions: Sequence[str]) -> None:
    print(f"{commit[:7]} {summary_of(report.rows)}{', as far as is known' if report.warnings else ''}.")
    for each in deletions:
        print(each.replace("`", ""))
    if report.rows:
        print()
        console.print_table(_COLUMNS, map(dict, report.rows))


def rollout_markdown(commit: str, report: RolloutReport, deletions: Sequence[str], limit: int = MAX_CHARACTERS) -> str:
    states, has_several = {each["state"] for each in report.rows}, len({each["instance"] for each in report.rows}) > 1
    mark = "🛑" if "failed" in states else "⚠️" if states - {"healthy"} or report.warnings else "✅"
    text = f"### {mark} {commit} {summary_of(report.rows)}\n"
    sections = [
        CommentSection("Deletions", [CommentItem(f"- {prose(each[:1000])}") for each in deletions], is_urgent=True),
        CommentSection(
            "Unknown", [CommentItem(f"- {prose(each['message'][:500])}") for each in report.warnings], is_urgent=True
        ),
    ]
    for state, title in STATE_TITLES.items():
        items = [
            CommentItem(
                f"- {code_span(row['app'])} on {code_span(row['cluster'])}"
                + (f" in {code_span(row['instance'])}" if has_several else "")
                + f": {prose(row['reason'][:300])}"
            )
            for row in report.rows
            if row["state"] == state
        ]
        sections.append(CommentSection(title, items, is_urgent=state != "healthy"))
    fit(sections, limit - len(text) - 100)
    text += "".join(each.text for each in sections)
    if cut := sum(not item.is_shown for each in sections for item in each.items):
        text += f"\n**Cut to fit:** {cut:,} more. The job's log has them all.\n"
    return text
