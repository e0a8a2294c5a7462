"""A deleted Application takes its objects along, if it has the resources finalizer and its cluster is registered."""

from collections.abc import Mapping
from dataclasses import dataclass

from decisions.base.snapshot import Snapshot
from decisions.plan.judge.confirmation import AWAITS_CONFIRMATION
from decisions.plan.judge.effects import AppEffects, Effect
from decisions.plan.judge.objects import ObjectKey
from decisions.plan.judge.options import assume_the_worse, note_ignored_option, option_in_effect
from decisions.plan.judge.sync import Objects
from decisions.plan.model import Present, Reason
from inventory.argocd import versions
from inventory.argocd.clusters import ClusterRegistry
from inventory.argocd.sync_policy import cascades
from inventory.kube.objects import APPLICATION, CRD, SECRET, Object
from inventory.wording import listed

APP_DELETED = Reason("app-deleted", "Its Application is deleted.")
NO_FINALIZER = Reason("no-finalizer", "It has no resources finalizer, so its resources keep running.")
CLUSTER_GONE = Reason(
    "cluster-gone", "Its cluster is not registered, so Argo CD drops the finalizer and its resources keep running."
)
CRD_STAYS = Reason("crd-stays", "Argo CD never deletes a CRD with its Application.")
DELETE_FALSE = Reason("delete-false", "`Delete=false` keeps it.")
HELM_KEEP = Reason("helm-keep", "`helm.sh/resource-policy: keep` keeps it.")
_NOT_RENDERED = "Its Application is deleted. Its source was not rendered, so an annotation may yet keep it."


@dataclass
class Deletion:
    result: AppEffects
    application: Object
    rendered: Objects | None
    live: Mapping[ObjectKey, Object]  # its entries of `status.resources`
    is_compared: bool  # so that those can be trusted
    present: Present
    after: Snapshot
    may_come_first: bool  # before the same change unregisters its cluster

    def judge(self) -> Reason | None:
        """Gives the reason why none of its objects is deleted, if that is so."""
        result, argo, rendered = self.result, self.after.argo, self.rendered or {}
        spared = self._why_all_stay()
        keys = set(self.live) if self.is_compared or self.rendered is None else set()
        keys |= set() if self.is_compared else {key for key, each in rendered.items() if not each.hook_phases}
        waiting = []
        for key in sorted(keys - {ObjectKey(*APPLICATION, *result.name)}):
            old = rendered.get(key)
            option = option_in_effect("Delete", old, self.application, argo)
            kept = spared or (CRD_STAYS if key.group_kind == CRD else DELETE_FALSE if option == "false" else None)
            kept = kept or (HELM_KEEP if old and old.is_kept_by_helm else None)
            notes = (_NOT_RENDERED,) if not kept and self.rendered is None else ()
            result.effects.append(
                Effect(key, "keep" if kept else "delete", kept or APP_DELETED, notes, old=old.obj if old else None)
            )
            if not kept and (option == "confirm" or self.live.get(key, {}).get("requiresDeletionConfirmation")):
                waiting.append(str(key))
        what = f"deletion of {listed(waiting)}"
        for each in result.effects if waiting else ():
            each.postpone("manual", AWAITS_CONFIRMATION, what)
        if waiting and result.when == "automatic":
            result.when = "manual"  # its finalizer keeps the Application too
        if spared or waiting:
            result.note(spared.note if spared else AWAITS_CONFIRMATION.note.format(what))
        note_ignored_option(result, "Delete", self.application, argo)
        return spared

    def _why_all_stay(self) -> Reason | None:
        application, before, after = self.application, self.present.snapshot, self.after
        if not cascades(application):
            return NO_FINALIZER
        # Where the registered clusters are not all known, assume the worse.
        if after.clusters.cluster_of(application) or SECRET in after.unreadable or not self.present.has_instance:
            return None
        is_disabled = not after.argo.in_cluster_enabled and ClusterRegistry(()).cluster_of(application)
        if before.imported and not before.clusters.cluster_of(application) and not is_disabled:
            self.result.note("Its cluster's secret was not imported. If there is none, its resources keep running.")
        elif self.may_come_first:
            self.result.note("Its resources keep running only if its cluster is unregistered first.")
        elif after.argo.version is None and is_disabled:
            claim = "`cluster.inClusterEnabled` spares its resources"
            assume_the_worse(self.result, claim, versions.DISABLES_IN_CLUSTER)
        else:
            return CLUSTER_GONE
        return None
