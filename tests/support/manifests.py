"""Kubernetes objects in few words."""

import base64

ARGO = "argoproj.io/v1alpha1"
REPO = "https://git.example.com/fleet.git"
_GROUPS = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet"), "apps"),
    **dict.fromkeys(("ClusterRole", "ClusterRoleBinding", "Role"), "rbac.authorization.k8s.io"),
    **dict.fromkeys(("Job", "CronJob"), "batch"),
    "Ingress": "networking.k8s.io",
    "MyCustomKind": "example.com",
    "CustomResourceDefinition": "apiextensions.k8s.io",
}
_CLUSTER_SCOPED = ("ClusterRole", "ClusterRoleBinding", "Namespace", "CustomResourceDefinition")


def manifest(api_version, kind, name, namespace="argocd", labels=None, **rest):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": api_version, "kind": kind, "metadata": _present(metadata), **rest}


def _present(fields):
    return {key: value for key, value in fields.items() if value}


def resource(kind, name, namespace="shop", health="", **rest):
    """An entry of `status.resources`. Argo CD leaves empty fields out, and so does this."""
    entry = {
        "group": _GROUPS.get(kind),
        "version": "v1",
        "kind": kind,
        "namespace": "" if kind in _CLUSTER_SCOPED else namespace,
        "name": name,
        "status": "Synced",
        "health": health and {"status": health},
    }
    return _present(entry | rest)


def application(
    name,
    resources=(),
    *,
    cluster="in-cluster",
    project="default",
    namespace="argocd",
    labels=None,
    appset="",
    sync="Synced",
    health="Healthy",
    images=(),
    spec=None,
    status=None,
):
    """A resource is an entry, or just a kind; the cluster is a name or a URL. `spec` and `status` add fields."""
    destination = {"server" if "://" in cluster else "name": cluster, "namespace": "shop"}
    source = {"repoURL": REPO, "path": name, "targetRevision": "main"}
    app = manifest(ARGO, "Application", name, namespace, labels)
    app["spec"] = {"project": project, "destination": destination, "source": source, **(spec or {})}
    app["status"] = {
        "sync": {"status": sync},
        "health": {"status": health},
        "resources": [resource(each, name) if isinstance(each, str) else each for each in resources],
        "summary": _present({"images": list(images)}),
        **(status or {}),
    }
    if appset:
        owner = {"apiVersion": ARGO, "kind": "ApplicationSet", "name": appset, "uid": f"uid-{appset}"}
        app["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    return app


def server_of(name):
    return f"https://{name}.example.com:6443"


def cluster_secret(name, labels=None, server="", config='{"bearerToken": "hunter2-token"}', **data):
    data = {"name": name, "server": server or server_of(name), "config": config, **data}
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    labels = {"argocd.argoproj.io/secret-type": "cluster", **(labels or {})}
    return manifest("v1", "Secret", f"cluster-{name}", labels=labels, data=encoded)


def app_project(name, labels=None, **spec):
    """Permits everything, unless `spec` says otherwise."""
    everything = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    return manifest(ARGO, "AppProject", name, labels=labels, spec=everything | spec)


def application_set(name, generators=None, project="default", **rest):
    template = {
        "metadata": {"name": f"{name}-{{{{name}}}}"},
        "spec": {
            "project": project,
            "source": {"repoURL": REPO, "path": name, "targetRevision": "main"},
            "destination": {"server": "{{server}}", "namespace": "shop"},
        },
    }
    spec = {"generators": generators or [{"clusters": {}}], "template": template}
    return manifest(ARGO, "ApplicationSet", name, spec=spec, **rest)


def config_map(name, data):
    return manifest("v1", "ConfigMap", name, data=data)


def policy(*lines, **data):
    return config_map("argocd-rbac-cm", {"policy.csv": "\n".join(lines), **data})


def small_fleet():
    """Enough for each of the usual questions to have an answer that a wrong filter would change."""
    payments = {"team": "payments"}
    return [
        config_map("argocd-cm", {"url": "https://argocd.example.com"}),
        cluster_secret("east", {"env": "prod"}),
        cluster_secret("west", {"env": "prod"}),
        cluster_secret("lab", {"env": "dev"}),
        app_project("default"),
        app_project("shop"),
        application_set("monitoring"),
        application(
            "checkout",
            [resource("Deployment", "checkout", health="Degraded"), "Service", "MyCustomKind"],
            cluster="east",
            project="shop",
            labels=payments,
            health="Degraded",
            images=["ghcr.io/example/checkout:1.4.0"],
        ),
        application(
            "ledger",
            [resource("Deployment", "ledger", health="Healthy"), "ConfigMap"],
            cluster=server_of("west") + "/",
            project="shop",
            labels=payments,
            images=["ghcr.io/example/ledger:2.0.1", "redis:7"],
        ),
        application("search", ["Deployment", "ClusterRole"], cluster="lab", labels={"team": "web"}, images=["redis:6"]),
        *(
            application(
                f"monitoring-{name}",
                [resource("DaemonSet", "exporter", "monitoring"), resource("ClusterRole", "exporter")],
                cluster=where,
                appset="monitoring",
                images=["quay.io/example/exporter:v1"],
                spec={"source": {"repoURL": "https://charts.example.com", "chart": "exporter", "targetRevision": at}},
            )
            for name, where, at in (("east", server_of("east"), "4.1.0"), ("lab", "lab", "4.2.0"))
        ),
    ]
