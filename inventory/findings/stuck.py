"""Apps whose sync fails or waits for a person, whose deletion does not end, or that Argo CD cannot compare."""

import shlex
from collections.abc import Callable, Iterator
from datetime import datetime

from django.utils import timezone

from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.argocd.problems import Problem, counts_at
from inventory.findings.registry import FleetFinding, app_check, fleet_check
from inventory.index.table import Entry
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection, select
from inventory.query.stuck_selection import StuckFilters, StuckSelection
from inventory.wording import counted

_CODES = {
    "deleting": finding_code("app-stuck-deleting", "warning"),
    "failing": finding_code("sync-failing", "warning"),
    "confirmation": finding_code("sync-needs-confirmation", "warning"),
}
COMPARISON_FAILING = finding_code("comparison-failing", "warning")


def _since(problem: Problem) -> str:
    return f" since {datetime.fromisoformat(problem.since.time):%Y-%m-%d %H:%M} UTC" if problem.since.time else ""


def _texts(entry: Entry, problem: Problem) -> tuple[str, str]:
    """The message and the fix."""
    app, is_deleting = shlex.quote(f"{entry.namespace}/{entry.name}"), "deleting_since" in entry.outline
    since = _since(problem)
    says = f" Argo CD says: {problem.message}" if problem.message else ""
    if problem.name == "confirmation":
        what = "deletion" if is_deleting and not problem.message else "sync"
        waits = f"has waited{since} for a person to confirm that resources may be deleted"
        return (
            f"The {what} of {entry.name} {waits}.{says}",
            f"argocd app resources {app}   # check what would go\nargocd app confirm-deletion {app}",
        )
    if problem.name == "deleting":
        cause = says or " One of its finalizers has not finished, often because a resource has a finalizer of its own."
        return (
            f"{entry.name} has been deleting{since}.{cause}",
            f"argocd app get {app}   # mend what it names, or what holds the resources that are left",
        )
    operation = entry.status.get("operation")
    if operation and operation["message"] == problem.message:
        state = "keeps retrying" if operation["phase"] == "Running" else "failed"
        message = f"The last sync of {entry.name} {state}, and none has succeeded{since}.{says}"
    else:
        message = f"Automatic sync of {entry.name} has refused to run{since}.{says}"
    return message, f"argocd app get {app} --show-operation   # mend the cause, then:\nargocd app sync {app}"


def _findings(apps: Selection, is_wanted: Callable[[Problem], bool]) -> Iterator[tuple[int, FleetFinding]]:
    for slot, problems in zip(apps.app_slots.tolist(), apps.values("problems"), strict=True):
        if any(each.name in _CODES for each in problems):
            entry = apps.frame.entries[slot]
            subject = Subject("Application", entry.namespace, entry.name)
            for problem in filter(is_wanted, problems):
                finding = Finding(_CODES[problem.name], subject, *_texts(entry, problem))
                yield slot, FleetFinding(entry.instance, finding)


@app_check
def failing_or_waiting(apps: Selection) -> Iterator[tuple[int, FleetFinding]]:
    return _findings(apps, lambda problem: problem.name in ("failing", "confirmation"))


@fleet_check
def stuck_deletions(fleet: Fleet) -> Iterator[FleetFinding]:
    """A deletion becomes a finding by lasting, while its app stays the same."""
    counts, deleting = counts_at(timezone.now()), select(fleet, deleting=True)
    for _, found in _findings(deleting, lambda each: each.name == "deleting" and counts(each)):
        yield found


@fleet_check
def failing_comparisons(fleet: Fleet) -> Iterator[FleetFinding]:
    """One finding for each cause. `unknown-destination` and `app-invalid` tell of an InvalidSpecError."""
    found = StuckSelection(
        fleet, StuckFilters.criteria({"problem": ["comparison-error"], "condition": ["ComparisonError"]})
    )
    causes = found.causes()
    for members in map(causes.members_of, range(len(causes.starts))):
        (instance, name, namespace), *others = fleet.frame["identity"].values(found.slots[members])
        problem, _ = found.problems(int(members[0]))
        apps = f"{name} and {counted(len(others), 'other Application')}" if others else name
        message = f"Argo CD has not been able to compare or sync {apps}{_since(problem)}. {problem.reason}"
        fix = f"argocd app get {shlex.quote(f'{namespace}/{name}')} --hard-refresh   # after mending the cause"
        if others:
            fix = f"argoview stuck --problem comparison-error --cause {problem.cause}   # lists them\n{fix}"
        finding = Finding(COMPARISON_FAILING, Subject("Application", namespace, name), message, fix)
        yield FleetFinding(instance, finding, also_about=tuple(f"Application/{each[2]}/{each[1]}" for each in others))
