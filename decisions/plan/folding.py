"""Finds what a reader need not see many times: the marks of a release, and diffs that differ only in a name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import cast

import orjson

from decisions.plan.model import FieldChange, Row
from inventory.secrets.stand_ins import with_texts
from inventory.wording import listed

OWN_NAME = "<name>"
# Any other label may be what a selector, a policy or an injector goes by.
_CHURN = re.compile(
    r"(?P<template>spec\.(?:jobTemplate\.(?:spec\.template\.)?|template\.))?metadata\."
    r"(?:labels\.(?P<label>helm\.sh/chart|chart|app\.kubernetes\.io/version|tags\.datadoghq\.com/version)"
    r"|annotations\.(?P<checksum>\S*(?i:checksum)\S*|\S*[-/.](?:hash|sha256)))"
)
_RESTARTED = ("Deployment", "StatefulSet", "DaemonSet", "Rollout")


def _as_churn(change: FieldChange) -> re.Match[str] | None:
    is_text = isinstance(change["old"], str) and isinstance(change["new"], str)
    return _CHURN.fullmatch(change["field"]) if is_text else None


def split_off_churn(rows: Iterable[Row]) -> tuple[list[Row], list[Row]]:
    """Gives the updates without their version labels and checksums, and with only those. A blocked one stays whole."""
    rest: list[Row] = []
    churn: list[Row] = []
    for row in rows:
        marks = [each for each in row["diff"] if row["when"] != "blocked" and _as_churn(each)]
        others = [each for each in row["diff"] if not _as_churn(each)] if marks else row["diff"]
        if others or not marks:
            rest.append({**row, "diff": others})
        if marks:
            churn.append({**row, "diff": marks, "note": "" if others else row["note"]})
    return rest, churn


def churn_in_words(rows: list[Row]) -> str:
    found = [(row, mark) for row in rows for each in row["diff"] if (mark := _as_churn(each))]
    keys = sorted({mark["label"] or mark["checksum"] for _, mark in found})
    restarted = sorted({row["name"] for row, mark in found if mark["template"] and row["kind"] in _RESTARTED})
    return f"New values of {listed(keys)}." + (f" That replaces the Pods of {listed(restarted)}." if restarted else "")


def _content(row: Row) -> bytes:
    return orjson.dumps([row["kind"], row["diff"] or (row["namespace"], row["name"])], option=orjson.OPT_SORT_KEYS)


def without_own_name(row: Row) -> Row:
    name = re.compile(rf"(?<![A-Za-z0-9]){re.escape(row['name'])}(?![A-Za-z0-9])")
    return {**row, "diff": cast(list[FieldChange], with_texts(row["diff"], lambda text: name.sub(OWN_NAME, text)))}


def equal_changes(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Groups rows by their diff. Where only the objects' own names tell diffs apart, they get `OWN_NAME` for those."""
    exact: dict[bytes, list[Row]] = defaultdict(list)
    for row in rows:
        exact[_content(row)].append(row)
    alike: dict[bytes, list[list[Row]]] = defaultdict(list)
    for content, group in exact.items():
        has_one_name = group[0]["name"] and all(each["name"] == group[0]["name"] for each in group)
        alike[_content(without_own_name(group[0])) if has_one_name else content].append(group)
    for first, *others in alike.values():
        diff = without_own_name(first[0])["diff"] if others else first[0]["diff"]
        yield [{**row, "diff": diff} for group in (first, *others) for row in group]
