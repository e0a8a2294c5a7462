"""A sync creates the objects that are new in the source, and updates those that differ."""

from decisions.base.differences import Difference
from decisions.plan.judge.effects import Effect
from decisions.plan.judge.objects import Desired, ObjectKey
from decisions.plan.judge.sync import RuleStage, Sync, rule
from decisions.plan.model import Reason
from decisions.render.diff import object_differences
from inventory.warnings import WarningCode
from inventory.wording import listed

ADDED = Reason("added")
CHANGED = Reason("changed")
NOT_COMPARED = Reason("not-compared", "It is live, but the old source gives nothing to compare with.")
UNSTABLE_OUTPUT = WarningCode("unstable-output")


def _effect(sync: Sync, key: ObjectKey, new: Desired) -> Effect | None:
    old, is_hook = sync.old(key), bool(new.hook_phases)
    if new.is_assumed:
        return None if key in sync.live else Effect(key, "create", ADDED)
    if old is None and (key not in sync.live or is_hook):
        return Effect(key, "create", ADDED, new=new.obj, differences=[Difference("", None, new.obj)], is_hook=is_hook)
    if old is None:
        is_back = sync.before is not None and sync.live[key]["requiresPruning"]
        return None if is_back else Effect(key, "update", NOT_COMPARED, new=new.obj)
    found = object_differences(old.obj, new.obj, sync.snapshot.concealer, old.unstable | new.unstable)
    return (
        Effect(key, "update", CHANGED, old=old.obj, new=new.obj, differences=found, is_hook=is_hook) if found else None
    )


@rule(RuleStage.COMPARE)
def apply(sync: Sync) -> None:
    wanted = {key: each for key, each in sync.after.items() if each.runs_in_sync or not each.hook_phases}
    sync.result.effects += filter(None, (_effect(sync, key, each) for key, each in wanted.items()))
    if unstable := [str(key) for key, each in wanted.items() if each.unstable]:
        sync.result.warn(UNSTABLE_OUTPUT, f"parts of {listed(unstable)} differ in every render, and are not compared.")
