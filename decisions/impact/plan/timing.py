"""Finds what happens when, where the parts of a commit land at different moments."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from decisions.appset.change import Action, Change
from decisions.base.errors import Unknown
from decisions.impact.plan.children import HubChange
from decisions.impact.plan.effects import AT_ONCE, AppEffects, Moment
from decisions.impact.reply import When
from inventory.kube.objects import APPLICATION_SET, ObjectName
from inventory.wording import listed

_MEANWHILE = "Only a part of the change causes this, but that part lands before the rest."
_IN_STEPS = "Merge it in steps that are safe in either order"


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


def racing_appsets(
    deleted: Collection[ObjectName], hub: HubChange, changes_by: Callable[[HubChange], list[Change]]
) -> dict[ObjectName, Unknown]:
    """Finds the ApplicationSets that delete more than `deleted` if they change before their inputs do, or after."""
    found: dict[ObjectName, set[str]] = defaultdict(set)
    for moment in set(hub.moments.values()):
        landed = hub.until(moment).moments
        with_it = {key for key, each in landed.items() if each == moment}
        appsets = {key for key in with_it if key.group_kind == APPLICATION_SET and key in hub.put}
        for still_to_come in filter(None, (appsets, with_it - appsets)) if appsets else ():
            for change in changes_by(hub.only(landed.keys() - still_to_come)):
                if change.action == "delete" and change.live and change.name not in deleted:
                    found[ObjectName(change.name.namespace, change.appset)].add(change.name.name)
    return {
        appset: Unknown(
            f"it and its inputs change in either order, and meanwhile it may delete {listed(sorted(apps))}. {_IN_STEPS}"
        )
        for appset, apps in found.items()
    }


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
        result.unknown.append(
            f"it may sync the new files before its Application changes, and then prunes {listed(racing)}. {_IN_STEPS}"
        )
    if changed_at > AT_ONCE:
        result.unknown += sync.unknown
