"""What is kept of an Application."""

from typing import Any, TypedDict

from inventory.argocd.clusters import PULL_MODEL_ANNOTATION
from inventory.argocd.resources import pack_entries
from inventory.kube.objects import MalformedObject, Object, annotations_of, labels_of, list_at, map_at, text_at
from inventory.kube.trim import list_of, skeleton, typed

# Controllers set and clear these all day, and an ApplicationSet leaves them alone.
_BUSY_ANNOTATIONS = (
    "argocd.argoproj.io/refresh",
    "argocd.argoproj.io/hydrate",
    "notified.notifications.argoproj.io",
)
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


def trim_application(obj: Object) -> Object:
    """The manifest, and beside it `outline`, `status` and `resources`; the last two only if it has a status."""
    trimmed = skeleton(obj)
    for key in _BUSY_ANNOTATIONS:
        annotations_of(trimmed).pop(key, None)
    if not annotations_of(trimmed):
        trimmed["metadata"].pop("annotations", None)
    trimmed["spec"] = typed(obj, "spec", dict)
    if not trimmed["spec"]:
        raise MalformedObject("`spec` is missing")
    trimmed["outline"] = _outline(trimmed)
    if status := typed(obj, "status", dict):
        trimmed["resources"] = pack_entries(status)
        trimmed["status"] = status_of(status, trimmed["resources"][0], bool(trimmed["outline"]["pull_cluster"]))
    return trimmed


def _outline(app: Object) -> SpecSummary:
    spec = app["spec"]
    destination = typed(spec, "destination", dict, "spec")
    owners = [each for each in list_at(app, "metadata", "ownerReferences") if each.get("kind") == "ApplicationSet"]
    return {
        "project": typed(spec, "project", str, "spec") or "default",
        "appset": text_at(owners[0], "name") if owners else "",
        "labels": labels_of(app),
        "destination_name": typed(destination, "name", str, "spec.destination"),
        "destination_server": typed(destination, "server", str, "spec.destination"),
        "destination_namespace": typed(destination, "namespace", str, "spec.destination"),
        "pull_cluster": annotations_of(app).get(PULL_MODEL_ANNOTATION, ""),
        "sources": _source_summaries(spec),
        "creates_namespace": "CreateNamespace=true" in list_at(spec, "syncPolicy", "syncOptions"),
    }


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


def _synced_revisions(status: Object, sync: Object) -> list[str]:
    """`status.sync` names the revision compared with, which is the deployed one only while the app is in sync."""
    history = list_at(status, "history")
    record: Any = history[-1] if history and sync.get("status") != "Synced" else sync
    revisions = [each for each in list_at(record, "revisions") if isinstance(each, str)]
    return revisions or [text_at(record, "revision")]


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
    return {
        "sync": sync_status,
        "health": typed(typed(status, "health", dict, "status"), "status", str, "status.health"),
        "images": images,
        "revisions": _synced_revisions(status, sync),
        "conditions": conditions,
        "last_sync": [list(each) for each in sorted(last_sync)],
        "compared": has_list and not failed,
        "health_hidden": status.get("resourceHealthSource") == "appTree",
        "images_hidden": not images and any(each.startswith(_RUNS_CONTAINERS) for each in resource_types),
    }
