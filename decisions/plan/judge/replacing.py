"""With `Force=true,Replace=true`, a sync deletes a changed object and makes it anew."""

from decisions.plan.judge.effects import Effect
from decisions.plan.judge.sync import RuleStage, Sync, rule
from decisions.plan.model import Reason
from inventory.argocd.sync_policy import sync_option

REPLACED = Reason("replaced", "`Force=true,Replace=true` deletes it and makes it anew.")


@rule(RuleStage.AMEND)
def replace_by_force(sync: Sync) -> None:
    for each in sync.result.of("update"):
        options = (
            (sync.after[each.key].option(key), sync_option(sync.application, key)) for key in ("Force", "Replace")
        )
        if each.old and all("true" in values for values in options):
            at = sync.result.effects.index(each)
            sync.result.effects[at : at + 1] = (
                Effect(each.key, "delete", REPLACED, when=each.when, old=each.old),
                Effect(each.key, "create", REPLACED, when=each.when, new=each.new, differences=each.differences),
            )
