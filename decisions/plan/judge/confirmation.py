"""A prune with `Prune=confirm` waits for a person, and so do the waves from its own on."""

import math

from decisions.plan.judge.effects import Effect
from decisions.plan.judge.options import option_in_effect
from decisions.plan.judge.sync import RuleStage, Sync, rule
from decisions.plan.model import Reason
from inventory.argocd.sync_policy import sync_option
from inventory.wording import listed

AWAITS_CONFIRMATION = Reason("awaits-confirmation", "Argo CD waits until someone confirms the {}.")


def _needs_confirmation(sync: Sync, effect: Effect) -> bool:
    if effect.action != "delete" or effect.when != "automatic":
        return False
    if effect.old is None and sync.live.get(effect.key, {}).get("requiresDeletionConfirmation"):
        return True
    option = option_in_effect("Prune", sync.old(effect.key), sync.application, sync.argo)
    return effect.key not in sync.after and option == "confirm"


def _waves(sync: Sync) -> list[float]:
    """Gives each effect's wave. Prunes take their waves in reverse, or come after all others with `PruneLast`."""
    objects = {each.key: sync.after.get(each.key) or sync.old(each.key) for each in sync.result.effects}
    waves = {key: each.wave if each else 0 for key, each in objects.items()}
    pruned = {key: each for key, each in objects.items() if key not in sync.after and not (each and each.hook_phases)}
    ascending = sorted({waves[key] for key in pruned})
    last = max([0, *filter(math.isfinite, (*waves.values(), *(each.wave for each in sync.after.values())))]) + 1
    for key, old in pruned.items():
        is_last = "true" in (sync_option(sync.application, "PruneLast"), old and old.option("PruneLast"))
        waves[key] = last if is_last else ascending[-1 - ascending.index(waves[key])]
    return [waves[each.key] for each in sync.result.effects]


@rule(RuleStage.DELAY)
def wait_for_confirmation(sync: Sync) -> None:
    if not any(_needs_confirmation(sync, each) for each in sync.result.effects):
        return
    timed = list(zip(sync.result.effects, _waves(sync), strict=True))
    waiting = {str(each.key): wave for each, wave in timed if _needs_confirmation(sync, each)}
    for each, wave in timed:
        if wave >= min(waiting.values()):
            each.postpone("manual", AWAITS_CONFIRMATION, f"prune of {listed(waiting)}")
