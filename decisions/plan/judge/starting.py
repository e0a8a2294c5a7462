"""An automatic sync starts when its app is OutOfSync and has a new revision or source."""

import posixpath

from decisions.plan.judge.drift import drifted
from decisions.plan.judge.effects import Effect
from decisions.plan.judge.ignoring import IGNORED, uncovers_drift
from decisions.plan.judge.pruning import PRUNE_OFF
from decisions.plan.judge.sync import RuleStage, Sync, rule
from decisions.plan.model import Reason
from decisions.render.footprints import GENERATE_PATHS
from inventory.argocd.application import sources_of
from inventory.argocd.glob import path_matches
from inventory.argocd.sync_policy import prunes_automatically, sync_option, syncs_automatically
from inventory.kube.objects import Object, annotations_of, text_at

HOOK_ALONE = Reason("hook-alone", "A change to a hook alone starts no sync.")
IGNORED_EXTRANEOUS = Reason(
    "ignored-extraneous",
    "With `IgnoreExtraneous` the app stays Synced, so this waits for a sync that has another cause.",
)
REMOVAL_UNSEEN = Reason("removal-unseen", "Under `Replace=true`, a field that is only removed starts no sync.")
OUTSIDE_PATHS = Reason(
    "outside-generate-paths",
    "No changed file is within the app's `manifest-generate-paths`, so Argo CD overlooks it for now.",
)


def _notices_the_commit(sync: Sync) -> bool:
    written = text_at(annotations_of(sync.application), GENERATE_PATHS)
    folders = [text_at(each, "path") for each in sources_of(sync.application)]
    paths = [
        posixpath.normpath(posixpath.join("/", folder, item))
        for item in filter(None, map(str.strip, written.split(";")))
        for folder in folders
    ]
    files = [f"/{each}" for each in sync.changed_files or ()] if paths else []
    return not files or any(
        path_matches(path, file) or f"{file}/".startswith(f"{path.rstrip('/')}/") for path in paths for file in files
    )


def _inputs(application: Object) -> tuple[object, ...]:
    """With others of these the repo server has no manifests to reuse, so it looks at no paths."""
    return sources_of(application), text_at(application, "spec", "destination", "namespace")


def _is_unseen(sync: Sync, effect: Effect) -> bool:
    """A replaced object has no record of what was applied, so a field that only goes looks like someone else's."""
    current, was = sync.current(effect.key), sync.old_application or {}
    is_replaced = "true" in (current and current.option("Replace"), sync_option(was, "Replace"))
    only_removes = bool(effect.differences) and all(each.new is None for each in effect.differences)
    return effect.action == "update" and is_replaced and only_removes and not sync.live.is_out_of_sync(effect.key)


def _why_synced_enough(sync: Sync) -> Reason | None:
    """Says why the app is not OutOfSync in a way that an automatic sync acts on, if that is so."""
    applied = [each for each in sync.result.of("create", "update") if not each.is_hook]
    compared = [each for each in applied if each.key not in sync.ignored]
    if not all(_is_unseen(sync, each) for each in compared) or any(drifted(sync)) or uncovers_drift(sync):
        return None
    if not any(each is None or not each.is_ignored_if_extraneous for each in sync.leftovers.values()):
        if sync.result.of("delete"):
            return IGNORED_EXTRANEOUS
        return REMOVAL_UNSEEN if compared else IGNORED if applied else HOOK_ALONE
    # A skipped object or a copy has no status, which Argo CD takes for more to do than a prune.
    has_no_status = any(each.is_skipped for each in sync.after.values()) or any(
        not (each["status"] or each["requiresPruning"] or each["hook"]) for each in sync.live.entries.values()
    )
    return None if prunes_automatically(sync.application, sync.argo) or has_no_status else PRUNE_OFF


@rule(RuleStage.START)
def start(sync: Sync) -> None:
    application, old = sync.application, sync.old_application
    if not syncs_automatically(application, sync.argo):
        return
    sync.no_start = _why_synced_enough(sync)
    if not sync.no_start and old and _inputs(old) == _inputs(application) and not _notices_the_commit(sync):
        sync.no_start = OUTSIDE_PATHS
    is_new = old is None or old["spec"] != application["spec"] or sync.changed_files is not None
    sync.is_started = (is_new or uncovers_drift(sync)) and not sync.no_start


@rule(RuleStage.DELAY)
def wait_for_another_cause(sync: Sync) -> None:
    if sync.no_start:
        for each in sync.result.effects:
            each.postpone("manual", sync.no_start)
