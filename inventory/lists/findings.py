"""The list `findings/`."""

import re
from typing import get_args

from inventory.argocd.clusters import UNKNOWN_DESTINATION
from inventory.argocd.finding import Severity
from inventory.findings.collection import finding_rows
from inventory.findings.destinations import destination_caveats
from inventory.findings.questions import unanswered_caveats
from inventory.findings.rows import FindingRow
from inventory.query.answer import Answer, question
from inventory.query.caveats import caveats
from inventory.query.filters import Criteria, InstanceFilters, Match, Option, one_of
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection
from inventory.questions.outcomes import QUESTION_FAILED


def release(value: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"v?([0-9]{1,3})\.([0-9]{1,3})(\.[0-9]+)?", value)):
        raise ValueError("write a Kubernetes release, such as 1.32")
    return int(found[1]), int(found[2])


class FindingFilters(InstanceFilters):
    code = Match("The finding's code.")
    severity = Match("`error` or `warning`.", one_of(*get_args(Severity)))
    object = Match("The object: `name`, `Kind/name` or `Kind/namespace/name`. Those in `also_about` count too.")
    kubernetes = Option("Only the `deprecated-api` findings for APIs that this release no longer has.", release)


def _names_of_objects(row: FindingRow) -> list[str]:
    """Every way to write the objects of a finding, among them that of the pages: `Kind name`."""
    found = []
    for subject in (row["object"], *row["also_about"]):
        kind, _, rest = subject.partition("/")
        found += [before + name for name in (rest, rest.rpartition("/")[2]) for before in (f"{kind}/", f"{kind} ", "")]
    return found


@question("findings/", FindingFilters, FindingRow, command="doctor")
def findings(fleet: Fleet, criteria: Criteria) -> Answer:
    """What is wrong, what Argo CD does about it, and the fix."""
    rows = finding_rows(fleet)
    if criteria.conditions:
        rows = [row for row in rows if criteria.keeps({**row, "object": _names_of_objects(row)})]
    if target := criteria.one("kubernetes", None):
        rows = [row for row in rows if row["removed_in"] and release(row["removed_in"]) <= target]
    scope = Selection(fleet, criteria.only(["instance"]))
    unchecked = destination_caveats(scope) if criteria.keeps({"code": UNKNOWN_DESTINATION}) else []
    unchecked += unanswered_caveats(fleet) if criteria.keeps({"code": QUESTION_FAILED}) else []
    return Answer.of_rows(rows, list(FindingRow.__annotations__), criteria, caveats(scope) + unchecked)
