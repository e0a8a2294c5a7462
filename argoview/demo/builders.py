"""The demo's objects, as Argo CD would have written them."""

import hashlib
from copy import deepcopy
from dataclasses import dataclass, field

from argoview.demo.catalogue import WORKLOADS
from inventory.argocd.sync_policy import RESOURCES_FINALIZER
from inventory.kube.objects import SECRET_TYPE_LABEL, Object

ARGO = "argoproj.io/v1alpha1"
AUTOMATED = {"automated": {"prune": True, "selfHeal": True}, "syncOptions": ["CreateNamespace=true"]}


@dataclass(frozen=True)
class Cluster:
    """A cluster of the demo fleet."""

    name: str
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def server(self) -> str:
        return f"https://{self.name}.k8s.example.com"

    @property
    def secret(self) -> Object:
        data = {"name": self.name, "server": self.server}
        labels = {SECRET_TYPE_LABEL: "cluster", **self.labels}
        return manifest("v1", "Secret", f"cluster-{self.name}", labels, stringData=data)


def manifest(api_version: str, kind: str, name: str, labels: dict[str, str] | None = None, **rest: object) -> Object:
    metadata = {"name": name, "namespace": "argocd", "labels": labels or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def git_source(team: str, path: str) -> Object:
    return {"repoURL": f"https://git.example.com/{team}/deploy.git", "path": path, "targetRevision": "main"}


def template(name: str, project: str, source: Object, server: str, namespace: str, **labels: str) -> Object:
    """Builds an ApplicationSet's template. Without `{{tags}}` it is also an Application's metadata and spec."""
    destination = {"server": server, "namespace": namespace}
    spec = {"project": project, "source": source, "destination": destination, "syncPolicy": AUTOMATED}
    return {"metadata": {"name": name, "labels": labels}, "spec": deepcopy(spec)}


def application_set(name: str, generators: list[Object], app_template: Object) -> Object:
    conditions = [{"type": "ResourcesUpToDate", "status": "True", "reason": "ApplicationSetUpToDate"}]
    spec = {"generators": generators, "template": app_template}
    return manifest(ARGO, "ApplicationSet", name, spec=spec, status={"conditions": conditions})


def application(rendered: Object, resources: list[Object], images: list[str], appset: str = "") -> Object:
    """Builds an Application that is synced and healthy."""
    source = rendered["spec"]["source"]
    commit = hashlib.sha1(source["repoURL"].encode(), usedforsecurity=False).hexdigest()
    app = manifest(ARGO, "Application", **rendered["metadata"], spec=rendered["spec"])
    app["metadata"]["finalizers"] = [RESOURCES_FINALIZER]
    if appset:
        owner = {"apiVersion": ARGO, "kind": "ApplicationSet", "name": appset, "controller": True}
        app["metadata"]["ownerReferences"] = [owner]
    app["status"] = {
        "sync": {"status": "Synced", "revision": source["targetRevision"] if "chart" in source else commit},
        "health": {"status": "Healthy"},
        "summary": {"images": images},
        "resources": resources,
    }
    return app


def set_state(app: Object, health: str = "Healthy", sync: str = "Synced") -> None:
    """Sets the health and sync status of an app and of its first workload."""
    workload = next(each for each in app["status"]["resources"] if each["kind"] in WORKLOADS)
    workload["health"], workload["status"] = {"status": health}, sync
    app["status"]["health"]["status"], app["status"]["sync"]["status"] = health, sync


def as_argo_cd_3(app: Object) -> None:
    """Removes the health of each resource, which Argo CD 3 does not report by default."""
    app["status"]["resourceHealthSource"] = "appTree"
    for entry in app["status"]["resources"]:
        entry.pop("health", None)
