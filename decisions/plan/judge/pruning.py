"""A sync prunes the objects that have left the source, and those that already await pruning."""

from decisions.plan.judge.effects import Effect
from decisions.plan.judge.objects import ObjectKey
from decisions.plan.judge.options import note_ignored_option, option_in_effect
from decisions.plan.judge.sync import RuleStage, Sync, rule
from decisions.plan.model import Reason
from inventory.argocd.settings import ArgoSettings
from inventory.argocd.sync_policy import prunes_automatically, sync_option, syncs_automatically
from inventory.kube.objects import CRD, Object

PRUNED = Reason("pruned")
AWAITS_PRUNING = Reason("awaits-pruning", "It already awaits pruning, and goes with this sync.")
PRUNE_FALSE = Reason("prune-false", "`Prune=false` keeps it, and the app stays OutOfSync.")
PRUNE_OFF = Reason("prune-off", "Automatic sync does not prune here, so it stays until someone prunes.")
CRD_NOT_TRACKED = Reason("crd-not-tracked", "Argo CD does not track CRDs, so it leaves this one and stops listing it.")
HOOK_NOT_PRUNED = Reason("hook-not-pruned", "It is a hook, and hooks are never pruned.")


def starts_pruning(old: Object, new: Object, argo: ArgoSettings) -> bool:
    """Whether an Application that will prune automatically may have held back until now."""
    return not prunes_automatically(old, argo) or sync_option(old, "Prune") != sync_option(new, "Prune")


def _pending(sync: Sync) -> set[ObjectKey]:
    if not prunes_automatically(sync.application, sync.argo):
        return set()
    # The last sync may have skipped an object because of the app's own option, which this change takes away.
    is_released = sync_option(sync.old_application or {}, "Prune") == "false"
    return {
        key
        for key, entry in sync.live.items()
        if entry["requiresPruning"] and not entry["hook"] and (is_released or not entry["pruneDisabled"])
    }


def _effect(sync: Sync, key: ObjectKey, has_left: bool) -> Effect | None:
    old, entry = sync.old(key), sync.live.get(key, {})
    if (old and old.hook_phases) or entry.get("hook"):
        return Effect(key, "keep", HOOK_NOT_PRUNED, is_hook=True) if entry else None
    rendered = old.obj if old and not old.is_assumed else None
    if key.group_kind == CRD or option_in_effect("Prune", old, sync.application, sync.argo) == "false":
        reason = CRD_NOT_TRACKED if key.group_kind == CRD else PRUNE_FALSE
        return Effect(key, "keep", reason, old=rendered) if has_left else None
    effect = Effect(key, "delete", PRUNED if has_left else AWAITS_PRUNING, old=rendered)
    if has_left and not rendered:
        effect.note("Its old manifest was not rendered, so an annotation may yet keep it.")
    elif old and old.is_kept_by_helm:
        effect.note("`helm.sh/resource-policy: keep` does not stop a prune.")
    if syncs_automatically(sync.application, sync.argo) and not prunes_automatically(sync.application, sync.argo):
        effect.postpone("manual", PRUNE_OFF)
    return effect


@rule(RuleStage.COMPARE)
def prune(sync: Sync) -> None:
    listed = {key for key, entry in sync.live.items() if not entry["requiresPruning"]}
    had = listed if sync.before is None else sync.before.keys()
    keys = sorted((had | _pending(sync)) - sync.after.keys())
    sync.result.effects += filter(None, (_effect(sync, key, key in had) for key in keys))
    note_ignored_option(sync.result, "Prune", sync.application, sync.argo)
