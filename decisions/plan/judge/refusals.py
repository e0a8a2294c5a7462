"""Argo CD refuses a whole sync if the app is invalid, an object has no name, or its project forbids one."""

from decisions.plan.judge.objects import ObjectKey
from decisions.plan.judge.sync import RuleStage, Sync, rule
from decisions.plan.model import Reason
from inventory.warnings import WarningCode

_REFUSES = "Argo CD refuses the sync: {}."
APP_INVALID = Reason("app-invalid", _REFUSES)
NO_NAME = Reason("no-name", _REFUSES)
PROJECT_FORBIDS = Reason("project-forbids", _REFUSES)
SYNC_BLOCKED = WarningCode("sync-blocked")


def _forbidden(sync: Sync, key: ObjectKey) -> str:
    desired = sync.after.get(key)
    if sync.project is None or (desired and desired.hook_phases and not desired.runs_in_sync):
        return ""
    why = sync.project.refuses_kind(key.group_kind, key.name, bool(key.namespace))
    if not why and key.namespace and sync.cluster:
        why = sync.project.refuses_destination(sync.cluster, key.namespace, sync.snapshot.clusters.clusters)
    return why


def _refusal(sync: Sync) -> tuple[Reason, str] | None:
    if sync.invalid:
        return APP_INVALID, sync.invalid[0]
    if kind := next((key.kind for key, each in sync.after.items() if not each.has_name), ""):
        return NO_NAME, f"a {kind} has no name; one such as `n` or `123` needs quotes, or YAML does not read it as text"
    for key in (*sync.after, *(each.key for each in sync.result.of("delete"))):
        if why := _forbidden(sync, key):
            return PROJECT_FORBIDS, why
    return None


@rule(RuleStage.REFUSE)
def refuse(sync: Sync) -> None:
    if refusal := _refusal(sync):
        sync.result.warn(SYNC_BLOCKED, f"Argo CD refuses the sync, so it applies and prunes nothing: {refusal[1]}.")
        for each in sync.result.effects:
            each.refuse(*refusal)
