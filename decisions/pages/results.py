"""What the pages that ask a question share: their request, their refusals, and the context that shows a plan."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from html import escape
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils.safestring import SafeString
from django_htmx.middleware import HtmxDetails

from decisions.appset.overrides import overview
from decisions.languages.templates.go.encoding import to_yaml
from decisions.plan.diff_text import NONE_KNOWN, KnownDiffs
from decisions.plan.model import ChangeRow, Row
from decisions.plan.present import FATES, present
from decisions.plan.reply import PlanReply
from decisions.plan.sections import PlanLine, PlanSection
from inventory.formats.documents import InputError
from inventory.kube.objects import CRD
from inventory.pages.addresses import filtered
from inventory.query.errors import BadQuery

REFUSALS = (BadQuery, InputError, PermissionDenied)
_ROWS_SHOWN = 300  # of each section
_LINKS_IN_A_LIST = 30
_BETWEEN_NAMES = re.compile("(, | and | in )")
_SPANS = {"+": '<span class="added">', "-": '<span class="removed">'}


class HtmxRequest(HttpRequest):
    """A request that has passed django-htmx's middleware."""

    htmx: HtmxDetails


def as_sentence(message: str) -> str:
    """Ends a message with a full stop. The engines leave it out, since a command prints them after `error:`."""
    return message if message.endswith((".", "?")) else f"{message}."


def _resource_links(change: ChangeRow) -> tuple[str, str]:
    """Links to the resources that are destroyed, and to those that are left, where a filter picks them out."""
    link = partial(filtered, "resources", **{key: change[key] for key in ("instance", "app_namespace", "app")})
    if change["action"] == "delete":
        is_split = change["resources"] and change["left_behind"]
        return (link(kind__not=CRD.kind), link(kind=CRD.kind)) if is_split else (link(), link())
    moved_from = next((each["old"] for each in change["diff"] if each["field"] == "spec.destination.namespace"), "")
    if not moved_from:
        return link(requires_pruning="true", hook="false"), ""
    if any(field.startswith("spec.syncPolicy") for field in change["fields"]):
        return "", ""
    return link(namespace=moved_from, hook="false"), ""


def _with_costs(change: ChangeRow, is_linked: bool) -> dict[str, Any]:
    destroyed, left = _resource_links(change) if is_linked else ("", "")
    costs = [
        (change["resources"], "destroyed", "bad", destroyed),
        (change["left_behind"], "left running", "warn", left),
    ]
    return {**change, "costs": [each for each in costs if each[0]]}


def _names(line: PlanLine, is_served: bool) -> dict[str, list[tuple[str, tuple[str, ...]]]]:
    """Splits each of a line's lists into its words. A cluster or an app comes with what names its page."""
    clusters: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    apps: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    rows: Sequence[Row | ChangeRow] = line.rows or line.changes
    for row in (each for each in rows if is_served and each["instance"]):
        for word in (row["cluster"], f"{row['cluster']}@{row['instance']}"):
            clusters[word].add((row["instance"], row["cluster"]))
        if line.rows:
            apps[row["app"]].add((row["instance"], row["app_namespace"], row["app"]))

    def split(text: str, pages: dict[str, set[tuple[str, ...]]]) -> list[tuple[str, tuple[str, ...]]]:
        words = _BETWEEN_NAMES.split(text, _LINKS_IN_A_LIST)
        return [(each, min(pages[each]) if len(pages.get(each, ())) == 1 else ()) for each in words]

    return {
        "where": split(line.where, clusters),
        "by": split(line.by, apps),
        "clusters": split(", ".join(line.clusters), clusters),
        "apps": split(", ".join(line.apps), apps),
    }


def _marked_up(diff: Iterable[str]) -> SafeString:
    """A template's loop would take a second for the diff of one long file."""
    return SafeString("".join(f"{_SPANS.get(text[:1], '<span>')}{escape(text)}</span>" for text in diff))


def plan_context(reply: PlanReply, is_served: bool = True, diffs: KnownDiffs = NONE_KNOWN) -> dict[str, Any]:
    """Builds the context of `plan/_plan.html`. A page cuts long lists, and links; a file does neither."""
    shown, most = present(reply, diffs), _ROWS_SHOWN if is_served else None
    applications = reply["applications"] or reply["if_fixed"]
    columns, rows = overview(applications[:most])
    # A commit's losses come from its files, so no filter of the live resources picks them out.
    is_linked = reply["kind"] in ("preview", "whatif")

    def with_lines(section: PlanSection) -> tuple[PlanSection, list[Any]]:
        room, lines = _ROWS_SHOWN if is_served else 0, []
        for line in section.lines[:most]:
            changes = [each for each in line.changes if each["exists"]][:room]
            room -= len(changes)
            lines.append(
                (
                    line,
                    [_with_costs(each, is_linked) for each in changes],
                    _marked_up(line.diff),
                    _names(line, is_served),
                )
            )
        return section, lines

    findings = [("Findings", reply["findings"])] + [
        (f"Problems that are {words}", [each for each in reply["problems"] if each["fate"] == fate])
        for fate, words in FATES.items()
    ]
    parameters = {each["app"]: sorted(each["parameters"].items()) for each in reply["generated"]}
    return {
        "reply": reply,
        "plan": shown,
        "is_served": is_served,
        "losses": list(map(with_lines, shown.losses)),
        "others": list(map(with_lines, shown.others)),
        "errors": list(map(as_sentence, reply["errors"])),
        "unknown": [{**each, "reason": as_sentence(each["reason"])} for each in reply["unknown"]],
        "findings": [(title, found[:most]) for title, found in findings if found],
        "violations": reply["violations"][:most],
        "markers": reply["markers"],
        "apps": [
            {**row, "yaml": to_yaml(app), "parameters": parameters.get(row["app"], [])}
            for row, app in zip(rows, applications, strict=False)
        ],
        "app_count": len(applications),
        "are_fixed": not reply["applications"],
        "overrides": columns[4:],
    }
