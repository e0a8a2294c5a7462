"""Completes a poorer copy of an object, such as one from git or `kubectl neat`, with what only the live one has."""

import re

import orjson

from inventory.argocd.application import trim_application
from inventory.kube.objects import Object, map_at
from inventory.kube.trim import to_json
from inventory.sync.records import Record

# Labels and annotations that Argo CD, its Helm chart or OCM adds to an object.
_SET_BY_CONTROLLERS = re.compile(
    r"app\.kubernetes\.io/(instance|version)|argocd\.argoproj\.io/(instance|tracking-id|kubernetes-version)"
    r"|feature\.open-cluster-management\.io/.*"
)
_SET_ON_MANAGED_CLUSTERS = re.compile(r"name|cloud|vendor|clusterID|local-cluster|openshiftVersion(-major(-minor)?)?")


def is_live(record: Record) -> bool:
    """Whether the copy is as the API server gave it, so that what it lacks is really gone."""
    return bool(record.uid or record.version)


def completed(new: Record, old: Record) -> tuple[Record, list[str]]:
    """Returns the new copy with what it cannot know taken from the old one, and the names of those parts."""
    if is_live(new) and new.has_status:
        return new, []
    column = "body" if "body" in new.columns else "manifest"
    obj, earlier = orjson.loads(new.columns[column]), orjson.loads(old.columns[column])
    columns, kept = dict(new.columns), []
    if not is_live(new):
        # A copy with a status is an export, which has all its finalizers and labels.
        is_tidied = not new.has_status and (is_live(old) or old.has_status)
        kept = _keep_metadata(obj, earlier["metadata"], is_tidied)
        new = new._replace(uid=old.uid, version=old.version)
        if kept and column == "manifest":
            columns["outline"] = to_json(trim_application(obj)["outline"])
    if old.has_status and not new.has_status:
        kept.append("status")
        if column == "body":
            obj["status"] = earlier["status"]
        else:
            columns |= {key: old.columns[key] for key in ("status", "resources")}
    if kept:
        columns[column] = to_json(obj)
    return new._replace(columns=columns, has_status=new.has_status or old.has_status), kept


def _keep_metadata(obj: Object, earlier: Object, is_tidied: bool) -> list[str]:
    metadata = obj["metadata"]
    additions = {
        key: earlier[key] for key in ("ownerReferences", "deletionTimestamp") if key in earlier.keys() - metadata
    }
    if is_tidied:
        own = metadata.get("finalizers", [])
        if lost := [each for each in earlier.get("finalizers", []) if each not in own]:
            additions["finalizers"] = [*own, *lost]
        for part in ("labels", "annotations"):
            given = map_at(metadata, part)
            if keys := [key for key in map_at(earlier, part) if key not in given and _is_set_for_it(obj, key)]:
                additions[part] = {key: earlier[part][key] for key in keys} | given
    metadata.update(additions)
    return list(additions)


def _is_set_for_it(obj: Object, key: str) -> bool:
    is_managed_cluster = obj["kind"] == "ManagedCluster"
    return bool(_SET_BY_CONTROLLERS.fullmatch(key) or (is_managed_cluster and _SET_ON_MANAGED_CLUSTERS.fullmatch(key)))
