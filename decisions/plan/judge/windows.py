"""A sync waits for a person if it is not automatic, and for its project's sync windows."""

from decisions.plan.judge.sync import RuleStage, Sync, rule
from decisions.plan.model import Reason
from inventory.argocd.sync_policy import syncs_automatically
from inventory.argocd.sync_windows import window_verdict

MANUAL_SYNC = Reason("manual-sync", "The app has no automatic sync.")
SYNC_WINDOW = Reason("sync-window", "For now, {}.")


@rule(RuleStage.DELAY)
def wait_for_a_start(sync: Sync) -> None:
    is_automatic = syncs_automatically(sync.application, sync.argo)
    window = window_verdict(sync.project.spec if sync.project else {}, sync.application, sync.now)
    for each in sync.result.effects:
        if not is_automatic:
            each.postpone("manual", MANUAL_SYNC)
        if window.permits != "any":
            each.postpone("manual" if window.permits == "manual" else "blocked", SYNC_WINDOW, window.reason)
