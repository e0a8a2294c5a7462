"""Finds what happens when, where the parts of a commit land at different moments."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from decisions.appset.change import Action, Change
from decisions.impact.plan.children import HubChange
from decisions.impact.plan.effects import AT_ONCE, AppEffects, Moment
from decisions.impact.reply import When
from inventory.kube.objects import ObjectName

_MEANWHILE = "Only a part of the change causes this, but that part lands before the rest."


class TimedChange(NamedTuple):
    change: Change
    when: When

    @property
    def moment(self) -> Moment:
        return Moment(self.when, self.change.after_seconds)


def timed(changes: list[Change], hub: HubChange, changes_by: Callable[[HubChange], list[Change]]) -> list[TimedChange]:
    """Gives each change the first moment by which its causes have landed.

    Adds the changes that an early part causes and that the whole would not: Argo CD does not wait.
    """
    *earlier, last = sorted({AT_ONCE, *hub.moments.values()})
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


def _no_sooner_than(moment: Moment, change: Change) -> TimedChange:
    return TimedChange(replace(change, after_seconds=max(change.after_seconds, moment.after_seconds)), moment.when)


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
    result.unknown += sync.unknown
