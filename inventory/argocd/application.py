"""What is kept of an Application."""

from typing import Any, NotRequired, TypedDict

from inventory.argocd.clusters import PULL_MODEL_ANNOTATION
from inventory.argocd.resources import pack_entries
from inventory.argocd.sync_policy import automated_policy, cascades
from inventory.argocd.syncs import (
    SUCCEEDED,
    SyncRecord,
    last_operation,
    message_at,
    operation_message,
    operation_revisions,
    revisions_in,
    revisions_since,
    syncs_of,
    time_at,
)
from inventory.kube.objects import MalformedObject, Object, annotations_of, dig, labels_of, list_at, map_at, text_at
from inventory.kube.trim import list_of, skeleton, typed

# Controllers set and clear these all day, and an ApplicationSet leaves them alone.
_BUSY_ANNOTATIONS = (
    "argocd.argoproj.io/refresh",
    "argocd.argoproj.io/hydrate",
    "notified.notifications.argoproj.io",
)
_DELETION_APPROVED = "argocd.argoproj.io/deletion-approved"
_HYDRATED_SOURCE = "spec.sourceHydrator.syncSource"
_SPOILS_THE_LIST = ("ComparisonError", "InvalidSpecError")
_RUNS_CONTAINERS = ("Deployment apps", "StatefulSet apps", "DaemonSet apps", "Rollout argoproj.io", "Pod ")


class SourceSummary(TypedDict):
    repo: str
    path: str
    chart: str
    target_revision: str


class SpecSummary(TypedDict):
    """The part of the manifest that lists and filters need."""

    project: str
    appset: str
    labels: dict[str, str]
    destination_name: str
    destination_server: str
    destination_namespace: str
    pull_cluster: str
    sources: list[SourceSummary]
    creates_namespace: bool
    # History from before these were kept lacks them.
    auto_sync: NotRequired[bool]
    auto_prune: NotRequired[bool]
    self_heal: NotRequired[bool]
    cascades: NotRequired[bool]
    # Only while the Application is being deleted.
    deleting_since: NotRequired[str]
    deletion_approved: NotRequired[bool]
    # Only for one that was read from a cluster, and has no sync status yet.
    created_at: NotRequired[str]


class Operation(TypedDict):
    """The last sync, or the one that runs."""

    phase: str
    message: str
    started: str
    is_retried: bool
    revisions: NotRequired[list[str]]
    pruned: NotRequired[list[list[str]]]  # group, kind, namespace and name


class Status(TypedDict):
    sync: str
    health: str
    images: list[str]
    revisions: list[str]  # synced, one for each source
    conditions: list[dict[str, str]]
    last_sync: list[list[str]]  # group, kind and namespace of what the last sync touched
    compared: bool
    health_hidden: bool
    images_hidden: bool
    # Stored only where they say something.
    synced_targets: NotRequired[list[str]]  # the target of each source at the last sync
    pending_revisions: NotRequired[list[str]]  # for each source, one that Argo CD resolved but is not known to run
    compared_revisions: NotRequired[list[str]]  # unless it is Synced, which makes them its `revisions`
    source_changed: NotRequired[bool]  # it is OutOfSync, and has other sources than at its last sync
    awaits_comparison: NotRequired[bool]  # its spec has changed, and the rest of this is of the old one
    never_synced: NotRequired[bool]
    resources_hidden: NotRequired[bool]  # whoever gave us the app left `status.resources` out
    uses_plugin: NotRequired[bool]  # also one that Argo CD found by its discovery rules
    operation: NotRequired[Operation]
    deployed_at: NotRequired[str]  # of the last sync that succeeded
    revisions_since: NotRequired[list[tuple[str, bool]]]  # for each source, a time and whether it is exact
    health_since: NotRequired[str]
    health_message: NotRequired[str]
    refused_since: NotRequired[str]  # of the condition SyncError
    error_since: NotRequired[str]  # of the condition that keeps Argo CD from comparing it
    confirms_deletion: NotRequired[bool]  # it has a resource that is deleted only once a person confirms


def trim_application(obj: Object) -> Object:
    """The manifest, and beside it `outline` and, if it has a status, `status`, `resources` and `syncs`."""
    trimmed = skeleton(obj)
    for key in _BUSY_ANNOTATIONS:
        annotations_of(trimmed).pop(key, None)
    if not annotations_of(trimmed):
        trimmed["metadata"].pop("annotations", None)
    trimmed["spec"] = typed(obj, "spec", dict)
    if not trimmed["spec"]:
        raise MalformedObject("`spec` is missing")
    trimmed["outline"] = _outline(trimmed)
    if not text_at(obj, "status", "sync", "status") and (created := time_at(obj, "metadata", "creationTimestamp")):
        trimmed["outline"]["created_at"] = created
    if status := typed(obj, "status", dict):
        trimmed["resources"] = pack_entries(status)
        is_pulled = bool(trimmed["outline"]["pull_cluster"])
        trimmed["status"] = status_of(status, trimmed["resources"][0], is_pulled)
        sources = sources_by_path(trimmed["spec"])
        _follow_charts(trimmed["status"], status, trimmed["outline"]["sources"])
        if _HYDRATED_SOURCE in sources:
            _add_dry_commit(trimmed["status"], map_at(status, "sourceHydrator", "lastSuccessfulOperation"))
        else:
            _note_other_sources(trimmed["status"], trimmed["spec"], status)
        trimmed["syncs"] = syncs_of(status, list(sources.values()))
        _add_activity(trimmed["status"], status, trimmed["syncs"])
        if "deleting_since" in trimmed["outline"] and any(
            each.get("requiresDeletionConfirmation") is True for each in list_at(status, "resources")
        ):
            trimmed["status"]["confirms_deletion"] = True
    return trimmed


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: kept for key, each in value.items() if (kept := _without_empty(each))}
    return list(map(_without_empty, value)) if isinstance(value, list) else value


def _has_other_sources(spec: Object, record: Object) -> bool:
    """Argo CD copies the sources into its records, where Go leaves out or adds empty fields."""
    own, recorded = (list_at(each, "sources") or [map_at(each, "source")] for each in (spec, record))
    return own != recorded and bool(text_at(recorded[0], "repoURL")) and _without_empty(own) != _without_empty(recorded)


def _note_other_sources(summary: Status, spec: Object, status: Object) -> None:
    compared_to = map_at(status, "sync", "comparedTo")
    wanted, compared = (text_at(each, "destination", "namespace") for each in (spec, compared_to))
    if _has_other_sources(spec, compared_to) or compared not in ("", wanted):
        summary["awaits_comparison"] = True
    if summary["sync"] == "OutOfSync" and _has_other_sources(spec, _last_sync_record(status)):
        summary["source_changed"] = True


def has_new_source(status: Status) -> bool:
    """Whether the revision or the source that it is compared with is not the one that was last synced."""
    return "source_changed" in status or status.get("compared_revisions", status["revisions"]) != status["revisions"]


def comparison_error(status: Status) -> str | None:
    """Gives Argo CD's message, if it cannot compare the Application with its sources."""
    return next((each["message"] for each in status["conditions"] if each["type"] in _SPOILS_THE_LIST), None)


def _outline(app: Object) -> SpecSummary:
    spec = app["spec"]
    destination = typed(spec, "destination", dict, "spec")
    owners = [each for each in list_at(app, "metadata", "ownerReferences") if each.get("kind") == "ApplicationSet"]
    automated = automated_policy(app)
    outline: SpecSummary = {
        "project": typed(spec, "project", str, "spec") or "default",
        "appset": text_at(owners[0], "name") if owners else "",
        "labels": labels_of(app),
        "destination_name": typed(destination, "name", str, "spec.destination"),
        "destination_server": typed(destination, "server", str, "spec.destination"),
        "destination_namespace": typed(destination, "namespace", str, "spec.destination"),
        "pull_cluster": annotations_of(app).get(PULL_MODEL_ANNOTATION, ""),
        "sources": _source_summaries(spec),
        "creates_namespace": "CreateNamespace=true" in list_at(spec, "syncPolicy", "syncOptions"),
        "auto_sync": automated is not None,
        "auto_prune": dig(automated, "prune") is True,
        "self_heal": dig(automated, "selfHeal") is True,
        "cascades": cascades(app),
    }
    if since := time_at(app, "metadata", "deletionTimestamp"):
        outline["deleting_since"] = since
        outline["deletion_approved"] = time_at(app, "metadata", "annotations", _DELETION_APPROVED) >= since
    return outline


def sources_by_path(spec: Object) -> dict[str, Object]:
    """Reads the sources that count, by field path. Argo CD takes `sources` over a hydrator, and that over `source`."""
    written = {f"spec.sources[{at}]": each for at, each in enumerate(list_of(spec, "sources", dict, "spec"))}
    if not written and (hydrator := typed(spec, "sourceHydrator", dict, "spec")):
        dry, synced = map_at(hydrator, "drySource"), map_at(hydrator, "syncSource")
        repo = synced.get("repoURL") or dry.get("repoURL")
        written = {
            _HYDRATED_SOURCE: {**synced, "repoURL": repo, "targetRevision": synced.get("targetBranch")},
            "spec.sourceHydrator.drySource": dry,
        }
    if not written and (single := typed(spec, "source", dict, "spec")):
        written = {"spec.source": single}
    return written


def sources_of(application: Object) -> list[Object]:
    """Gives the sources that an Application's manifests are built from. Of a hydrator, that is the dry source."""
    return [source for path, source in sources_by_path(application["spec"]).items() if path != _HYDRATED_SOURCE]


def hydrated_source_of(application: Object) -> Object | None:
    """Gives the branch and folder that a hydrator's Application syncs from; None for any other Application."""
    source = sources_by_path(application["spec"]).get(_HYDRATED_SOURCE)
    return source and {key: text_at(source, key) for key in ("repoURL", "path", "targetRevision")}


def identity_of(application: Object) -> list[str]:
    """The fields that say which Application it is, what it deploys and where. It may be malformed."""
    spec = map_at(application, "spec")
    return [
        text_at(application, "metadata", "name"),
        text_at(spec, "project"),
        *(text_at(spec, "destination", key) for key in ("name", "server", "namespace")),
        *(
            text_at(source, key)
            for source in (spec.get("source"), *list_at(spec, "sources"))
            for key in ("repoURL", "path", "chart", "targetRevision")
        ),
    ]


def _source_summaries(spec: Object) -> list[SourceSummary]:
    return [
        {
            "repo": typed(source, "repoURL", str, path),
            "path": typed(source, "path", str, path),
            "chart": typed(source, "chart", str, path),
            "target_revision": typed(source, "targetRevision", str, path),
        }
        for path, source in sources_by_path(spec).items()
    ]


def _last_sync_record(status: Object) -> Object:
    """Returns Argo CD's record of the last sync that succeeded. With `revisionHistoryLimit: 0` there is no history."""
    history, operation = list_at(status, "history"), map_at(status, "operationState")
    if history and isinstance(history[-1], dict):
        return history[-1]
    return map_at(operation, "syncResult") if operation.get("phase") == "Succeeded" else {}


def _add_revisions(summary: Status, status: Object, has_resources: bool) -> None:
    """Adds what each source runs. `status.sync` names the revision compared with, which runs only while in sync."""
    compared_with = revisions_in(map_at(status, "sync"))
    if summary["sync"] != "Synced" and any(compared_with):
        summary["compared_revisions"] = compared_with
    if summary["sync"] == "Synced":
        summary["revisions"] = compared_with
    elif record := _last_sync_record(status):
        summary["revisions"] = revisions_in(record)
        targets = [text_at(each, "targetRevision") for each in list_at(record, "sources") or [map_at(record, "source")]]
        if any(targets):
            summary["synced_targets"] = targets
    else:
        if any(compared_with):
            summary["pending_revisions"] = compared_with
        # Without a record, objects that are live may still have been synced by an earlier Application.
        if summary["health"] == "Missing" or (summary["sync"] == "Unknown" and not has_resources):
            summary["never_synced"] = True


def _follow_charts(summary: Status, status: Object, sources: list[SourceSummary]) -> None:
    """Gives each source the revision of its own chart, where sources were moved or replaced since the last sync."""
    record = _last_sync_record(status) if summary["sync"] != "Synced" else {}
    named = [each for each in list_at(record, "sources") or [map_at(record, "source")] if text_at(each, "repoURL")]
    then, now = [text_at(each, "chart") for each in named], [each["chart"] for each in sources]
    if then[: len(now)] == now[: len(then)]:
        return
    left = list(zip(then, summary["revisions"], (text_at(each, "targetRevision") for each in named), strict=False))
    summary["revisions"], summary["synced_targets"] = [], []
    for chart in now:
        same = next((at for at, each in enumerate(left) if each[0] == chart), None)
        _, revision, target = ("", "", "") if same is None else left.pop(same)
        summary["revisions"].append(revision)
        summary["synced_targets"].append(target)


def _add_dry_commit(summary: Status, hydration: Object) -> None:
    """Adds a hydrator's dry commit as the revision of its second source. It runs once its hydrated commit does."""
    dry, synced = text_at(hydration, "drySHA"), summary["revisions"][0]
    if dry and synced and synced == text_at(hydration, "hydratedSHA"):
        summary["revisions"] = [synced, dry]
    elif dry:
        summary["pending_revisions"] = [summary.get("pending_revisions", [""])[0], dry]


def _add_activity(summary: Status, status: Object, syncs: list[SyncRecord]) -> None:
    """Adds the last operation, and the times that Argo CD gives."""
    state = last_operation(status)
    if phase := text_at(state, "phase"):
        summary["operation"] = {
            "phase": phase,
            "message": operation_message(state),
            "started": time_at(state, "startedAt"),
            "is_retried": bool(state.get("retryCount")),
            "revisions": operation_revisions(state),
        }
        results = (each for each in list_at(state, "syncResult", "resources") if text_at(each, "status") == "Pruned")
        if pruned := [[text_at(each, key) for key in ("group", "kind", "namespace", "name")] for each in results]:
            summary["operation"]["pruned"] = pruned
    if succeeded := [each["at"] for each in syncs if each["result"] == SUCCEEDED]:
        summary["deployed_at"] = max(succeeded)
        summary["revisions_since"] = revisions_since(syncs, summary["revisions"])
    if since := time_at(status, "health", "lastTransitionTime"):
        summary["health_since"] = since
    if summary["health"] not in ("", "Healthy") and (message := _why_unhealthy(status, summary["health"])):
        summary["health_message"] = message
    for condition in list_at(status, "conditions"):
        if condition.get("type") == "SyncError":
            summary["refused_since"] = time_at(condition, "lastTransitionTime")
        elif condition.get("type") in _SPOILS_THE_LIST:
            summary.setdefault("error_since", time_at(condition, "lastTransitionTime"))


def _why_unhealthy(status: Object, health: str) -> str:
    named = (
        f"{each['kind']} {text_at(each, 'name')}: {message_at(each, 'health', 'message') or health}"
        for each in list_at(status, "resources")
        if text_at(each, "health", "status") == health
    )
    return message_at(status, "health", "message") or next(named, "")


def _lacks_its_resources(status: Object, summary: Status) -> bool:
    """Whether `status.resources` was cut from a status, as `?fields=` does in Argo CD's API.

    Argo CD leaves the key out for an app that has no resources too. But that app is Synced, its status has the other
    fields that every comparison writes, and nothing in it tells of resources.
    """
    if isinstance(status.get("resources"), list):
        return False
    is_whole = status.get("reconciledAt") and map_at(status, "sync", "comparedTo")
    result = map_at(status, "operationState", "syncResult")
    has_applied = revisions_in(result) == revisions_in(map_at(status, "sync")) and any(
        isinstance(each, dict) and each.get("status") == "Synced" and not each.get("hookType")
        for each in list_at(result, "resources")
    )
    return not is_whole or summary["sync"] != "Synced" or bool(summary["images"]) or has_applied


def status_of(status: Object, resource_types: list[str], is_pulled: bool = False) -> Status:
    sync = typed(status, "sync", dict, "status")
    sync_status = typed(sync, "status", str, "status.sync")
    images = sorted(set(list_of(typed(status, "summary", dict, "status"), "images", str, "status.summary")))
    conditions = [
        {"type": text_at(each, "type"), "message": text_at(each, "message")}
        for each in list_of(status, "conditions", dict, "status")
    ]
    last_sync = {
        (str(each.get("group") or ""), str(each["kind"]), str(each.get("namespace") or ""))
        for each in list_at(status, "operationState", "syncResult", "resources")
        if isinstance(each, dict) and each.get("kind") and each.get("status") != "Pruned"
    }
    # On the hub, an app of OCM's pull model has a sync status but no list of its own.
    has_list = bool(resource_types) or (bool(sync_status) and not is_pulled)
    failed = sync_status == "Unknown" or any(each["type"] in _SPOILS_THE_LIST for each in conditions)
    summary: Status = {
        "sync": sync_status,
        "health": typed(typed(status, "health", dict, "status"), "status", str, "status.health"),
        "images": images,
        "revisions": [""],
        "conditions": conditions,
        "last_sync": [list(each) for each in sorted(last_sync)],
        "compared": has_list and not failed,
        "health_hidden": status.get("resourceHealthSource") == "appTree",
        "images_hidden": not images and any(each.startswith(_RUNS_CONTAINERS) for each in resource_types),
    }
    if "Plugin" in (status.get("sourceType"), *list_at(status, "sourceTypes")):
        summary["uses_plugin"] = True
    _add_revisions(summary, status, bool(resource_types) or is_pulled)
    if summary["compared"] and _lacks_its_resources(status, summary):
        summary["compared"], summary["resources_hidden"] = False, True
    return summary
