"""Arranges a plan for a reader, under one headline that says the worst thing that is true. Every writer shows this."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from decisions.plan.accept_file import ACCEPT_FILE
from decisions.plan.diff_text import NONE_KNOWN, KnownDiffs
from decisions.plan.gate import ARGO_ERROR, DELETES, FailOn, exit_status
from decisions.plan.model import NO_INSTANCE, ChangeRow, Row
from decisions.plan.reply import PlanReply
from decisions.plan.sections import WHEN_IN_WORDS, PlanLine, PlanSection, Sections, Tone, name_of
from inventory.wording import counted, listed, some_of, span_of_time

FATES = {"starts": "new", "remains": "not mended", "ends": "mended"}
_DONE = {
    "delete": "deleted",
    "keep": "left running",
    "update": "changed",
    "create": "created",
    "unchanged": "unchanged",
}
_SUBJECTS = {
    "plan": "Merging this",
    "whatif": "Doing this",
    "preview": "Applying this",
    "sync": "The next sync",
    "deploy": "This deploy",
}


class Presentation(NamedTuple):
    tone: Tone  # `good` only where every gate would pass, and there is nothing else to look at
    headline: str
    details: list[str]
    losses: list[PlanSection]  # these come before errors and warnings
    others: list[PlanSection]


def _fate(row: Row | ChangeRow) -> str:
    fate = "blocked" if row["when"] == "blocked" else _DONE[row["action"]]
    if "exists" in row and not row["exists"] and row["action"] != "create":  # type: ignore[typeddict-item]
        fate = "created differently" if row["action"] == "update" else "no longer created"
    if fate == "deleted" and row["when"] == "manual":
        return f"deleted {WHEN_IN_WORDS['manual']}"
    return f"{fate} after {span_of_time(row['after_seconds'])}" if row["after_seconds"] else fate


def _first_of(verb: str, lines: list[PlanLine], after: str = "") -> str:
    more = f", and makes {counted(len(lines) - 1, 'more such change')}" if len(lines) > 1 else ""
    when = "" if lines[0].when == "blocked" else f", {lines[0].when_text}"
    return f"{verb} {lines[0].what}{after} on {lines[0].where}{when}{more}"


def _problems(reply: PlanReply, fate: str, severities: Sequence[str] = ("error", "warning")) -> str:
    """Names the first of the problems that start, remain or end. A finding is one that starts."""
    rows = [
        *(each for each in reply["problems"] if each["fate"] == fate),
        *(reply["findings"] if fate == "starts" else ()),
    ]
    names = [f"`{each['code']}` of `{each['object']}`" for each in rows if each["severity"] in severities]
    return some_of(list(dict.fromkeys(names)), most=1)


def _is_swapped(row: Row) -> bool:
    return row["action"] == "delete" and bool(row["renamed_to"])


def _going(lines: list[PlanLine]) -> list[PlanLine]:
    return [each for each in lines if each.when != "blocked"]


def _deletes(lines: list[PlanLine]) -> str:
    going = _going(lines)
    return _first_of("deletes", going) if going else _first_of("would delete, once it is unblocked,", lines)


def _worst(reply: PlanReply, found: Sections, sections: list[PlanSection]) -> Iterator[tuple[Tone, str]]:
    """Gives what is true of the change, the worst first. Each completes a sentence that starts "Merging this"."""
    deletions = found.deletions()
    yield from (
        ("bad", _deletes(lines)) for each in deletions if (lines := [line for line in each if not line.accepted])
    )
    if reply["errors"]:
        yield "bad", "makes Argo CD report an error"
    if deletions and all(each["accepted"] for each in reply["doubts"]):
        yield "warn", f"{_deletes(deletions[0])}, as accepted"
    if reply["violations"]:
        yield "warn", f"makes an AppProject forbid {counted(len(reply['violations']), 'resource')}"
    if cut_off := _going(found.at_risk("outage")):
        yield "warn", _first_of("takes a port, host or path from", cut_off)
    if stopped := found.scaled_to_zero():
        yield "warn", _first_of("scales", stopped, " to 0 replicas")
    if problem := _problems(reply, "starts", ["error"]):
        yield "warn", f"brings the problem {problem}"
    if blocked := [line for each in sections for line in each.lines if line.when == "blocked"]:
        yield "warn", _first_of("is blocked: Argo CD cannot apply", blocked)
    if any(each["code"] != NO_INSTANCE.code or reply["kind"] != "preview" for each in reply["doubts"]):
        yield "warn", "has effects that are unknown, so it may delete something" + (" more" if deletions else "")
    if widened := found.at_risk("access"):
        yield "warn", _first_of("widens access through", widened)
    if problem := _problems(reply, "remains"):
        yield "warn", f"does not mend the problem {problem}"
    for section in (each for each in sections if each.title == "Left running"):
        yield "warn", _first_of("leaves", section.lines, " running")
    swapped = {(each["kind"], name_of(each)) for each in reply["resources"] if _is_swapped(each)}
    only_swaps = f"deletes only {counted(len(swapped), 'object')} that a new hash replaces" if swapped else ""
    if problem := _problems(reply, "starts"):
        yield "warn", f"{only_swaps or 'deletes nothing'}, but brings the warning {problem}"
    notes = [each for each in reply["warnings"] if each["code"] != NO_INSTANCE.code]
    tone: Tone = (
        "warn" if notes or any(each.tone == "warn" for each in sections) else "plain" if reply["doubts"] else "good"
    )
    but = f", but has {counted(len(notes), 'warning')}" if notes else ""
    if swapped:
        yield "warn" if tone == "warn" else "plain", only_swaps + but
    if problem := _problems(reply, "ends"):
        yield tone, f"mends the problem {problem}{but}"
    if reply["kind"] == "preview" and not any(each["exists"] for each in reply["changes"]):
        yield tone, f"makes {counted(len(reply['applications']), 'Application')}{but}"
    if reply["removed"]:
        yield tone, f"removes {_removed(reply)}, and deletes no Application{but}"
    # Whoever asks anything but a plan has named the instance.
    judged = f" in {listed(reply['instances'])}" if reply["kind"] == "plan" and reply["instances"] else ""
    yield tone, ("deletes nothing" if sections or reply["decisions"] else f"changes nothing{judged}") + but


def _removed(reply: PlanReply) -> str:
    return some_of([f"{each['kind']} `{name_of(each)}`" for each in reply["removed"]])


def _details(reply: PlanReply) -> Iterator[str]:
    for noun, rows in (("Applications", reply["changes"]), ("Objects", reply["resources"])):
        if tally := Counter(map(_fate, rows)):
            yield f"{noun}: {', '.join(f'{count:,} {fate}' for fate, count in tally.items())}."
    counts = (
        (sum(bool(each["accepted"]) for each in (*reply["changes"], *reply["resources"])), "deletion"),
        (sum(bool(each["accepted"]) for each in reply["doubts"]), "unknown"),
    )
    if accepted := [counted(*each) for each in counts if each[0]]:
        yield f"`{ACCEPT_FILE}` accepts {' and '.join(accepted)}."
    evidence = {each["evidence"] for each in reply["resources"]}
    if "live" in evidence:
        yield f"This rests on the live objects{', but where a line says otherwise' if 'git' in evidence else ''}."
    elif evidence and reply["kind"] == "plan":
        yield "This rests on git; the live objects were not read."
    if reply["removed"]:
        yield f"The change itself removes {_removed(reply)}."
    if reply["violations"]:
        yield f"{counted(len(reply['violations']), 'resource')} would be forbidden by an AppProject."
    if reply["errors"]:
        yield f"Argo CD would report {counted(len(reply['errors']), 'error')}."
    if fates := Counter(each["fate"] for each in reply["problems"]):
        yield f"Problems: {', '.join(f'{count:,} {FATES[fate]}' for fate, count in fates.items())}."
    if reply["unknown"]:
        yield "Part of the answer is unknown, so there may be more."
    if reply["instances"] and reply["kind"] not in ("sync", "deploy"):
        reached = f"{counted(reply['reached'], 'Application')} in {listed(reply['instances'])}"
        yield f"It reaches {reached}; {reply['unchanged']:,} unchanged."


def present(reply: PlanReply, diffs: KnownDiffs = NONE_KNOWN) -> Presentation:
    sections = Sections(reply, diffs)
    losses, others = sections.losses(), sections.others()
    tone, worst = next(_worst(reply, sections, [*losses, *others]))
    lasting = [each for each in reply["resources"] if not _is_swapped(each)]
    if exit_status({**reply, "resources": lasting}, FailOn.DELETE)[0] in (DELETES, ARGO_ERROR):
        tone = "bad"
    return Presentation(tone, f"{_SUBJECTS[reply['kind']]} {worst}", list(_details(reply)), losses, others)
