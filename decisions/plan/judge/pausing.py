"""With `skip-reconcile`, on the Application or on its cluster, the controller neither syncs nor deletes anything."""

from decisions.plan.judge.effects import AppEffects
from decisions.plan.judge.sync import RuleStage, Sync, rule
from decisions.plan.model import Reason
from inventory.argocd.clusters import PULL_MODEL_ANNOTATION, RegisteredCluster
from inventory.kube.objects import Object, annotations_of

SKIP_RECONCILE = "argocd.argoproj.io/skip-reconcile"
PAUSED = Reason("reconcile-skipped", f"Nothing happens until `{SKIP_RECONCILE}` is taken off its {{}}.")
_TRUE = ("1", "t", "T", "true", "True", "TRUE")  # as Go reads it


def paused_at(application: Object, cluster: RegisteredCluster | None) -> list[str]:
    own = annotations_of(application)
    if PULL_MODEL_ANNOTATION in own:
        return []  # OCM pauses the hub's copy, and the cluster's own Argo CD syncs it
    places = {"Application": own, "cluster": cluster.annotations if cluster else {}}
    return [place for place, annotations in places.items() if annotations.get(SKIP_RECONCILE) in _TRUE]


def wait_if_paused(result: AppEffects, application: Object, cluster: RegisteredCluster | None) -> None:
    for place in paused_at(application, cluster):
        for each in result.effects:
            each.postpone("blocked", PAUSED, place)


@rule(RuleStage.DELAY)
def pause(sync: Sync) -> None:
    wait_if_paused(sync.result, sync.application, sync.cluster)
