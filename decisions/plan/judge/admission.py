"""The API server refuses an API that it no longer serves, a change to an immutable field, and negative replicas."""

from decisions.appset.findings.replicas import replicas_refusal
from decisions.plan.judge.effects import AppEffects, Effect
from decisions.plan.judge.sync import RuleStage, Sync, rule
from decisions.plan.model import Reason
from inventory.kube.immutable import immutable_fields
from inventory.kube.objects import text_at
from inventory.kube.removals import REMOVALS
from inventory.warnings import WarningCode
from inventory.wording import listed

API_NOT_SERVED = Reason("api-not-served", "The cluster does not serve `{}`, so the sync fails.")
BAD_REPLICAS = Reason("bad-replicas", "The API server refuses its number of replicas.")
IMMUTABLE = Reason("immutable", "{} cannot be changed, so the API server refuses this until the object is deleted.")
REMOVED_API = WarningCode("removed-api")
IMMUTABLE_FIELD = WarningCode("immutable-field")


def _check_api(app: AppEffects, effect: Effect, kube_version: str) -> None:
    api_version = text_at(effect.new, "apiVersion")
    if removal := REMOVALS.get((api_version, effect.key.kind)):
        left = removal.upgrades_left(kube_version)
        is_gone = left is not None and left <= 0
        note = f"Kubernetes {removal.release} removes `{api_version}`"
        note += f", and the cluster runs {kube_version}." if is_gone else "."
        effect.note(note)
        app.warn(REMOVED_API, f"{effect.key} may fail to sync: {note}")
        # Argo CD tries every object first, and applies none if one fails.
        for each in app.effects if is_gone else ():
            each.refuse(API_NOT_SERVED, api_version)


@rule(RuleStage.ADMIT)
def admit(sync: Sync) -> None:
    app = sync.result
    for effect in app.of("create", "update"):
        _check_api(app, effect, sync.cluster.kube_version if sync.cluster else "")
        if refusal := replicas_refusal(effect.new or {}):
            effect.refuse(BAD_REPLICAS)
            app.errors.append(refusal)
        fields = [each.field for each in effect.differences]
        if effect.old and not effect.is_hook and (fixed := immutable_fields(effect.old, fields)):
            effect.refuse(IMMUTABLE, listed(fixed))
            app.warn(IMMUTABLE_FIELD, f"in {effect.key}, {IMMUTABLE.note.format(listed(fixed))}")
