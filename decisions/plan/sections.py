"""Sorts a plan's rows into sections: what is at stake, deletions, wider access, images and replicas, and diffs.

What is the same on many clusters is one line.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import orjson

from decisions.plan.diff_text import KnownDiffs, diff_lines
from decisions.plan.folding import churn_in_words, equal_changes, split_off_churn
from decisions.plan.judge.effects import Moment
from decisions.plan.model import ChangeRow, FieldChange, NamedObject, Risk, Row, When
from decisions.plan.reply import PlanReply
from inventory.kube.objects import APPLICATION
from inventory.wording import counted, listed, plural_of_kind, some_of, span_of_time

Tone = Literal["bad", "warn", "plain", "good"]

WHEN_IN_WORDS: dict[When, str] = {"automatic": "at once", "manual": "once someone acts", "blocked": "blocked"}
_REPLICAS = re.compile(r".*\.(replicas|replicaCount)|.*\.kustomize\.replicas\[\d+\]\.count")
_NAMED, _OBJECTS_NAMED, _VALUE_SHOWN = 5, 3, 200


def _in_words(clusters: Sequence[str]) -> str:
    if len(clusters) > _NAMED:
        return f"{', '.join(clusters[:_NAMED])} and {counted(len(clusters) - _NAMED, 'more cluster')}"
    return (" and " if len(clusters) == 2 else ", ").join(clusters)


class PlanLine(NamedTuple):
    """One thing that happens, with all the places where it does."""

    what: str
    places: list[tuple[str, str]]  # each cluster, with its instance where there are several
    apps: list[str]
    when: When
    note: str = ""
    diff: tuple[str, ...] = ()  # lines that start with `+`, `-` or a space
    after_seconds: int = 0
    changes: Sequence[ChangeRow] = ()  # where it is about Applications
    objects: Sequence[str] = ()  # all of them, where `what` does not name each
    accepted: str = ""  # the reason
    rows: Sequence[Row] = ()  # where it is about objects

    @property
    def clusters(self) -> list[str]:
        return [f"{cluster}@{instance}" if instance else cluster for cluster, instance in self.places]

    @property
    def where(self) -> str:
        names, instances = zip(*self.places, strict=True)
        if instances[0] and len(set(instances)) == 1:
            return f"{_in_words(names)} in {instances[0]}"
        return _in_words(self.clusters)

    @property
    def by(self) -> str:
        return some_of(self.apps, most=_NAMED)

    @property
    def is_shortened(self) -> bool:
        return max(len(self.places), len(self.apps)) > _NAMED

    @property
    def when_text(self) -> str:
        if self.after_seconds and self.when == "automatic":
            return f"after {span_of_time(self.after_seconds)}"
        return WHEN_IN_WORDS[self.when]


class PlanSection(NamedTuple):
    title: str
    tone: Tone
    lines: list[PlanLine]


def _value_text(value: Any) -> str:
    text = "(absent)" if value is None else value if isinstance(value, str) else orjson.dumps(value).decode()
    return text[:_VALUE_SHOWN] + "…" if len(text) > _VALUE_SHOWN else text


def _zero_replicas(field: str, value: Any) -> Iterator[str]:
    """Names the fields at or below this one that set replicas to 0. A Helm parameter counts by its name."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _zero_replicas(f"{field}.{value.get('name', key) if key == 'value' else key}", each)
    elif isinstance(value, list):
        for at, each in enumerate(value):
            yield from _zero_replicas(f"{field}[{at}]", each)
    elif value in (0, "0") and value is not False and _REPLICAS.fullmatch(field):
        yield field


def name_of(row: Row | NamedObject) -> str:
    return "/".join(filter(None, (row["namespace"], row["name"])))


def _is_never_created(change: ChangeRow) -> bool:
    """Whether the change only stops an Application that does not exist yet from being created."""
    return change["action"] in ("delete", "keep") and not change["exists"]


def _names(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(map(name_of, rows)))


def _named(rows: list[Row]) -> str:
    return some_of([f"`{each}`" for each in _names(rows)], most=_OBJECTS_NAMED)


def _identity(row: Row, name: str) -> tuple[str, ...]:
    return row["instance"], row["app_namespace"], row["app"], row["kind"], row["namespace"], name


def _grouped(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> Iterable[list[Row]]:
    groups: dict[Hashable, list[Row]] = defaultdict(list)
    for row in rows:
        groups[row["when"], row["after_seconds"], row["note"], row["accepted"], key(row)].append(row)
    return groups.values()


def _soonest_first(lines: Iterable[PlanLine]) -> list[PlanLine]:
    """What is not accepted comes before all that is."""
    return sorted(lines, key=lambda line: (bool(line.accepted), Moment(line.when, line.after_seconds)))


def _section(title: str, tone: Tone, lines: list[PlanLine]) -> list[PlanSection]:
    """Gives none if there are no lines."""
    tone = "warn" if all(each.accepted for each in lines) else tone
    return [PlanSection(title, tone, _soonest_first(lines))] if lines else []


class Sections:
    def __init__(self, reply: PlanReply, diffs: KnownDiffs) -> None:
        self._reply, self._diffs = reply, diffs
        changed = {(each["instance"], each["app_namespace"], each["app"], each["action"]) for each in reply["changes"]}
        gone = {each[:3] for each in changed if each[3] == "delete"}
        self._rows: dict[str, list[Row]] = defaultdict(list)
        # What a deleted Application takes along or leaves is told in that one's line, unless it is data that is lost.
        self._of_deleted_app: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        has_live_rows = any(each["evidence"] == "live" for each in reply["resources"])
        for row in reply["resources"]:
            if has_live_rows and row["evidence"] == "git":
                row = {**row, "note": f"{row['note']} This rests on git.".lstrip()}
            app, action = (row["instance"], row["app_namespace"], row["app"]), row["action"]
            as_app = row["instance"], row["namespace"], row["name"], action
            if (row["group"], row["kind"]) == APPLICATION and as_app in changed:
                continue  # a child is listed with the Applications
            is_folded = app in gone and action in ("delete", "keep") and not (row["data"] and action == "delete")
            (self._of_deleted_app[(*app, action)] if is_folded else self._rows[action]).append(row)
        self._pair_successors()

    def _places(self, rows: Iterable[Row | ChangeRow]) -> list[tuple[str, str]]:
        """Each instance's `in-cluster` is another cluster."""
        has_several = self._reply["has_several_instances"]
        return sorted({(row["cluster"], row["instance"] if has_several else "") for row in rows})

    def _line(self, rows: list[Row], what: str = "", with_diff: bool = False) -> PlanLine:
        first, names = rows[0], _names(rows)
        return PlanLine(
            what or f"{first['kind']} {_named(rows)}",
            self._places(rows),
            sorted({row["app"] for row in rows}),
            first["when"],
            first["note"],
            tuple(diff_lines(first["diff"], self._diffs)) if with_diff else (),
            first["after_seconds"],
            objects=names if len(names) > _OBJECTS_NAMED else (),
            accepted=first["accepted"],
            rows=rows,
        )

    def _lines(self, rows: Iterable[Row]) -> list[PlanLine]:
        return [self._line(each) for each in _grouped(rows, lambda row: (row["group"], row["kind"], name_of(row)))]

    def _with_diffs(self, rows: Iterable[Row]) -> list[PlanLine]:
        def line(same: list[Row]) -> PlanLine:
            first, count = same[0], len(_names(same))
            is_summed_up = (
                count > 1 and first["action"] == "update" and first["when"] != "blocked" and not first["risk"]
            )
            what = (
                f"The same change in {count:,} {plural_of_kind(first['kind'])} ({_named(same)})" if is_summed_up else ""
            )
            return self._line(same, what, with_diff=True)

        return [line(each) for same in equal_changes(rows) for each in _grouped(same, lambda row: row["group"])]

    def _churn(self, rows: list[Row]) -> Iterator[PlanLine]:
        for group in _grouped(rows, lambda row: None):
            objects = list(dict.fromkeys(f"{row['kind']} {name_of(row)}" for row in group))
            line = self._line(group, f"Labels and checksums of {counted(len(objects), 'object')}")
            yield line._replace(note=f"{churn_in_words(group)} {line.note}".rstrip(), objects=objects)

    def _successions(self) -> list[PlanLine]:
        def key(row: Row) -> Hashable:
            return row["kind"], name_of(row), row["renamed_to"], str(row["diff"])

        return [
            self._line(each, f"{each[0]['kind']} {_named(each)} → `{each[0]['renamed_to']}`", with_diff=True)
            for each in _grouped(self._rows["succeed"], key)
        ]

    def _pair_successors(self) -> None:
        """Makes one row of an object with a hash in its name and its successor, if one sync swaps them."""
        leaving = (row for action in ("delete", "keep") for row in self._rows[action])
        former = {_identity(row, row["renamed_to"]): row for row in leaving if row["renamed_to"]}
        if not former:
            return
        swapped, created = set(), []
        for row in self._rows["create"]:
            if not (old := former.get(_identity(row, row["name"]))):
                created.append(row)
                continue
            self._rows["succeed"].append({**row, "name": old["name"], "renamed_to": row["name"], "diff": old["diff"]})
            if not old["data"] and all(old.get(key) == row.get(key) for key in ("when", "after_seconds", "note")):
                swapped.add(_identity(old, old["name"]))
        self._rows["create"] = created
        self._rows["delete"] = [row for row in self._rows["delete"] if _identity(row, row["name"]) not in swapped]

    def _of(self, risk: Risk, *actions: str) -> list[Row]:
        return [row for action in actions for row in self._rows[action] if row["risk"] == risk]

    def _fields(self, is_wanted: Callable[[FieldChange], bool], has_values: bool = True) -> list[PlanLine]:
        found: dict[str, list[Row]] = defaultdict(list)
        wanted = [(row, each) for row in self._rows["update"] for each in row["diff"] if is_wanted(each)]
        for row, each in wanted:
            values = f": {each['field'].rpartition('.')[2]} `{_value_text(each['old'])}` → `{_value_text(each['new'])}`"
            found[values if has_values else ""].append(row)
        return [
            line._replace(what=line.what + text, note="" if text else line.note)
            for text, same in sorted(found.items())
            for line in map(self._line, _grouped(same, lambda row: (row["group"], row["kind"])))
        ]

    def _note(self, change: ChangeRow) -> str:
        notes = [f"It is reached through `{change['via']}`."] if change["via"] else []
        for action, words in (("delete", "It takes along"), ("keep", "It leaves running")):
            rows = self._of_deleted_app.get((change["instance"], change["app_namespace"], change["app"], action), [])
            names = [f"{row['kind']} `{row['name']}`" for row in rows]
            notes += [f"{words} {some_of(names, most=_NAMED)}."] if names else []
        return " ".join(filter(None, (change["note"], *notes)))

    def _applications(self, is_wanted: Callable[[ChangeRow], bool]) -> list[PlanLine]:
        groups: dict[tuple[str, When, int, str, bytes, str], list[ChangeRow]] = defaultdict(list)
        for each in filter(is_wanted, self._reply["changes"]):
            key = each["appset"], each["when"], each["after_seconds"], self._note(each), orjson.dumps(each["diff"])
            groups[*key, each["accepted"]].append(each)
        return [
            PlanLine(
                f"Application {listed(dict.fromkeys(each['app'] for each in group))}",
                self._places(group),
                [appset] if appset else [],
                when,
                note,
                tuple(diff_lines(group[0]["diff"], self._diffs)),
                seconds,
                group,
                accepted=accepted,
            )
            for (appset, when, seconds, note, _, accepted), group in groups.items()
        ]

    def _apps(self, action: str) -> list[PlanLine]:
        return self._applications(lambda each: each["action"] == action and not _is_never_created(each))

    @cached_property
    def _deleted(self) -> tuple[list[PlanLine], ...]:
        """Data, Applications, what carries traffic, and the rest."""
        rest = [[each for each in self._of(risk, "delete") if not each["data"]] for risk in ("outage", "")]
        data = self._lines(each for each in self._rows["delete"] if each["data"])
        return data, self._apps("delete"), *map(self._lines, rest)

    def deletions(self) -> list[list[PlanLine]]:
        """Those of data, and then all others."""
        data, apps, traffic, rest = self._deleted
        return [_soonest_first(each) for each in (data, apps + traffic + rest) if each]

    def at_risk(self, risk: Risk) -> list[PlanLine]:
        updates, _ = split_off_churn(self._of(risk, "update"))
        return _soonest_first(self._with_diffs(updates) + self._with_diffs(self._of(risk, "create")))

    def losses(self) -> list[PlanSection]:
        data, apps, traffic, rest = self._deleted
        gone = [each._replace(note=f"It is deleted. {each.note}".rstrip()) for each in traffic]
        return [
            *_section("Data at stake", "bad", data),
            *_section("Traffic at stake", "bad" if gone else "warn", gone + self.at_risk("outage")),
            *_section("Deleted", "bad", apps + rest),
            *_section("Wider access", "warn", self.at_risk("access")),
        ]

    def others(self) -> list[PlanSection]:
        scaled = self._fields(lambda each: each["field"] == "spec.replicas" or each["field"].endswith(".image"))
        updates, churn = split_off_churn(self._rows["update"])
        changed = self._with_diffs(each for each in updates if not each["risk"])
        return [
            *_section("Left running", "warn", self._apps("keep") + self._lines(self._rows["keep"])),
            *_section("Images and replicas", "plain", scaled),
            *_section("Changed", "plain", [*self._apps("update"), *self._successions(), *changed, *self._churn(churn)]),
            *_section("Created", "plain", self._apps("create") + self._with_diffs(self._of("", "create"))),
            *_section("No longer created", "warn", self._applications(_is_never_created)),
        ]

    def scaled_to_zero(self) -> list[PlanLine]:
        def stops(each: FieldChange) -> bool:
            old, new = (set(_zero_replicas(each["field"], side)) for side in (each["old"], each["new"]))
            return bool(new - old)

        lines = self._fields(stops, has_values=False) or self._applications(lambda each: any(map(stops, each["diff"])))
        return _soonest_first(each for each in lines if each.when != "blocked")
