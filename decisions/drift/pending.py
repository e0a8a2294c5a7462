"""What one Application's next sync would change and prune, from its live objects and by the rules of a plan."""

from datetime import datetime

from decisions.drift.single import app_effects, plan_of_app
from decisions.plan.generate.mistakes import validators
from decisions.plan.judge.drift import DRIFT_REVERTED, OVERWRITES_DRIFT
from decisions.plan.judge.evictions import evict
from decisions.plan.judge.live import LiveObjects
from decisions.plan.judge.objects import Desired, ObjectKey, Objects
from decisions.plan.judge.owners import follow_owners
from decisions.plan.judge.sync import Sync
from decisions.plan.live_lookup import LiveLookup
from decisions.plan.model import Plan, Present, Reason, Tools, doubt
from inventory.argocd.application import Status, comparison_error, has_new_source
from inventory.argocd.sync_policy import heals_itself
from inventory.argocd.syncs import FAILED
from inventory.kube.objects import Object

NOT_RETRIED = Reason("not-synced-again", "Argo CD has tried this revision already, and {}.")
SET_THE_API = "Give the instance `argocd`, the address of Argo CD's API, and a read-only token"


def _sides(live: LiveObjects) -> tuple[Objects, Objects]:
    """Takes the objects as they are for the old manifests, and as a sync would leave them for the new ones."""
    before: dict[ObjectKey, Desired] = {}
    after: dict[ObjectKey, Desired] = {}
    for key, entry in live.entries.items():
        if entry["hook"] or not (entry["status"] or entry["requiresPruning"]):
            continue
        states = entry.get("drift") or [entry.get("live")] * 2
        before[key], wanted = (Desired(each or {}, is_assumed=not each) for each in states)
        if not entry["requiresPruning"]:
            after[key] = wanted
    return before, after


def _why_not_again(application: Object, status: Status) -> str:
    operation = status.get("operation")
    if operation and operation["phase"] in FAILED and operation.get("revisions") == status.get("compared_revisions"):
        return "that sync failed"
    return "" if heals_itself(application) or has_new_source(status) else "the app has no `selfHeal`"


def pending_sync(present: Present, application: Object, status: Status, now: datetime) -> Plan:
    snapshot, app, lookup = present.snapshot, app_effects(present, application), LiveLookup(present, Tools(now))
    if not status["compared"]:
        cause = comparison_error(status) or "it has no status"
        app.doubts.append(doubt(f"Argo CD has not compared it with its source: {cause}", "Mend that, and ask again"))
        return plan_of_app("sync", present, app)
    app.live = lookup.of([app.name])[app.name]
    if app.live.evidence != "live" and status["sync"] != "Synced":
        remedy = "Ask again" if present.read_facts else SET_THE_API
        app.doubts.append(doubt("its live objects were not read, so the fields that differ are not known", remedy))
    app.before, app.after = _sides(app.live)
    project, cluster = validators(present, snapshot)[1].rules(app.project), snapshot.clusters.cluster_of(application)
    sides = application, application, app.before, app.after, snapshot, snapshot.argo
    is_pending = any(each["status"] == "OutOfSync" for each in app.live.entries.values())
    Sync(app, *sides, project, cluster, [], now, () if is_pending else None, is_started=is_pending).judge()
    app.warnings = [each for each in app.warnings if each["code"] != OVERWRITES_DRIFT.code]
    for effect in app.effects:
        effect.notes = tuple(each for each in effect.notes if each != DRIFT_REVERTED.note)
        if effect.when == "automatic" and (why := _why_not_again(application, status)):
            effect.postpone("manual", NOT_RETRIED, why)
    apps = [app]
    evict(apps, present.live, lookup.of, snapshot.argo, lambda each: False)
    for each in apps:
        follow_owners(each)
        lookup.warn_if_unread(each)
    return plan_of_app("sync", present, *apps)
