"""Notes when a state was first seen, for the states of which Argo CD gives no time."""

from inventory.argocd.application import Status
from inventory.argocd.problems import FirstSeen, cannot_compare, health_since, is_failing
from inventory.argocd.syncs import UNDER_WAY


def first_seen(old: Status | None, seen: FirstSeen, new: Status, now: str) -> FirstSeen:
    """Carries an app's times over to its new status. A state that it had at first sight has no exact time."""
    before = old if old and (old["sync"] or old["health"]) else None
    found: FirstSeen = {}
    if "health_since" not in new and new["health"]:
        if before and before["health"] != new["health"]:
            found["health"] = (now, True)
        elif "health" in seen or new["health"] != "Healthy":
            found["health"] = seen.get("health", (now, False))
    # Argo CD's time starts anew with each restart in a crash loop. A new revision may be the fix, and gets its time.
    if before and before["revisions"] == new["revisions"] and new["health"] in ("Degraded", "Progressing"):
        if "crash_loop" in seen:
            found["crash_loop"] = seen["crash_loop"]
        elif (before["health"], new["health"]) == ("Degraded", "Progressing"):
            found["crash_loop"] = (health_since(before, seen).time, health_since(before, seen).is_exact)
    if cannot_compare(new):
        began = (before.get("error_since") if before else "") or new.get("error_since") or now
        found["error"] = seen.get("error", (began, before is not None and not cannot_compare(before)))
    if new.get("awaits_comparison"):
        found["new_spec"] = seen.get("new_spec", (now, before is not None and "awaits_comparison" not in before))
    # While Argo CD cannot compare an app, it has not come into sync.
    if new["sync"] == "OutOfSync" or (new["sync"] == "Unknown" and "out_of_sync" in seen):
        found["out_of_sync"] = seen.get("out_of_sync", (now, before is not None and before["sync"] == "Synced"))
    if operation := new.get("operation"):
        if "failing" in seen and (is_failing(new) or operation["phase"] in UNDER_WAY):
            found["failing"] = seen["failing"]
        elif is_failing(new) and operation["started"]:
            found["failing"] = (operation["started"], True)
    if before and not before["images_hidden"]:
        deployed_at = new.get("deployed_at", "")
        since = deployed_at if deployed_at > before.get("deployed_at", deployed_at) else now
        times = seen.get("images", {}) | {
            image: (since, True) for image in new["images"] if image not in before["images"]
        }
        if times := {image: time for image, time in times.items() if image in new["images"]}:
            found["images"] = times
    return found
