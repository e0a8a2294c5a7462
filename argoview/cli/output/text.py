"""A plan for a terminal."""

from collections.abc import Mapping, Sequence

from argoview.cli import console
from decisions.appset.overrides import overview
from decisions.plan.present import FATES, present
from decisions.plan.reply import PlanReply
from inventory.kube.objects import dig, text_at
from inventory.wording import counted

_DIFF_LINES, _LINE_WIDTH = 40, 300


def shortened(diff: tuple[str, ...], most: int = _DIFF_LINES) -> list[str]:
    lines = [each if len(each) <= _LINE_WIDTH else each[:_LINE_WIDTH] + "…" for each in diff[:most]]
    more = len(diff) - most
    return [*lines, f"  ... and {counted(more, 'more line')}; -o html has them all"] if more > 0 else lines


def _print(indent: int, text: str) -> None:
    print(" " * indent + " ".join(text.replace("`", "").split()))


def _table(title: str, columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        print(f"\n{title}:")
        console.print_table(columns, [dict(row) for row in rows])


def print_text(reply: PlanReply) -> None:
    shown = present(reply)
    for text in (f"{shown.headline}.", *shown.details):
        _print(0, text)
    _table("Applications", *overview(reply["applications"]))
    rendered = [
        {"app": app, "kind": text_at(obj, "kind"), "replicas": "" if replicas is None else replicas}
        | {key: text_at(obj, "metadata", key) for key in ("namespace", "name")}
        for app, objects in reply["manifests"].items()
        for obj in objects
        for replicas in [dig(obj, "spec", "replicas")]
    ]
    _table("Rendered", ("app", "kind", "namespace", "name", "replicas"), rendered)
    for section in (*shown.losses, *shown.others):
        print(f"\n{section.title}:")
        for line in section.lines:
            _print(2, f"{line.what} on {line.where}{f' ({line.by})' if line.apps else ''}, {line.when_text}")
            if line.accepted:
                _print(4, f"Accepted: {line.accepted}")
            if line.note:
                _print(4, line.note)
            # What is created is in the change itself, so a terminal need not repeat it.
            for text in shortened(line.diff) if section.title != "Created" else ():
                print(f"    {text}")
    _table("Decisions", ("placement", "added", "removed"), reply["decisions"])
    _table("Forbidden by an AppProject", ("app", "kind", "namespace", "name", "reason"), reply["violations"])
    for each in (*reply["findings"], *reply["problems"]):
        fate = str(each.get("fate", ""))
        print(f"\n{each['severity']}  {each['code']}  {each['object']}  {FATES.get(fate, '')}".rstrip())
        print(f"  {each['message']}")
        if each["fix"] and fate != "ends":
            print("  Fix:" + "".join(f"\n    {line}" for line in each["fix"].splitlines()))
    _table("Applications, once fixed", *overview(reply["if_fixed"]))
