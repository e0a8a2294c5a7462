"""Hooks start no sync. Each sync that something else starts deletes them, and makes them anew."""

from decisions.plan.judge.effects import Effect
from decisions.plan.judge.sync import RuleStage, Sync, rule
from decisions.plan.model import Reason
from inventory.wording import listed

HOOK_ALONE = Reason("hook-alone", "A change to a hook alone starts no sync.")
HOOK_RUNS_AGAIN = Reason("hook-runs-again", "It is a hook, which every sync deletes and makes anew.")


@rule(RuleStage.AMEND)
def run_hooks(sync: Sync) -> None:
    applied = sync.result.of("create", "update")
    for each in (each for each in applied if each.is_hook):
        each.note(f"It is a hook of {listed(sync.after[each.key].hook_phases)}.")
    # A prune that is not automatic starts none either.
    if all(each.is_hook for each in applied) and all(each.when != "automatic" for each in sync.result.of("delete")):
        for each in applied:
            each.postpone("manual", HOOK_ALONE)
        return
    for key, desired in sync.after.items():
        if desired.runs_in_sync and key in sync.live and "beforehookcreation" in desired.hook_policies:
            sync.result.effects.append(Effect(key, "delete", HOOK_RUNS_AGAIN, old=desired.obj, is_hook=True))
            if all(each.key != key for each in applied):
                sync.result.effects.append(Effect(key, "create", HOOK_RUNS_AGAIN, new=desired.obj, is_hook=True))
