"""Matches a plan's deletions and unknowns with the lines of `.argoview-accept`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from decisions.plan.accept_file import ACCEPT_FILE, Acceptance, LineSubject
from decisions.plan.model import ChangeRow, Doubt, Plan, Row, Stops
from inventory.kube.objects import APPLICATION, GroupKind, ObjectName
from inventory.warnings import WarningCode
from inventory.wording import counted

ACCEPTED_IN_VAIN = WarningCode("accepted-in-vain")
_Item = Row | ChangeRow | Doubt


def _lasting(cause: str) -> str:
    """Leaves out the ids of commits, since committing the line itself changes them."""
    return " ".join(re.sub(r"\b[0-9a-f]{40,64}\b", "COMMIT", cause).split())


def _items(plan: Plan) -> Iterator[tuple[_Item, LineSubject, str]]:
    """Yields each deletion and doubt, with what a line must name for it: its subject, and its cluster or app."""
    apps = {}
    for change in (each for part in plan["parts"] for each in part.get("changes", ()) if each["action"] == "delete"):
        name = str(ObjectName(change["app_namespace"], change["app"]))
        subject = LineSubject(str(APPLICATION), name, change["instance"])
        apps[subject] = change["cluster"]
        yield change, subject, change["cluster"]
    for part in plan["parts"]:
        for row in (each for each in part.get("resources", ()) if each["action"] == "delete"):
            kind, name = str(GroupKind(row["group"], row["kind"])), str(ObjectName(row["namespace"], row["name"]))
            subject = LineSubject(kind, name, row["instance"])
            # A parent's row for a child is the same deletion as the child's own.
            yield row, subject, apps.get(subject, row["cluster"])
        instance, app = part.get("app", ("", ""))
        for each in part.get("doubts", ()):
            cause = f"{each['appset']}: {each['cause']}" if each["appset"] else each["cause"]
            yield each, LineSubject("", _lasting(cause), instance), app


def accept(plan: Plan, lines: Sequence[Acceptance]) -> None:
    """Gives each deletion and doubt the reason of the line that names it, and warns of the lines that name none."""
    by_place = {(line.subject, place): line for line in lines for place in line.places or [""]}
    used = set()
    for item, subject, place in _items(plan) if lines else ():
        without_group = subject._replace(kind=subject.kind.partition(".")[0])
        if line := by_place.get((subject, place)) or by_place.get((without_group, place)):
            item["accepted"] = line.reason
            used.add(line)
    if idle := [each for each in dict.fromkeys(by_place.values()) if each not in used]:
        message = f"`{ACCEPT_FILE}` has {counted(len(idle), 'new line')} for nothing in this plan, such as: {idle[0]}"
        plan["parts"].append({"warnings": [ACCEPTED_IN_VAIN.warning(message)]})


def lines_to_accept(plan: Plan, only_data: bool, stops: Sequence[Stops], reason: str) -> list[Acceptance]:
    """Writes a line for each deletion, or each of data, and for each doubt that `stops` a run."""
    places: dict[LineSubject, set[str]] = defaultdict(set)
    for item, subject, place in _items(plan):
        counts = (item.get("data") or not only_data) if subject.kind else item.get("stops") in stops
        if counts and not item["accepted"]:
            places[subject].update([place] if subject.kind or place else ())
    return [Acceptance(subject, tuple(sorted(each)), reason) for subject, each in sorted(places.items())]
