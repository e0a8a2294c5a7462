"""Changes that belong on the timeline."""

from dataclasses import dataclass, field
from typing import Any

from inventory.argocd.clusters import RegisteredCluster
from inventory.kube.objects import Object


@dataclass(frozen=True)
class Happening:
    type: str  # app-created, app-deleted, cluster-added, cluster-removed, cluster-changed or decision-moved
    name: str
    namespace: str = ""
    # With the name, these say who may see it.
    project: str = ""
    server: str = ""
    detail: dict[str, Any] = field(default_factory=dict)


def cluster_happening(old: Object | None, new: Object | None) -> Happening | None:
    before, after = (RegisteredCluster.from_secret(each) if each else None for each in (old, new))
    cluster = after or before
    assert cluster is not None
    detail: dict[str, Any] = {"labels": cluster.labels}
    if before and after:
        changes = {
            f"label {key}": [before.labels.get(key), after.labels.get(key)]
            for key in sorted({*before.labels, *after.labels})
        } | {"name": [before.name, after.name], "server": [before.server, after.server]}
        detail["changes"] = {what: values for what, values in changes.items() if values[0] != values[1]}
        if not detail["changes"]:
            return None
    what = "changed" if before and after else "added" if after else "removed"
    return Happening(f"cluster-{what}", cluster.name or cluster.server, "", cluster.project, cluster.server, detail)
