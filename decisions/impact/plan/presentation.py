"""Arranges a plan for a reader: data at stake, deletions, images and replicas, then diffs, each shown once."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from decisions.impact.gate import ARGO_ERROR, DELETES, UNKNOWN, FailOn, exit_status
from decisions.impact.plan.reply import PlannedResource, PlanReply
from decisions.impact.reply import ChangeRow, FieldChange, When
from decisions.impact.summary import Tone, action_of, fate_of, tally_of, value_text
from inventory.formats.yaml_writer import as_yaml
from inventory.kube.objects import APPLICATION
from inventory.wording import counted, listed, some_of, span_of_time

WHEN_IN_WORDS: dict[When, str] = {"automatic": "at once", "manual": "once someone acts", "blocked": "blocked"}
_DONE = {"delete": "deleted", "keep": "left running", "update": "changed", "create": "created"}
_NAMED = 5


class PlanLine(NamedTuple):
    """One thing that happens, with all the places where it does."""

    what: str
    clusters: list[str]
    apps: list[str]
    when: When
    note: str = ""
    diff: tuple[str, ...] = ()  # lines that start with `+`, `-` or a space
    after_seconds: int = 0

    @property
    def where(self) -> str:
        if len(self.clusters) == 2:
            return " and ".join(self.clusters)
        return some_of(self.clusters, most=_NAMED)

    @property
    def by(self) -> str:
        return some_of(self.apps, most=_NAMED)

    @property
    def is_shortened(self) -> bool:
        return max(len(self.clusters), len(self.apps)) > _NAMED

    @property
    def when_text(self) -> str:
        if self.after_seconds and self.when == "automatic":
            return f"after {span_of_time(self.after_seconds)}"
        return WHEN_IN_WORDS[self.when]


class PlanSection(NamedTuple):
    title: str
    tone: Tone
    lines: list[PlanLine]


class Presentation(NamedTuple):
    tone: Tone
    headline: str
    details: list[str]
    losses: list[PlanSection]  # these come before errors and warnings
    others: list[PlanSection]


def plan_status(reply: PlanReply, fail_on: FailOn | None) -> tuple[int, str]:
    return exit_status(reply, fail_on, [each["data"] for each in reply["resources"] if each["action"] == "delete"])


def _text_lines(value: Any) -> list[str]:
    if value is None:
        return []
    return (value if isinstance(value, str) and "\n" in value else as_yaml(value).removesuffix("...\n")).splitlines()


def diff_lines(changes: Iterable[FieldChange]) -> Iterator[str]:
    for change in changes:
        old, new = _text_lines(change["old"]), _text_lines(change["new"])
        field = " ".join(change["field"].splitlines())  # a map's key can hold a line break
        if (
            field
            and max(len(old), len(new)) <= 1
            and not any(isinstance(each, dict | list) for each in (change["old"], change["new"]))
        ):
            yield from (f"{sign} {field}: {text}" for sign, lines in (("-", old), ("+", new)) for text in lines)
            continue
        indent = "  " if field else ""
        yield from [f"  {field}:"] if field else []
        for line in list(difflib.unified_diff(old, new, lineterm="", n=2))[3:]:
            yield "  ..." if line.startswith("@@") else f"{line[0]} {indent}{line[1:]}"


def _object(row: PlannedResource) -> str:
    return "/".join(filter(None, (row["namespace"], row["name"])))


def _grouped(
    rows: Iterable[PlannedResource], key: Callable[[PlannedResource], Hashable]
) -> list[list[PlannedResource]]:
    groups: dict[Hashable, list[PlannedResource]] = defaultdict(list)
    for row in rows:
        groups[row["group"], row["kind"], row["when"], row.get("after_seconds"), row["note"], key(row)].append(row)
    return list(groups.values())


def _line(rows: list[PlannedResource], suffix: str = "", with_diff: bool = False) -> PlanLine:
    first, names = rows[0], list(dict.fromkeys(f"`{_object(row)}`" for row in rows))
    return PlanLine(
        f"{first['kind']} {some_of(names, most=3)}{suffix}",
        sorted({row["cluster"] for row in rows}),
        sorted({row["app"] for row in rows}),
        first["when"],
        "" if suffix else first["note"],
        tuple(diff_lines(first["diff"])) if with_diff else (),
        first.get("after_seconds", 0),
    )


def _by_name(rows: Iterable[PlannedResource]) -> list[PlanLine]:
    return [_line(group) for group in _grouped(rows, _object)]


def _by_diff(rows: Iterable[PlannedResource]) -> list[PlanLine]:
    groups = _grouped(rows, lambda row: orjson.dumps(row["diff"] or _object(row), option=orjson.OPT_SORT_KEYS))
    return [_line(group, with_diff=True) for group in groups]


def _images_and_replicas(rows: Iterable[PlannedResource]) -> list[PlanLine]:
    found: dict[str, list[PlannedResource]] = defaultdict(list)
    for row in rows:
        for each in row["diff"]:
            if each["field"] == "spec.replicas" or each["field"].endswith(".image"):
                what = each["field"].rpartition(".")[2]
                found[f": {what} `{value_text(each['old'])}` → `{value_text(each['new'])}`"].append(row)
    return [_line(group, text) for text, same in sorted(found.items()) for group in _grouped(same, lambda row: "")]


def _applications(changes: Iterable[ChangeRow]) -> list[PlanLine]:
    groups: dict[Hashable, list[ChangeRow]] = defaultdict(list)
    for each in changes:
        groups[each["appset"], each["when"], each["note"], orjson.dumps(each["diff"])].append(each)
    return [
        PlanLine(
            f"Application {listed(dict.fromkeys(each['app'] for each in group))}",
            sorted({each["cluster"] for each in group}),
            [group[0]["appset"]] if group[0]["appset"] else [],
            group[0]["when"],
            group[0]["note"],
            tuple(diff_lines(group[0]["diff"])),
            group[0].get("after_seconds", 0),
        )
        for group in groups.values()
    ]


def _sections(reply: PlanReply) -> tuple[list[PlanSection], list[PlanSection]]:
    changed = {(each["instance"], each["app_namespace"], each["app"], each["action"]) for each in reply["changes"]}

    def rows(action: str) -> list[PlannedResource]:
        """A child Application is listed with the Applications, so its row in its parent is left out."""
        return [
            each
            for each in reply["resources"]
            if each["action"] == action
            and not (
                (each["group"], each["kind"]) == APPLICATION
                and (each["instance"], each["namespace"], each["name"], action) in changed
            )
        ]

    def apps(action: str) -> list[PlanLine]:
        return _applications(each for each in reply["changes"] if action_of(each) == action)

    deleted, updated = rows("delete"), rows("update")
    losses = [
        PlanSection("Data at stake", "bad", _by_name(each for each in deleted if each["data"])),
        PlanSection("Deleted", "bad", [*apps("delete"), *_by_name(each for each in deleted if not each["data"])]),
    ]
    others = [
        PlanSection("Left running", "warn", [*apps("keep"), *_by_name(rows("keep"))]),
        PlanSection("Images and replicas", "plain", _images_and_replicas(updated)),
        PlanSection("Changed", "plain", [*apps("update"), *_by_diff(updated)]),
        PlanSection("Created", "plain", [*apps("create"), *_by_diff(rows("create"))]),
        PlanSection("No longer created", "warn", apps("not created")),
    ]
    return [each for each in losses if each.lines], [each for each in others if each.lines]


def _tally(fates: Iterable[str], noun: str) -> str:
    tally = tally_of(fates)
    return f"{noun}: {tally}." if tally else ""


def _headline(reply: PlanReply, losses: list[PlanSection], is_in_doubt: bool) -> str:
    if losses:
        first, more = losses[0].lines[0], sum(len(each.lines) for each in losses) - 1
        verb = "would delete, once it is unblocked," if first.when == "blocked" else "deletes"
        when = "" if first.when == "blocked" else f", {first.when_text}"
        return f"Merging this {verb} {first.what} on {first.where}{when}" + (f", and {more:,} more" if more else "")
    if reply["errors"]:
        return "Merging this makes Argo CD report an error"
    if reply["violations"]:
        return f"Merging this makes an AppProject forbid {counted(len(reply['violations']), 'resource')}"
    if reply["resources"] or reply["changes"]:
        return "No deletion is known" if is_in_doubt else "Merging this deletes nothing"
    return "No change is known" if is_in_doubt else "Merging this changes nothing"


def present(reply: PlanReply) -> Presentation:
    losses, others = _sections(reply)
    status, _ = plan_status(reply, FailOn.DELETE)
    details = [
        _tally((fate_of(each, _DONE) for each in reply["changes"] if each["action"] in _DONE), "Applications"),
        _tally((_DONE[each["action"]] for each in reply["resources"]), "Objects"),
    ]
    if reply["violations"]:
        details.append(f"{counted(len(reply['violations']), 'resource')} would be forbidden by an AppProject.")
    if reply["errors"]:
        details.append(f"Argo CD would report {counted(len(reply['errors']), 'error')}.")
    if reply["unknown"]:
        details.append("Part of the answer is unknown, so there may be more.")
    details.append(f"It reaches {counted(reply['reached'], 'Application')}; {reply['unchanged']:,} unchanged.")
    tone: Tone
    if status in (DELETES, ARGO_ERROR):
        tone = "bad"
    elif (
        status == UNKNOWN
        or reply["warnings"]
        or reply["findings"]
        or reply["violations"]
        or any(each.tone == "warn" for each in others)
    ):
        tone = "warn"
    else:
        tone = "good"
    return Presentation(
        tone, _headline(reply, losses, bool(reply["unknown"])), list(filter(None, details)), losses, others
    )
