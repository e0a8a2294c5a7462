"""Finds what happens when, where the parts of a commit land at different moments."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from decisions.appset.change import Action, ApplicationChange
from decisions.base.errors import Unknown
from decisions.plan.hub import HubChange
from decisions.plan.judge.effects import AT_ONCE, AppEffects, Moment
from decisions.plan.model import When, doubt
from decisions.plan.report import Report
from inventory.kube.objects import APPLICATION_SET, Object, ObjectName
from inventory.wording import listed

_MEANWHILE = "Only a part of the change causes this, but that part lands before the rest."
_IN_STEPS = "Make it in steps that are safe in either order"


class TimedChange(NamedTuple):
    change: ApplicationChange
    when: When

    @property
    def moment(self) -> Moment:
        return Moment(self.when, self.change.after_seconds)


def timed(
    changes: list[ApplicationChange], hub: HubChange, changes_by: Callable[[HubChange], list[ApplicationChange]]
) -> list[TimedChange]:
    """Says when each change happens. One that needs two parents to sync is `manual` if either syncs by hand.

    Also adds what the automatic parent causes alone, even if the other would undo it: Argo CD does not wait.
    """
    *earlier, last = sorted({AT_ONCE, *map(hub.moment_of, hub.objects)})
    if last == AT_ONCE:
        return [TimedChange(each, last.when) for each in changes]
    first: dict[tuple[ObjectName, Action], TimedChange] = {}
    for moment in earlier:
        for change in changes_by(hub.until(moment)):
            first.setdefault((change.name, change.action), _no_sooner_than(moment, change))
    results = []
    for change in changes:
        result = _no_sooner_than(last, change)
        if (sooner := first.get((change.name, change.action))) and sooner.moment < result.moment:
            result = TimedChange(replace(change, after_seconds=sooner.change.after_seconds), sooner.when)
        results.append(result)
    settled = {(each.name, each.action == "delete") for each in changes}
    for (name, action), sooner in first.items():
        if action != "keep" and (name, action == "delete") not in settled:
            sooner.change.note(_MEANWHILE)
            results.append(sooner)
    return results


def _no_sooner_than(moment: Moment, change: ApplicationChange) -> TimedChange:
    return TimedChange(replace(change, after_seconds=max(change.after_seconds, moment.after_seconds)), moment.when)


def report_races(
    report: Report,
    deleted: Collection[ObjectName],
    hub: HubChange,
    changes_by: Callable[[HubChange], list[ApplicationChange]],
) -> None:
    """Doubts the ApplicationSets that delete more than `deleted` if they change before their inputs do, or after."""
    found: dict[ObjectName, dict[str, Object]] = defaultdict(dict)
    for moment in set(map(hub.moment_of, hub.objects)):
        landed = hub.until(moment).objects
        with_it = {key for key in landed if hub.moment_of(key) == moment}
        appsets = {key for key in with_it if key.group_kind == APPLICATION_SET and landed[key]}
        for still_to_come in (appsets, with_it - appsets) if appsets and appsets != with_it else ():
            for change in changes_by(hub.only(landed.keys() - still_to_come)):
                if change.action == "delete" and change.live and change.name not in deleted:
                    found[ObjectName(change.name.namespace, change.appset)][change.name.name] = change.live
    for appset, apps in found.items():
        names = listed(sorted(name for name, app in apps.items() if report.access.application(app))) or "Applications"
        report.add_unknown(
            appset, Unknown(f"it and its inputs change in either order, and meanwhile it may delete {names}"), _IN_STEPS
        )


def sync_first(result: AppEffects, sync: AppEffects, changed_at: Moment) -> None:
    """Adds what an Application's sync does while the change to the Application itself is still to come.

    The sync's errors are left out: a commit that drops or redirects an app commonly drops its old folder too.
    """
    sooner = [each for each in sync.of("delete", "update", "create") if each.moment < changed_at]
    done = {(each.key, each.action): each.differences for each in sooner}
    later = [
        each
        for each in result.effects
        if (each.key, "delete") not in done and done.get((each.key, each.action)) != each.differences
    ]
    result.effects = [*sooner, *later]
    deleted = {each.key for each in result.of("delete")}
    if racing := [str(each.key) for each in sync.of("delete") if each.when == "automatic" and each.key not in deleted]:
        result.doubts.append(
            doubt(
                f"it may sync the new files before its Application changes, and then prunes {listed(racing)}", _IN_STEPS
            )
        )
    if changed_at > AT_ONCE:
        result.doubts += sync.doubts
